//! The scalar types that kernels compute on, and how they round.

use mtlc_ir::{Op, Type};

/// The rounding modes of `arith.truncf`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RoundingMode {
    NearestEven,
    Downward,
    Upward,
    TowardZero,
    NearestAway,
}

impl RoundingMode {
    /// The mode that `op` names, if it names one.
    pub fn of(op: Op) -> Option<Self> {
        let modes =
            [Self::NearestEven, Self::Downward, Self::Upward, Self::TowardZero, Self::NearestAway];
        modes.get(op.attr("roundingmode")?.as_int()? as usize).copied()
    }
}

/// Whether mtlc can compute on this scalar type.
pub fn is_supported(ty: Type) -> bool {
    let is_float = ty.is_f32() || ty.is_f16() || ty.is_bf16();
    is_float || ty.is_index() || ty.integer_width().is_some_and(|width| (1..=64).contains(&width))
}
