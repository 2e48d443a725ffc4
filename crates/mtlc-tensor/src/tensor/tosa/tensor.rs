//! A tensor of lowered code, and the ways to make one.

use mtlc_ir::{AffineExpr, Attribute, Builder, Size, Value};

use super::element::Element;
use crate::tensor::build::{self, Mapped, dims};

/// A ranked tensor of signless elements.
#[derive(Clone)]
pub struct Tensor {
    pub value: Value,
    pub element: Element,
    /// Constants where the type is static. Sizes that are known to be equal are often one value.
    pub sizes: Vec<Value>,
}

impl Tensor {
    pub fn of(at: Builder, value: Value, element: Element) -> Self {
        Self { value, element, sizes: at.sizes(value) }
    }

    /// The tensor whose elements `body` computes from those of `inputs`.
    pub fn map(
        at: Builder,
        element: Element,
        sizes: &[Value],
        inputs: &[Mapped],
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let value = build::map(at, build::tensor_type(element.ty, sizes), sizes, inputs, body);
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// The tensor whose elements `body` computes from their indices.
    pub fn generate(
        at: Builder,
        element: Element,
        sizes: &[Value],
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let value = build::generate(at, build::tensor_type(element.ty, sizes), sizes, body);
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// The tensor that holds `number` everywhere.
    pub fn filled(at: Builder, element: Element, sizes: &[Value], number: Value) -> Self {
        Self::map(at, element, sizes, &[], |_, _| number)
    }

    /// An operand without contents, which gives `sizes` to the loops from `first` on.
    pub fn loops(at: Builder, first: usize, sizes: &[Value]) -> Mapped {
        let ty = build::tensor_type(at.context().f32(), sizes);
        (build::empty(at, ty, sizes), dims(first..first + sizes.len()))
    }

    /// This tensor combined with a `term` from each iteration, at the index that `map` gives.
    pub fn fold(
        self,
        at: Builder,
        (loop_count, map): (usize, Vec<AffineExpr>),
        inputs: &[Mapped],
        combiner: &'static str,
        term: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let op = build::generic(at, loop_count, inputs, &[(self.value, map)], |at, elements| {
            let (terms, total) = elements.split_at(inputs.len());
            vec![at.apply(combiner, &[total[0], term(at, terms)])]
        });
        Self { value: op.result(0), ..self }
    }

    /// Sums of a `term` over the `reduced` loops that follow those of the result.
    pub fn sums(
        at: Builder,
        element: Element,
        sizes: &[Value],
        reduced: usize,
        inputs: &[Mapped],
        term: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Self {
        let loops = (sizes.len() + reduced, dims(0..sizes.len()));
        let combiner = element.choose("arith.addf", "arith.addi", "arith.addi");
        Self::filled(at, element, sizes, at.zero(element.ty))
            .fold(at, loops, inputs, combiner, term)
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    pub fn shape(&self) -> Vec<Size> {
        self.value.ty().shape()
    }

    /// As an operand that the first loops index in order.
    pub fn each(&self) -> Mapped {
        (self.value, dims(0..self.rank()))
    }

    pub fn read(&self, at: Builder, indices: &[Value]) -> Value {
        build::extract(at, self.value, indices)
    }

    /// The one element of a zero point or the like, as `to`. A constant gives a constant.
    pub fn only(&self, at: Builder, to: Element) -> Value {
        let splat = self.value.constant().and_then(Attribute::as_splat);
        if let (Some(_), Some(&[number])) = (splat, self.integers().as_deref()) {
            return to.constant(at, number);
        }
        let read = || self.read(at, &vec![at.index(0); self.rank()]);
        self.element.cast(at, splat.map_or_else(read, |number| at.constant(number)), to)
    }

    /// Whether this is a constant of integers that all meet `condition`.
    pub fn is_always(&self, condition: impl Fn(i64) -> bool) -> bool {
        self.integers().is_some_and(|numbers| numbers.into_iter().all(condition))
    }

    /// The same bits, read with the sign of `other`, as a zero point is.
    pub fn signed_as(&self, other: Element) -> Self {
        Self { element: Element { is_unsigned: other.is_unsigned, ..self.element }, ..self.clone() }
    }

    pub fn cast(&self, at: Builder, to: Element) -> Self {
        if self.element.ty == to.ty && self.element.width <= to.width {
            return Self { element: to, ..self.clone() };
        }
        Self::map(at, to, &self.sizes, &[self.each()], |at, x| self.element.cast(at, x[0], to))
    }

    /// The elements as `to`, less `zero_point`. That of floats can only be zero.
    pub fn centered(&self, at: Builder, zero_point: &Self, to: Element) -> Self {
        if self.element.is_float() || zero_point.is_always(|number| number == 0) {
            return self.cast(at, to);
        }
        Self::map(at, to, &self.sizes, &[self.each()], |at, x| {
            let center = zero_point.signed_as(self.element).only(at, to);
            at.sub(self.element.cast(at, x[0], to), center)
        })
    }

    /// With `[before, after]` more elements along each axis, which `filler` makes.
    pub fn padded(
        &self,
        at: Builder,
        padding: &[[Value; 2]],
        filler: impl FnOnce(Builder) -> Value,
    ) -> Self {
        if padding.iter().flatten().all(|side| side.constant_int() == Some(0)) {
            return self.clone();
        }
        let grow =
            |(&size, &[before, after]): (&Value, &[Value; 2])| at.add(size, at.add(before, after));
        let sizes: Vec<Value> = self.sizes.iter().zip(padding).map(grow).collect();
        let ty = build::tensor_type(self.element.ty, &sizes);
        Self {
            value: build::pad(at, self.value, ty, padding, filler),
            element: self.element,
            sizes,
        }
    }

    /// The elements of a constant of integers; one for a splat.
    fn integers(&self) -> Option<Vec<i64>> {
        let data = self.value.constant().filter(|_| !self.element.is_float())?;
        let elements = data.as_splat().map(|element| vec![element]).or_else(|| data.as_dense())?;
        let number = |element: Attribute| match self.element.is_unsigned {
            true => element.as_bits().map(|bits| bits as i64),
            false => element.as_int(),
        };
        elements.into_iter().map(number).collect()
    }
}
