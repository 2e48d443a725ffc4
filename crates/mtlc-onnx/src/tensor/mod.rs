//! A value of the graph, and the ways to make one. These functions check nothing: an operator first
//! checks its inputs, with the methods of its node.

mod compute;
mod contents;
mod layout;
mod orderings;

use mtlc_ir::{Builder, Type, Value};
pub use mtlc_tensor::build::{self, Mapped, dims};

pub use self::orderings::first_where;
use crate::{element::Element, size::Size};

#[derive(Clone)]
pub struct Tensor {
    /// Its type is static just where `sizes` are fixed.
    pub value: Value,
    pub element: Element,
    pub sizes: Vec<Size>,
}

impl Tensor {
    /// `value`, which is known to have `sizes`.
    pub fn new(at: Builder, value: Value, element: Element, sizes: &[Size]) -> Self {
        let value = at.cast("tensor.cast", value, Self::ty(at, element, sizes));
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// `value`, of whose sizes nothing is known beyond its type.
    pub fn of(at: Builder, value: Value, element: Element) -> Self {
        let sizes = at.sizes(value).into_iter().map(|size| Size::of_count(at, size)).collect();
        Self { value, element, sizes }
    }

    /// `value`, of whose `sizes` some are known.
    pub fn partly_known(
        at: Builder,
        value: Value,
        element: Element,
        sizes: &[Option<Size>],
    ) -> Self {
        let size =
            |axis: usize| sizes[axis].unwrap_or_else(|| Size::of_count(at, at.size(value, axis)));
        Self::new(at, value, element, &Vec::from_iter((0..sizes.len()).map(size)))
    }

    /// The type of a tensor of `sizes`. A negative one is refused when its node is done.
    pub fn ty(at: Builder, element: Element, sizes: &[Size]) -> Type {
        let shape = sizes.iter().map(|size| size.fixed().map(|size| size.max(0)));
        element.ty(at).tensor(&Vec::from_iter(shape))
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    /// The number of elements.
    pub fn count(&self) -> Size {
        self.sizes.iter().product()
    }

    /// As an operand that the first loops index in order.
    pub fn each(&self) -> Mapped {
        self.along(0..self.rank())
    }

    /// As an operand whose axes `loops` index.
    pub fn along(&self, loops: impl IntoIterator<Item = usize>) -> Mapped {
        (self.value, dims(loops))
    }

    /// The element at `indices`. One out of bounds fails the call, naming the node. Outside the body
    /// of an op, the host reads it, and may have to wait for the device.
    pub fn read(&self, at: Builder, indices: &[Value]) -> Value {
        build::extract(at, self.value, indices)
    }
}

/// The indices in a tensor of `sizes` of the row-major `offset`, an `i32` that was read from a tensor.
/// Its sign is masked off, since the divisions would otherwise need 64 bits, which GPUs emulate.
pub fn indices_at(at: Builder, offset: Value, sizes: &[Size]) -> Vec<Value> {
    let offset = at.apply("arith.andi", &[at.as_index(offset), at.index(i32::MAX.into())]);
    build::delinearize(at, offset, &Size::values(at, sizes))
}

/// Such as `float[batch, 3]`.
impl std::fmt::Display for Tensor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{:?}", self.element, self.sizes)
    }
}
