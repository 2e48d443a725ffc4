//! Scalar and vector types, and the bits of their constants.

use rspirv::{dr::Operand, spirv::Op};

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeric {
    pub kind: Kind,
    pub width: u32,
    pub lanes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    /// IEEE 754; other encodings are not `Numeric`.
    Float,
}

impl Numeric {
    pub const U32: Self = Self { kind: Kind::Unsigned, width: 32, lanes: 1 };
    pub const BOOL: Self = Self { kind: Kind::Bool, width: 1, lanes: 1 };

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, width: if kind == Kind::Bool { 1 } else { self.width }, ..self }
    }

    pub const fn with_width(self, width: u32) -> Self {
        Self { width, ..self }
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }
}

/// The opcode and operands of the scalar constant that the low bits of `bits` spell.
pub fn scalar_constant(ty: Numeric, bits: u64) -> (Op, Vec<Operand>) {
    let literal = match ty.kind {
        Kind::Bool if bits & 1 == 0 => return (Op::ConstantFalse, Vec::new()),
        Kind::Bool => return (Op::ConstantTrue, Vec::new()),
        _ if ty.width == 64 => Operand::LiteralBit64(bits),
        Kind::Signed => Operand::LiteralBit32(sign_extend(bits, ty.width) as u32),
        _ => Operand::LiteralBit32(zero_extend(bits, ty.width) as u32),
    };
    (Op::Constant, vec![literal])
}

pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

pub fn zero_extend(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width))
}
