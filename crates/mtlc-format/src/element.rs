//! The types of buffer elements and scalars.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a buffer element or a scalar. Integers have no sign, as in MLIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ElementType {
    I1,
    I8,
    I16,
    I32,
    I64,
    /// 32 bits in buffers and constants, 64 bits in a launch plan's own arithmetic.
    Index,
    F16,
    BF16,
    F32,
    /// Never reaches a kernel: Metal has no `double`.
    F64,
}

impl ElementType {
    /// Every type.
    pub const ALL: &[Self] = &[
        Self::I1,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::Index,
        Self::F16,
        Self::BF16,
        Self::F32,
        Self::F64,
    ];

    /// The type that MLIR spells `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// MLIR's spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::I1 => "i1",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::Index => "index",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The bytes that one element takes in a buffer.
    pub fn size(self) -> usize {
        match self {
            Self::I1 | Self::I8 => 1,
            Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::Index | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    /// The 32-bit constants that one scalar takes.
    pub fn words(self) -> u32 {
        if self.size() == 8 { 2 } else { 1 }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
