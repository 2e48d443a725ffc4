//! Float ops whose results need no rounding.

use mtlc_ir::Compare;

use crate::lower::formula::{Flag, Float, Int, Scalar, Sign};

const INFINITY_BITS: i64 = 0x7f80_0000;

/// The greater operand, where NaN wins and -0 is less than +0. `ordered` waives both rules.
pub fn maximum(a: Float, b: Float, ordered: bool) -> Float {
    extremum(a, b, ordered, true)
}

/// The lesser operand, by the rules of [`maximum`].
pub fn minimum(a: Float, b: Float, ordered: bool) -> Float {
    extremum(a, b, ordered, false)
}

fn extremum(a: Float, b: Float, ordered: bool, greater: bool) -> Float {
    let of_numbers = || a.binary(if greater { "arith.maxnumf" } else { "arith.minnumf" }, b);
    if ordered {
        return of_numbers();
    }
    for (x, bound) in [(a, b), (b, a)] {
        // Against a constant one comparison is enough: NaN fails it, and it can give a tie between
        // zeros to whichever side should win.
        if let Some(number) = bound.constant().filter(|number| !number.is_nan()) {
            let bound_wins = match (greater, number.is_sign_positive()) {
                (true, true) => "ole",
                (true, false) => "olt",
                (false, true) => "ogt",
                (false, false) => "oge",
            };
            return x.is(bound_wins, bound).select(bound, x);
        }
    }
    // Equal operands differ at most in the sign of zero.
    let tie = if greater { a.bits() & b.bits() } else { a.bits() | b.bits() };
    let result = a.is("oeq", b).select(tie.as_float(a.ty()), of_numbers());
    a.is("uno", b).select(f32::NAN, result)
}

/// Whether this `f32` is NaN, even under fast math.
pub fn is_nan(x: Float) -> Flag {
    x.magnitude_bits().is(Compare::Ugt, INFINITY_BITS)
}

/// Whether this `f32` is infinite, even under fast math.
pub fn is_infinite(x: Float) -> Flag {
    x.magnitude_bits().is(Compare::Eq, INFINITY_BITS)
}

/// Whether this `f32` is neither NaN nor infinite, even under fast math.
pub fn is_finite(x: Float) -> Flag {
    x.magnitude_bits().is(Compare::Ult, INFINITY_BITS)
}

/// Whether `x` is finite, and neither zero nor denormal in its own type.
pub fn is_normal(x: Float) -> Flag {
    let least = if x.ty().is_f16() { half::f16::MIN_POSITIVE.to_f32() } else { f32::MIN_POSITIVE };
    let least = i64::from(least.to_bits());
    (x.widen().magnitude_bits() - least).is(Compare::Ult, INFINITY_BITS - least)
}

/// The nearest integer, with ties away from zero.
pub fn round(x: Float) -> Float {
    // Adding one half itself would carry the number just below it up to 1.
    (x + x.number(0.5f32.next_down()).signed_as(x)).unary("math.trunc")
}

/// C's `fmod`: long division of the significands, eight bits of the quotient at a time.
pub fn remainder(x: Float, y: Float) -> Float {
    let (x_bits, y_bits) = (x.magnitude_bits(), y.magnitude_bits());
    let split = |bits: Int| {
        let exponent = (bits >> 23).binary("arith.maxui", 1);
        (exponent, bits - ((exponent - 1) << 23))
    };
    let ((x_exponent, dividend), (y_exponent, divisor)) = (split(x_bits), split(y_bits));
    let divisor = divisor.binary("arith.maxui", 1);
    let distance = (x_exponent - y_exponent).binary("arith.maxsi", 0);
    let rest =
        Int::repeat([dividend.binary("arith.remui", divisor), distance], |[rest, distance]| {
            let step = distance.binary("arith.minui", 8);
            [(rest << step).binary("arith.remui", divisor), distance - step]
        });
    // Two factors, because their product may be denormal where the result is not.
    let magnitude = rest.to_f32(Sign::Unsigned) * f32::EPSILON * (y_exponent << 23).as_f32();
    let result = x_bits.is(Compare::Ult, y_bits).select(x, magnitude.signed_as(x));
    let invalid =
        x_bits.is(Compare::Uge, INFINITY_BITS) | (y_bits - 1).is(Compare::Uge, INFINITY_BITS);
    invalid.select(f32::NAN, result)
}
