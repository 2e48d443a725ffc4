//! Rounding from `f32` to 16 bits in ways that the GPU does not offer.

use mtlc_ir::{Compare, Type};

use super::exact::{is_finite, is_nan};
use crate::{lower::formula::Float, scalar::RoundingMode};

/// The `f32` `x` rounded to the 16-bit type `to`.
pub fn truncate(x: Float, to: Type, mode: RoundingMode) -> Float {
    match mode {
        RoundingMode::NearestEven => return x.narrow(to),
        // The last bit moves a tie outwards, and no other number across a tie.
        RoundingMode::NearestAway => {
            return is_finite(x).select((x.bits() | 1).as_f32(), x).narrow(to);
        }
        RoundingMode::Downward | RoundingMode::Upward | RoundingMode::TowardZero => {}
    }
    // Round to nearest, and step to the neighbour if that went the wrong way.
    let nearest = x.narrow(to);
    let (wanted, got) = (x.magnitude_bits(), nearest.widen().magnitude_bits());
    let bits = nearest.bits();
    let zero = bits.number(0);
    let mut step = got.is(Compare::Ugt, wanted).select(-1, zero);
    if mode != RoundingMode::TowardZero {
        let outwards =
            x.bits().is(if mode == RoundingMode::Upward { Compare::Sge } else { Compare::Slt }, 0);
        step = outwards.select(got.is(Compare::Ult, wanted).select(1, zero), step);
    }
    is_nan(x).select(nearest, (bits + step).as_float(to))
}

/// `a * b + c` for widened 16-bit operands. An inexact result has its last bit set, so that rounding
/// it to 16 bits gives what one rounding of the exact value would.
pub fn fma_to_odd(a: Float, b: Float, c: Float) -> Float {
    // The product is exact, and Knuth's two-sum gives the error of the sum.
    let (product, sum) = (a * b, a.fma(b, c));
    let from_c = sum - product;
    let error = (product - (sum - from_c)) + (c - from_c);
    let bits = sum.bits();
    let toward_zero = bits - ((bits ^ error.bits()) >> 31);
    let inexact = error.is("one", 0.0) & is_finite(error);
    inexact.select((toward_zero | 1).as_f32(), sum)
}

/// The scale of the `scaling_*` ops: the exponent of `scale` alone, as `f8E8M0FNU` holds it.
pub fn power_of_two_below(scale: Float) -> Float {
    const LEAST: i64 = 0x0040_0000;
    let power = (scale.bits() & 0x7f80_0000).binary("arith.maxui", LEAST).as_f32();
    (!is_finite(scale)).select(f32::NAN, power)
}
