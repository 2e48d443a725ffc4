//! What a node requires of its inputs.

use mtlc_ir::Result;

use super::Node;
use crate::{element::Element, size::Size, tensor::Tensor};

impl Node<'_> {
    /// Refuses the node unless `holds`.
    pub fn check<T: Into<String>>(&self, holds: bool, problem: impl FnOnce() -> T) -> Result {
        if holds { Ok(()) } else { Err(self.invalid(problem())) }
    }

    /// Requires a truth about sizes: now if it is known, and otherwise in the launch plan.
    pub fn require(&self, truth: Size, problem: &str) -> Result {
        if truth.fixed().is_none() {
            self.at.assert(truth.condition(self.at), problem);
        }
        self.check(truth != 0, || problem)
    }

    /// Requires `a <= b`.
    pub fn at_most(&self, a: impl Into<Size>, b: impl Into<Size>, problem: &str) -> Result {
        self.require(b.into().less(a).negated(), problem)
    }

    /// Requires that two sizes, which messages call `what`, are equal. Gives a fixed one if there is
    /// one, and else the first.
    pub fn agree(&self, a: Size, b: impl Into<Size>, what: &str) -> Result<Size> {
        let b = b.into();
        if a != b {
            self.require(a.equals(b), &format!("{what} do not agree: {a} and {b}"))?;
            if self.at.block().parent().is_some_and(|op| op.is("func.func")) {
                a.learn_equal(b);
            }
        }
        Ok(if b.fixed().is_some() { b } else { a })
    }

    /// The element type of `tensors`, which must all have it.
    pub fn same_element(&self, tensors: &[&Tensor]) -> Result<Element> {
        let first = tensors[0].element;
        match tensors.iter().find(|tensor| tensor.element != first) {
            Some(other) => Err(self.invalid(format!(
                "the inputs must have one element type, but have {first} and {}",
                other.element
            ))),
            None => Ok(first),
        }
    }

    /// `parts` joined along `axis`, which the first has. The launch plan checks their dynamic sizes,
    /// and lets empty state take any.
    pub fn concat(&self, axis: usize, parts: &[Tensor]) -> Result<Tensor> {
        self.same_element(&Vec::from_iter(parts))?;
        let mut stated = vec![None; parts[0].rank()];
        for part in parts {
            let mut axes = stated.iter_mut().zip(&part.sizes).enumerate();
            let fits = axes.all(|(other, (stated, size))| {
                other == axis || size.fixed().is_none_or(|size| *stated.get_or_insert(size) == size)
            });
            self.check(fits && part.rank() == stated.len(), || {
                format!("{part} cannot be joined to {} along axis {axis}", parts[0])
            })?;
        }
        Ok(Tensor::concat(self.at, axis, parts))
    }

    /// Refuses a tensor whose elements are not floats.
    pub fn expect_floats(&self, tensor: &Tensor) -> Result {
        self.check(tensor.element.is_float(), || format!("expected floats, but found {tensor}"))
    }

    /// Refuses a tensor whose elements are not integers or truths.
    pub fn expect_integers(&self, tensor: &Tensor) -> Result {
        self.check(tensor.element.is_integer(), || format!("expected integers, but found {tensor}"))
    }

    pub fn expect_truths(&self, tensor: &Tensor) -> Result {
        self.check(tensor.element == Element::Bool, || format!("expected bool, but found {tensor}"))
    }

    /// An input that holds indices.
    pub fn indices(&self, number: usize) -> Result<&Tensor> {
        let input = self.input(number)?;
        self.check(matches!(input.element, Element::I32 | Element::I64), || {
            format!("indices must be int32 or int64, but are {input}")
        })?;
        Ok(input)
    }

    /// An input that must have `sizes`, with those as its own.
    pub fn shaped(&self, number: usize, sizes: &[Size]) -> Result<Tensor> {
        let input = self.ranked(number, sizes.len())?;
        let problem = format!("input {number} must have the shape {sizes:?}, but is {input}");
        for (own, &wanted) in input.sizes.iter().zip(sizes) {
            self.require(own.equals(wanted), &problem)?;
        }
        Ok(input.reshape(self.at, sizes))
    }

    /// An axis of a tensor of `rank`, which counts from the end if it is negative.
    pub fn axis(&self, axis: i64, rank: usize) -> Result<usize> {
        let found = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        found
            .filter(|&axis| axis < rank)
            .ok_or_else(|| self.invalid(format!("a tensor of rank {rank} has no axis {axis}")))
    }

    /// Likewise for several, which must differ.
    pub fn axes(&self, axes: &[i64], rank: usize) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for &axis in axes {
            let axis = self.axis(axis, rank)?;
            self.check(!found.contains(&axis), || format!("axis {axis} is listed twice"))?;
            found.push(axis);
        }
        Ok(found)
    }
}
