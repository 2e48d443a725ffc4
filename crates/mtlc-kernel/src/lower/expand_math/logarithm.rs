//! Functions built on the logarithm.
//!
//! Between 0.5 and 2, Vulkan bounds only the absolute error of `log`, so a series takes over there.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use mtlc_ir::Compare;

use super::exponential::{LN_2_HEAD, LN_2_TAIL, LOG10_2_HEAD, LOG10_2_TAIL};
use crate::lower::formula::{Flag, Float, Sign};

/// `2 (atanh(s) - s) / s³` in s², for |s| ≤ 1/3.
const LOG_SERIES: [f32; 4] = [0.6666642, 0.40021437, 0.28003028, 0.28006753];

/// [`log1p`] or [`tight_log1p`].
type Log1p = fn(Float) -> Float;

/// Above this, `x ± 1` and `x² ± 1` round to `x` and `x²`; below it, `x²` is finite.
const HUGE: f32 = (1 << 30) as f32;

/// `log(1 + x)` for -0.5 ≤ x ≤ 1.
fn series(x: Float) -> Float {
    // It is 2 atanh(s), and 2s = x - sx: the exact `x` leads and the rounded `s` only corrects it.
    let s = x / (x + 2.0);
    let square = s * s;
    s.fma(square.fma(square.polynomial(LOG_SERIES), -x), x)
}

/// `log(1 + x)`.
pub fn log1p(x: Float) -> Float {
    (x - 0.25).abs().is("ole", 0.75).select(series(x), (x + 1.0).unary("math.log"))
}

/// `log(1 + x)`, closer than the GPU's `log` allows.
pub fn tight_log1p(x: Float) -> Float {
    let sum = x + 1.0;
    let reduced = Reduced::of_normal(sum);
    // Scale the exact sum, unless it is so large that the one does not count.
    let scale = (reduced.significand.bits() - sum.bits() + i64::from(1f32.to_bits())).as_f32();
    let above_one =
        sum.is("ogt", HUGE).select(reduced.significand - 1.0, x.fma(scale, scale - 1.0));
    let result = reduced.or_limit(natural(reduced.exponent, above_one));
    x.abs().is("olt", f32::EPSILON / 4.0).select(x, result)
}

/// A positive number as `2^exponent * significand`, with a significand between √½ and √2.
pub struct Reduced {
    pub exponent: Float,
    pub significand: Float,
    number: Float,
}

impl Reduced {
    /// The parts of `x`.
    pub fn of(x: Float) -> Self {
        let denormal = x.is("olt", f32::MIN_POSITIVE);
        let normal = Self::of_normal(denormal.select(x * 8_388_608.0, x));
        Self { exponent: denormal.select(normal.exponent - 23.0, normal.exponent), ..normal }
    }

    fn of_normal(number: Float) -> Self {
        let bits = number.bits();
        let shift = (bits - i64::from(FRAC_1_SQRT_2.to_bits())).shift_right(Sign::Signed, 23);
        let significand = (bits - (shift << 23)).as_f32();
        Self { exponent: shift.to_f32(Sign::Signed), significand, number }
    }

    /// Whether the number is positive and finite, and has not been flushed to zero.
    pub fn is_ordinary(&self) -> Flag {
        (self.number.bits() - 1).is(Compare::Ult, f32::MAX.to_bits() as i64)
    }

    /// `logarithm`, or what all bases give for zero, infinity, NaN and negative numbers.
    fn or_limit(&self, logarithm: Float) -> Float {
        let x = self.number;
        let limit =
            x.is("oeq", 0.0).select(f32::NEG_INFINITY, x.is("olt", 0.0).select(f32::NAN, x));
        self.is_ordinary().select(logarithm, limit)
    }
}

/// `log(2^exponent * (1 + above_one))`.
fn natural(exponent: Float, above_one: Float) -> Float {
    exponent.fma(LN_2_HEAD, exponent.fma(LN_2_TAIL, series(above_one)))
}

/// The natural logarithm, closer than the GPU's.
pub fn log(x: Float) -> Float {
    let reduced = Reduced::of(x);
    reduced.or_limit(natural(reduced.exponent, reduced.significand - 1.0))
}

/// The logarithm to base 2, closer than the GPU's.
pub fn log2(x: Float) -> Float {
    let reduced = Reduced::of(x);
    reduced.or_limit(series(reduced.significand - 1.0).fma(LOG2_E, reduced.exponent))
}

/// The logarithm to base 10.
pub fn log10(x: Float) -> Float {
    let reduced = Reduced::of(x);
    let rest = series(reduced.significand - 1.0).fma(LOG10_E, reduced.exponent * LOG10_2_TAIL);
    reduced.or_limit(reduced.exponent.fma(LOG10_2_HEAD, rest))
}

/// The logarithm to base 10, as accurate as the GPU's to base 2.
pub fn fast_log10(x: Float) -> Float {
    x.unary("math.log2") * LOG10_2
}

/// The inverse hyperbolic sine: `log(x + sqrt(x² + 1))`.
pub fn asinh(x: Float, log1p: Log1p) -> Float {
    let (a, square) = (x.abs(), x * x);
    log1p_or_doubled(a + square / ((square + 1.0).unary("math.sqrt") + 1.0), a, log1p).signed_as(x)
}

/// The inverse hyperbolic cosine: `log(x + sqrt(x² - 1))`.
pub fn acosh(x: Float, log1p: Log1p) -> Float {
    let above = x - 1.0;
    let result =
        log1p_or_doubled(above + above.fma(above, above + above).unary("math.sqrt"), x, log1p);
    x.is("olt", 1.0).select(f32::NAN, result)
}

/// `log(1 + sum)`, or `log(2x)` where `x` is so large that this is the same and `sum` may overflow.
fn log1p_or_doubled(sum: Float, x: Float, log1p: Log1p) -> Float {
    let huge = x.is("ogt", HUGE);
    let log = log1p(huge.select(x, sum));
    huge.select(log + LN_2, log)
}

/// The inverse hyperbolic tangent: `log((1 + x) / (1 - x)) / 2`.
pub fn atanh(x: Float, log1p: Log1p) -> Float {
    let a = x.abs();
    (log1p((a + a) / (x.number(1.0) - a)) * 0.5).signed_as(x)
}
