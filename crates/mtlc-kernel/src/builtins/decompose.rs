//! The math functions that take a float apart. All are exact, but for the rounding of `ldexp` to a
//! denormal and of `fract` below zero.

use mtlc_ir::Compare;

use crate::lower::{
    expand_math::exact::{is_finite, is_infinite, is_nan},
    formula::{Float, Int, Scalar, Sign::Signed},
};

/// A fraction from one half to below one, and the power of two by which it is `x`. Zero, infinity
/// and NaN stay, with an exponent of zero.
pub fn frexp(x: Float) -> (Float, Int) {
    let bits = x.magnitude_bits();
    let denormal_shift = (bits.leading_zeros() - 8).max(Signed, 0);
    let normal = bits << denormal_shift;
    let fraction = ((normal & 0x7f_ffff) | (126 << 23)).as_f32().signed_as(x);
    let exponent = (normal >> 23) - denormal_shift - 126;
    let special = bits.is(Compare::Eq, 0) | !is_finite(x);
    (special.select(x, fraction), special.select(0, exponent))
}

/// `x` times two to the power of `n`.
pub fn ldexp(x: Float, n: Int) -> Float {
    let (fraction, exponent) = frexp(x);
    let total = (n.clamp(-300, 300) + exponent).clamp(-200, 200);
    // The first product is exact, so the result is rounded once.
    fraction.scaled(total)
}

/// The exponent as an integer, with clang's `FP_ILOGB0` and `FP_ILOGBNAN`.
pub fn ilogb(x: Float) -> Int {
    let exponent =
        x.magnitude_bits().is(Compare::Eq, 0).select(i64::from(i32::MIN), frexp(x).1 - 1);
    (!is_finite(x)).select(i64::from(i32::MAX), exponent)
}

/// The exponent as a float.
pub fn logb(x: Float) -> Float {
    let exponent = is_finite(x).select((frexp(x).1 - 1).to_f32(Signed), x.abs());
    x.magnitude_bits().is(Compare::Eq, 0).select(f32::NEG_INFINITY, exponent)
}

/// What `x` has above its floor, up to `below_one`, and that floor.
pub fn fract(x: Float, below_one: f32) -> (Float, Float) {
    let floor = x.unary("math.floor");
    let zero = x.number(0.0).signed_as(x);
    ((is_infinite(x) | x.is("oeq", 0.0)).select(zero, (x - floor).at_most(below_one)), floor)
}

/// The fraction and the whole part, both with the sign of `x`.
pub fn modf(x: Float) -> (Float, Float) {
    let whole = x.unary("math.trunc");
    (is_infinite(x).select(0.0, (x - whole).abs()).signed_as(x), whole)
}

/// The neighbour of `x` on the side of `y`, for `f32` and `f16`. Bits are compared, so that it steps
/// through denormals even where they flush.
pub fn nextafter(x: Float, y: Float) -> Float {
    let (from, to) = (x.bits(), y.bits());
    let sign_bit = -1 << (from.width() - 1);
    let rank = |bits: Int| bits.is(Compare::Slt, 0).select(bits.number(sign_bit) - bits, bits);
    let (here, there) = (rank(from), rank(to));
    let inwards = here.is(Compare::Slt, there) ^ from.is(Compare::Sge, 0);
    let next = inwards.select(from - 1, from + 1);
    let next = here.is(Compare::Eq, 0).select((to & sign_bit) | 1, next);
    let next = here.is(Compare::Eq, there).select(to, next).as_float(x.ty());
    x.is("uno", y).select(f32::NAN, next)
}

/// What `x` has beyond the nearest multiple of `y`, and the sign and low seven bits of the quotient.
pub fn remquo(x: Float, y: Float) -> (Float, Int) {
    let (x_size, divisor) = (x.abs(), y.abs());
    // If the product overflows, the quotient is small already, and `remf` changes nothing.
    let dividend = x_size.binary("arith.remf", divisor * 128.0);
    let quotient = (dividend / divisor).unary("math.roundeven");
    let rest = quotient.is("oeq", 0.0).select(dividend, quotient.fma(-divisor, dividend));
    // The division may have rounded to a tie.
    let wrong = (rest + rest).abs().is("ogt", divisor);
    let quotient = wrong.select(quotient + x.number(1.0).signed_as(rest), quotient);
    let rest = wrong.select(rest - divisor.signed_as(rest), rest);
    let bits = is_nan(rest).select(0, quotient.low_bits() & 127);
    let negative = (x.bits() ^ y.bits()).is(Compare::Slt, 0);
    (rest.times_sign_of(x), negative.select(bits.number(0) - bits, bits))
}
