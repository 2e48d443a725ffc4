//! Tensors whose elements are computed. Each is one `linalg.generic`.

use mtlc_ir::{AffineExpr, Builder, Value};

use super::{Mapped, Tensor, build, dims};
use crate::{element::Element, size::Size};

impl Tensor {
    /// The tensor whose elements `body` computes from those of `inputs`. It has a loop for each axis.
    pub fn map(
        at: Builder,
        element: Element,
        sizes: &[Size],
        inputs: &[Mapped],
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let (ty, values) = (Self::ty(at, element, sizes), Size::values(at, sizes));
        Self { value: build::map(at, ty, &values, inputs, body), element, sizes: sizes.to_vec() }
    }

    /// The tensor whose elements `body` computes from their indices.
    pub fn generate(
        at: Builder,
        element: Element,
        sizes: &[Size],
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let (ty, values) = (Self::ty(at, element, sizes), Size::values(at, sizes));
        Self { value: build::generate(at, ty, &values, body), element, sizes: sizes.to_vec() }
    }

    /// The tensor that holds the host's `number` everywhere.
    pub fn filled(at: Builder, element: Element, sizes: &[Size], number: Value) -> Self {
        Self::map(at, element, sizes, &[], |_, _| number)
    }

    /// The tensor that holds the constant nearest to `number` everywhere.
    pub fn splat(at: Builder, element: Element, sizes: &[Size], number: f64) -> Self {
        Self::filled(at, element, sizes, element.constant(at, number))
    }

    /// Zeros that take no dispatch of their own.
    pub fn empty(at: Builder, element: Element, sizes: &[Size]) -> Self {
        let value = build::empty(at, Self::ty(at, element, sizes), &Size::values(at, sizes));
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// An operand without contents, which gives `sizes` to the loops from `first` on.
    pub fn loops(at: Builder, first: usize, sizes: &[Size]) -> Mapped {
        Self::empty(at, Element::F32, sizes).along(first..first + sizes.len())
    }

    /// `body` of each element.
    pub fn apply(
        &self,
        at: Builder,
        element: Element,
        body: impl FnOnce(Builder, Value) -> Value,
    ) -> Self {
        Self::map(at, element, &self.sizes, &[self.each()], |at, x| body(at, x[0]))
    }

    pub fn cast(&self, at: Builder, to: Element) -> Self {
        if self.element == to {
            return self.clone();
        }
        self.apply(at, to, |at, x| self.element.cast(at, x, to))
    }

    /// This tensor after `loop_count` loops, in which `step` gets its element at `map` and those of
    /// `inputs`, and gives the new one.
    pub fn fold(
        &self,
        at: Builder,
        (loop_count, map): (usize, Vec<AffineExpr>),
        inputs: &[Mapped],
        step: impl FnOnce(Builder, Value, &[Value]) -> Value,
    ) -> Self {
        let op = build::generic(at, loop_count, inputs, &[(self.value, map)], |at, elements| {
            vec![step(at, elements[inputs.len()], &elements[..inputs.len()])]
        });
        Self { value: op.result(0), ..self.clone() }
    }

    /// Sums of a `term` over the `reduced` loops that follow those of the result.
    pub fn sums(
        at: Builder,
        element: Element,
        sizes: &[Size],
        reduced: usize,
        inputs: &[Mapped],
        term: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let loops = (sizes.len() + reduced, dims(0..sizes.len()));
        Self::splat(at, element, sizes, 0.0)
            .fold(at, loops, inputs, |at, sum, x| at.add(sum, term(at, x)))
    }

    /// Without `axes`, along which `step` folds each element into a total of type `element` that
    /// starts as `initial`. It gets the total first.
    pub fn reduce(
        &self,
        at: Builder,
        axes: &[usize],
        (element, initial): (Element, f64),
        step: impl FnOnce(Builder, Value, Value) -> Value,
    ) -> Self {
        let kept = Vec::from_iter((0..self.rank()).filter(|axis| !axes.contains(axis)));
        let sizes = Vec::from_iter(kept.iter().map(|&axis| self.sizes[axis]));
        let start = Self::splat(at, element, &sizes, initial);
        start.fold(at, (self.rank(), dims(kept)), &[self.each()], |at, total, x| {
            step(at, total, x[0])
        })
    }
}
