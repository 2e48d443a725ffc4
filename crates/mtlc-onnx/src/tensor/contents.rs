//! Tensors from numbers, and numbers from tensors.

use bytes::Bytes;
use mtlc_ir::{AffineExpr, AffineOperator, Builder, Value};

use super::{Tensor, build};
use crate::{
    element::Element,
    known::{self, Elements, Number},
    size::Size,
};

/// A result with at most this many elements is replaced by them, if they are known.
const MOST_FOLDED: i64 = 64;
/// With at most this many, they may also be floats that the host computes.
const MOST_COMPUTED: i64 = 8;

impl Tensor {
    /// The tensor of `sizes`, which are fixed, with `numbers` in row-major order.
    pub fn of_numbers(at: Builder, element: Element, sizes: &[Size], numbers: &[Number]) -> Self {
        let (scalar, ty) = (element.ty(at), Self::ty(at, element, sizes));
        let constant = |number: &Number| match *number {
            Number::Int(size) => size.fixed().map(|number| scalar.int_attr(number)),
            Number::Float(number) => Some(scalar.float_attr(number)),
            Number::Computed(_) => None,
        };
        let value = match numbers.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(constants) if constants.is_empty() => return Self::empty(at, element, sizes),
            Some(constants) => at.constant(ty.dense_attr(&constants)),
            None => {
                let scalars = numbers.iter().map(|&number| number.value(at, scalar));
                let value = at.value("tensor.from_elements", &Vec::from_iter(scalars), ty);
                known::remember(value, numbers.into());
                value
            }
        };
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// The `int64` vector of `sizes`, as `Shape` gives it.
    pub fn of_sizes(at: Builder, sizes: &[Size]) -> Self {
        let numbers = Vec::from_iter(sizes.iter().copied().map(Number::Int));
        Self::of_numbers(at, Element::I64, &[(sizes.len() as i64).into()], &numbers)
    }

    /// The constant that `bytes` hold as ONNX lays it out, whose length is right. A large one is never
    /// copied: the weights file is written from `bytes`.
    pub fn of_bytes(at: Builder, element: Element, sizes: &[Size], bytes: Bytes) -> Self {
        let count = sizes.iter().product::<Size>().fixed().unwrap_or(0);
        let (bits, scalar) = (element.bits() as usize, element.ty(at));
        let ty = Self::ty(at, element, sizes);
        let stored = |element: Element, sizes: &[Size]| {
            // MLIR tries every number in turn to make a name unique, so few should be alike.
            let ends = [&bytes[..8], &bytes[bytes.len() - 8..]].map(mtlc_ir::little_endian);
            let name = format!("weight_{:x}", ends[0] ^ ends[1].rotate_left(7));
            let ty = Self::ty(at, element, sizes);
            let value = at.constant(ty.resource_attr(&name, bytes.clone()));
            Self { value, element, sizes: sizes.to_vec() }
        };
        let unpacked = |index: usize| match bits {
            1 => u64::from(bytes[index] != 0),
            _ => {
                let (first, end) = (index * bits / 8, ((index + 1) * bits).div_ceil(8));
                mtlc_ir::little_endian(&bytes[first..end]) >> (index * bits % 8)
            }
        };
        let is_small = count <= known::MOST_ELEMENTS;
        let value = match bits {
            _ if count == 0 => return Self::empty(at, element, sizes),
            16.. if is_small => at.constant(ty.buffer_attr(&bytes).expect("the length is right")),
            _ if is_small || bits == 6 => {
                let elements = (0..count as usize).map(|index| scalar.bits_attr(unpacked(index)));
                at.constant(ty.dense_attr(&Vec::from_iter(elements)))
            }
            1 => return stored(Element::U8, sizes).cast(at, element),
            8 if element.is_float() => {
                let bitcast = |at: Builder, byte| at.value("arith.bitcast", &[byte], scalar);
                return stored(Element::U8, sizes).apply(at, element, bitcast);
            }
            8.. => return stored(element, sizes),
            _ => {
                let packed = stored(Element::U8, &[(bytes.len() as i64).into()]);
                return packed.unpacked(at, element, count).reshape(at, sizes);
            }
        };
        Self { value, element, sizes: sizes.to_vec() }
    }

    /// The `count` elements that share the bytes of this vector, the first in the low bits.
    fn unpacked(&self, at: Builder, element: Element, count: i64) -> Self {
        let (bits, byte) = (i64::from(element.bits()), self.element.ty(at));
        let place =
            AffineExpr::Dim(0).binary(AffineOperator::FloorDiv, AffineExpr::Constant(8 / bits));
        Self::map(at, element, &[count.into()], &[(self.value, vec![place])], |at, bytes| {
            let within = at.apply("arith.remui", &[build::loop_counter(at, 0), at.index(8 / bits)]);
            let shift = at.mul(at.cast("arith.index_cast", within, byte), at.int(byte, bits));
            let field = at.apply("arith.shrui", &[bytes[0], shift]);
            let field = at.resize(field, at.context().integer(element.bits()), false);
            at.cast("arith.bitcast", field, element.ty(at))
        })
    }

    /// The elements, if there are few and they follow from constants and sizes.
    pub fn known(&self) -> Option<Elements> {
        known::elements(self.value)
    }

    /// The elements of a constant of integers, with their signs.
    pub fn constant_ints(&self) -> Option<Vec<i64>> {
        let mask = if self.element.is_unsigned() { self.element.range()[1] as i64 } else { -1 };
        let known = self.known().filter(|_| self.element.is_integer())?;
        known.iter().map(|number| Some(number.int()?.fixed()? & mask)).collect()
    }

    /// The elements of a constant of floats or integers.
    pub fn constant_floats(&self) -> Option<Vec<f64>> {
        if self.element.is_float() {
            return self.known()?.iter().map(|number| number.float()).collect();
        }
        let is_unsigned = self.element.is_unsigned();
        let float = |number: i64| if is_unsigned { number as u64 as f64 } else { number as f64 };
        Some(self.constant_ints()?.into_iter().map(float).collect())
    }

    /// The first element, for the body of an op: a constant or a value of the host if it is known.
    pub fn first(&self, at: Builder) -> Value {
        match self.known().and_then(|known| known.first().copied()) {
            Some(number) => number.value(at, self.element.ty(at)),
            None => self.read(at, &vec![at.index(0); self.rank()]),
        }
    }

    /// The same, as its elements if they are few and known.
    pub fn folded(self, at: Builder) -> Self {
        let is_small = self.value.ty().element_count().is_some_and(|count| count <= MOST_FOLDED);
        let is_plain = self.value.defining_op().is_none_or(|op| {
            matches!(op.name(), "arith.constant" | "tensor.from_elements" | "tensor.empty")
        });
        let is_shape = self.count().fixed().is_some_and(|count| count <= MOST_COMPUTED);
        let known =
            || if is_shape { known::computed_elements(at, self.value) } else { self.known() };
        match (is_small && !is_plain).then(known).flatten() {
            Some(numbers) => Self::of_numbers(at, self.element, &self.sizes, &numbers),
            None => self,
        }
    }
}
