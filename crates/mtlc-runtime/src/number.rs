//! One element of any type, widened.

use half::{bf16, f16};

use crate::ElementType;

/// The value of one element.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// An integer, sign-extended. An `i1` is 0 or 1.
    Int(i64),
    /// A floating-point number.
    Float(f64),
}

impl Number {
    /// The element of type `element` in the low bits of `bits`.
    pub fn from_bits(element: ElementType, bits: u64) -> Self {
        match element {
            ElementType::I1 => Self::Int(i64::from(bits as u8 != 0)),
            ElementType::F16 => Self::Float(f16::from_bits(bits as u16).to_f64()),
            ElementType::BF16 => Self::Float(bf16::from_bits(bits as u16).to_f64()),
            ElementType::F32 => Self::Float(f32::from_bits(bits as u32).into()),
            ElementType::F64 => Self::Float(f64::from_bits(bits)),
            _ => {
                let unused = 64 - 8 * element.size();
                Self::Int(bits.cast_signed() << unused >> unused)
            }
        }
    }

    /// The bits of this number, wrapped or rounded to `element`. `None` if one of the two is an
    /// integer and the other is not.
    pub fn to_bits(self, element: ElementType) -> Option<u64> {
        Some(match (self, element) {
            (Self::Float(value), ElementType::F16) => f16::from_f32(to_odd(value)).to_bits().into(),
            (Self::Float(value), ElementType::BF16) => {
                bf16::from_f32(to_odd(value)).to_bits().into()
            }
            (Self::Float(value), ElementType::F32) => (value as f32).to_bits().into(),
            (Self::Float(value), ElementType::F64) => value.to_bits(),
            (Self::Int(value), ElementType::I1) => value.cast_unsigned() & 1,
            (Self::Int(value), _) if !element.is_float() => {
                value.cast_unsigned() & u64::MAX >> (64 - 8 * element.size())
            }
            _ => return None,
        })
    }

    /// The element whose little-endian bytes these are.
    pub(crate) fn from_bytes(element: ElementType, bytes: &[u8]) -> Self {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Self::from_bits(element, bits)
    }
}

/// Narrows so that narrowing again gives what a single rounding would.
fn to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value || nearest.to_bits() & 1 == 1 {
        nearest
    } else if f64::from(nearest) < value {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}
