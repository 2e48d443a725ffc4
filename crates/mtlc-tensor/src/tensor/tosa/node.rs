//! One op that is being lowered: its operands, its attributes and the checks of its sizes.

use mtlc_ir::{AffineExpr, Builder, Compare, Diagnostic, Op, Result, Size, Value};

use super::{element::Element, tensor::Tensor};
use crate::tensor::build::Mapped;

pub struct Node {
    pub op: Op,
    pub at: Builder,
    /// The operands that are tensors.
    pub inputs: Vec<Tensor>,
    /// The operands that are shapes.
    pub shapes: Vec<Vec<Value>>,
}

impl Node {
    /// The op's name without `tosa.`.
    pub fn name(&self) -> &'static str {
        self.op.name().trim_start_matches("tosa.")
    }

    /// The element type of the first result.
    pub fn result(&self) -> Element {
        Element::of(self.op.result(0).ty())
    }

    /// A size of the first result, if its type states it.
    pub fn stated_size(&self, axis: usize) -> Size {
        let ty = self.op.result(0).ty();
        ty.is_tensor().then(|| *ty.shape().get(axis)?)?
    }

    pub fn invalid(&self, problem: &str) -> Diagnostic {
        self.op.invalid(format!("`{}`: {problem}", self.op.name()))
    }

    /// The first inputs, which must have `ranks`. MLIR has not checked those that were inferred.
    pub fn ranked<const N: usize>(&self, ranks: [usize; N]) -> Result<[&Tensor; N]> {
        match (0..N).find(|&input| self.inputs[input].rank() != ranks[input]) {
            Some(n) => Err(self.invalid(&format!("operand {n} must have rank {}", ranks[n]))),
            None => Ok(std::array::from_fn(|input| &self.inputs[input])),
        }
    }

    /// A shape operand, which must have `length` entries.
    pub fn shape(&self, number: usize, length: usize) -> Result<&[Value]> {
        let shape = self.shapes.get(number).filter(|shape| shape.len() == length);
        Ok(shape.ok_or_else(|| self.invalid(&format!("a shape must have {length} entries")))?)
    }

    pub fn axis(&self) -> Result<usize> {
        let axis = self.op.attr("axis").and_then(|axis| usize::try_from(axis.as_int()?).ok());
        axis.filter(|&axis| axis < self.inputs[0].rank())
            .ok_or_else(|| self.invalid("the input has no such axis"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.op.int(name) == Some(1)
    }

    pub fn has_case(&self, name: &str, case: &str) -> bool {
        self.op.attr(name).is_some_and(|value| value.enum_case() == case)
    }

    pub fn ignores_nan(&self) -> bool {
        self.has_case("nan_mode", "IGNORE")
    }

    /// Has a kernel or the launch plan stop unless `condition` holds.
    pub fn assert(&self, at: Builder, condition: Value, problem: &str) {
        at.assert(condition, &format!("`{}`: {problem}", self.op.name()));
    }

    /// Requires `a <= b` of two sizes: now if they are constants, and otherwise in the launch plan.
    pub fn at_most(&self, a: Value, b: Value, problem: &str) -> Result {
        self.require(Compare::Sle, i64::le, [a, b], problem)
    }

    /// Likewise requires that two sizes are equal.
    pub fn agree(&self, a: Value, b: Value) -> Result {
        self.require(Compare::Eq, i64::eq, [a, b], "the sizes of the operands do not agree")
    }

    /// The quotient of two sizes, of which the second is positive, rounded down.
    pub fn divide(&self, a: Value, b: Value) -> Value {
        match (a.constant_int(), b.constant_int()) {
            (Some(a), Some(b)) => self.at.index(a.div_euclid(b)),
            (_, Some(1)) => a,
            _ => self.at.apply("arith.divsi", &[a, b]),
        }
    }

    /// The tensor whose elements `body` computes from those of `inputs`, whose last axes line up.
    /// Axes of size one are repeated, even if only the running program knows that size.
    pub fn broadcast(
        &self,
        inputs: &[Tensor],
        element: Element,
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Result<Tensor> {
        let rank = inputs.iter().map(Tensor::rank).max().unwrap_or(0);
        let common = |axis: usize| {
            let size = |x: &Tensor| Some(x.sizes[(axis + x.rank()).checked_sub(rank)?]);
            self.common_size(inputs.iter().filter_map(size).collect())
        };
        let sizes: Vec<Value> = (0..rank).map(common).collect::<Result<_>>()?;
        let inputs: Vec<Mapped> = inputs.iter().map(|input| self.spread(input, &sizes)).collect();
        Ok(Tensor::map(self.at, element, &sizes, &inputs, body))
    }

    fn common_size(&self, mut sizes: Vec<Value>) -> Result<Value> {
        let (at, one) = (self.at, self.at.index(1));
        sizes.retain(|size| size.constant_int() != Some(1));
        sizes.dedup();
        let either = |a, b| at.select(at.compare(Compare::Eq, a, one), b, a);
        let stated = sizes.iter().copied().find(|size| size.constant_int().is_some());
        let common = stated.or_else(|| sizes.iter().copied().reduce(either)).unwrap_or(one);
        for size in sizes.into_iter().filter(|&size| size != common) {
            self.agree(
                if size.constant_int().is_some() { size } else { either(size, common) },
                common,
            )?;
        }
        Ok(common)
    }

    /// `input` as an operand of loops that have `sizes`.
    fn spread(&self, input: &Tensor, sizes: &[Value]) -> Mapped {
        let (at, first) = (self.at, sizes.len() - input.rank());
        let may_repeat = |axis: usize| {
            input.sizes[axis].constant_int().is_none() && input.sizes[axis] != sizes[first + axis]
        };
        let index = |(axis, size): (usize, &Value)| match size.constant_int() {
            Some(1) if sizes[first + axis].constant_int() != Some(1) => AffineExpr::Constant(0),
            _ => AffineExpr::Dim(first + axis),
        };
        let map = input.sizes.iter().enumerate().map(index).collect();
        if !(0..input.rank()).any(may_repeat) {
            return (input.value, map);
        }
        let (mut full, mut steps) = (input.sizes.clone(), vec![at.index(1); input.rank()]);
        for axis in (0..input.rank()).filter(|&axis| may_repeat(axis)) {
            let repeats = at.compare(Compare::Eq, input.sizes[axis], at.index(1));
            full[axis] = sizes[first + axis];
            steps[axis] = at.select(repeats, at.index(0), at.index(1));
        }
        let repeated = Tensor::generate(at, input.element, &full, |at, indices| {
            let source: Vec<Value> =
                indices.iter().zip(steps).map(|(&i, s)| at.mul(i, s)).collect();
            input.read(at, &source)
        });
        (repeated.value, map)
    }

    fn require(
        &self,
        predicate: Compare,
        holds: fn(&i64, &i64) -> bool,
        [a, b]: [Value; 2],
        problem: &str,
    ) -> Result {
        match a.constant_int().zip(b.constant_int()) {
            Some((a, b)) if !holds(&a, &b) => return Err(self.invalid(problem)),
            None if a != b => self.assert(self.at, self.at.compare(predicate, a, b), problem),
            _ => {}
        }
        Ok(())
    }
}
