//! Functions built on the logarithm.
//!
//! Between 0.5 and 2, Vulkan bounds only the absolute error of `log`, so a series takes over there.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG10_2, LOG10_E};

use mtlc_ir::Compare;

use crate::kernel::formula::{Float, Sign};

/// `2 (atanh(s) - s) / s³` in s², for |s| ≤ 1/3.
const LOG_SERIES: [f32; 4] = [0.6666642, 0.40021437, 0.28003028, 0.28006753];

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

/// The logarithm to base 10, from the exponent and a significand between √½ and √2.
pub fn log10(x: Float) -> Float {
    const HEAD: f32 = 1233.0 / 4096.0;
    const TAIL: f32 = (std::f64::consts::LOG10_2 - HEAD as f64) as f32;
    let denormal = x.is("olt", f32::MIN_POSITIVE);
    let bits = denormal.select(x * 8_388_608.0, x).bits();
    let shift = (bits - i64::from(FRAC_1_SQRT_2.to_bits())).binary("arith.shrsi", 23);
    let significand = (bits - (shift << 23)).as_f32();
    let exponent = denormal.select(shift - 23, shift).to_f32(Sign::Signed);
    let result = exponent.fma(HEAD, series(significand - 1.0).fma(LOG10_E, exponent * TAIL));
    // All bases agree on zero, infinity, NaN and negative numbers.
    let ordinary = (bits - 1).is(Compare::Ult, f32::MAX.to_bits() as i64);
    ordinary.select(result, x.unary("math.log2"))
}

/// The logarithm to base 10, as accurate as the GPU's to base 2.
pub fn fast_log10(x: Float) -> Float {
    x.unary("math.log2") * LOG10_2
}

/// The inverse hyperbolic sine: `log(x + sqrt(x² + 1))`.
pub fn asinh(x: Float) -> Float {
    let (a, square) = (x.abs(), x * x);
    log1p_or_doubled(a + square / ((square + 1.0).unary("math.sqrt") + 1.0), a).signed_as(x)
}

/// The inverse hyperbolic cosine: `log(x + sqrt(x² - 1))`.
pub fn acosh(x: Float) -> Float {
    let above = x - 1.0;
    let result = log1p_or_doubled(above + above.fma(above, above + above).unary("math.sqrt"), x);
    x.is("olt", 1.0).select(f32::NAN, result)
}

/// `log(1 + sum)`, or `log(2x)` where `x` is so large that this is the same and `sum` may overflow.
fn log1p_or_doubled(sum: Float, x: Float) -> Float {
    let huge = x.is("ogt", HUGE);
    let log = log1p(huge.select(x, sum));
    huge.select(log + LN_2, log)
}

/// The inverse hyperbolic tangent: `log((1 + x) / (1 - x)) / 2`.
pub fn atanh(x: Float) -> Float {
    let a = x.abs();
    (log1p((a + a) / (x.number(1.0) - a)) * 0.5).signed_as(x)
}
