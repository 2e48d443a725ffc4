//! The error function and its complement.

use super::exponential::Exponential;
use crate::lower::formula::Float;

/// `erf(x) / x - 1` in x², for |x| ≤ 0.92.
const ERF_SMALL: [f32; 6] =
    [0.12837915, -0.376125, 0.11281877, -0.026768582, 0.004995859, -0.0006003842];
/// `log2(erfc(x))` for 0.92 ≤ x ≤ 4. It falls steadily from there, so `x` needs no clamp.
const ERF_LARGE: [f32; 6] =
    [-0.0029155386, -1.6153572, -0.9398669, -0.13074642, 0.022245422, -0.001775929];
/// `log2(erfc(x)) / x` for 0 ≤ x ≤ 4. It too falls steadily from there.
const ERF_FAST: [f32; 5] = [-1.627889, -0.9185092, -0.14866595, 0.029590258, -0.002944205];
/// `(erfc(x) exp(x²) (1 + 2x) - 1) / u` in `u = x / (x + 2)`, for 0 ≤ x ≤ 10.1.
const ERFC_SCALED: [f32; 9] = [
    1.7432424,
    -3.2837906,
    1.6706367,
    0.5440074,
    -0.44472796,
    -0.084679976,
    -0.42018113,
    0.6091292,
    -0.20534734,
];

/// The error function.
pub fn erf(x: Float) -> Float {
    let a = x.abs();
    let small = (x * x).polynomial(ERF_SMALL).fma(x, x);
    let large = x.number(1.0) - a.polynomial(ERF_LARGE).unary("math.exp2");
    a.is("oge", 0.92).select(large.signed_as(x), small)
}

/// The error function with a small absolute error.
pub fn fast_erf(x: Float) -> Float {
    let a = x.abs();
    (x.number(1.0) - (a * a.polynomial(ERF_FAST)).unary("math.exp2")).abs().signed_as(x)
}

/// `1 - erf(x)`.
pub fn erfc(x: Float) -> Float {
    let a = x.abs().at_most(10.5);
    let u = a / (a + 2.0);
    let scaled = u.fma(u.polynomial(ERFC_SCALED), 1.0) / a.fma(2.0, 1.0);
    // Rounding a² would cost up to 64 ULP. The square of its first 12 bits is exact.
    let head = (a.bits() & 0xffff_f000).as_f32();
    let exp = Exponential::of(-head * head, Some((head - a) * (head + a)));
    let upper_tail = scaled.fma(exp.fraction, scaled) * exp.scale(64) * 0.5f32.powi(64);
    x.is("olt", 0.0).select(x.number(2.0) - upper_tail, upper_tail)
}
