//! Powers and roots. The GPU's `pow` is defined only for a positive, finite base.

use mtlc_ir::Compare;

use crate::lower::formula::{Flag, Float, Int, Sign};

/// C's `pow`.
pub fn powf(x: Float, y: Float) -> Float {
    if let Some(result) = y.constant().and_then(|y| simple_power(x, y)) {
        return result;
    }
    let is_whole = |number: Float| number.unary("math.floor").is("oeq", number);
    let whole = is_whole(y);
    let result = signed_power(x, y, whole & !is_whole(y * 0.5));
    let negative = x.is("olt", 0.0) & x.is("ogt", f32::NEG_INFINITY);
    (negative & !whole).select(f32::NAN, result)
}

/// `x` to an integer power.
pub fn fpowi(x: Float, n: Int) -> Float {
    if let Some(result) = n.constant(Sign::Signed).and_then(|n| simple_power(x, n as f32)) {
        return result;
    }
    let is_exact = n.width() <= f32::MANTISSA_DIGITS
        || n.constant(Sign::Signed).is_some_and(|n| n.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS);
    let n = n.widen(Sign::Signed);
    let y = n.to_f32(Sign::Signed);
    let power = signed_power(x, y, (n & 1).is(Compare::Ne, 0));
    if is_exact {
        return power;
    }
    // What rounding took from `n` matters only for a base so near 1 that its power is linear.
    let lost = ((n & !0xff).to_f32(Sign::Signed) - y) + (n & 0xff).to_f32(Sign::Signed);
    let change = (x.abs() - 1.0) * lost;
    power * change.abs().is("olt", 0.5).select(change + 1.0, x.number(1.0))
}

/// The powers that take a few products, one division or one root.
fn simple_power(x: Float, y: f32) -> Option<Float> {
    let square = |x: Float| x * x;
    Some(match y {
        -2.0 => square(x.reciprocal()),
        -1.0 => x.reciprocal(),
        0.0 => x.number(1.0),
        0.5 => x.is("oeq", f32::NEG_INFINITY).select(f32::INFINITY, x.unary("math.sqrt").abs()),
        1.0 => x,
        2.0 => square(x),
        3.0 => square(x) * x,
        4.0 => square(square(x)),
        _ => return None,
    })
}

/// `|x|` to the power of `y`, with the sign of `x` if `odd`.
fn signed_power(x: Float, y: Float, odd: Flag) -> Float {
    let a = x.abs();
    let ordinary = a.is("ogt", 0.0) & a.is("olt", f32::INFINITY) & y.abs().is("olt", f32::INFINITY);
    let vanishes = a.is("ogt", 1.0) ^ y.is("ogt", 0.0);
    let limit = a.is("uno", y).select(f32::NAN, vanishes.select(0.0, x.number(f32::INFINITY)));
    let magnitude = ordinary.select(a.binary("math.powf", y), limit);
    let magnitude = (a.is("oeq", 1.0) | y.is("oeq", 0.0)).select(1.0, magnitude);
    odd.select(magnitude.signed_as(x), magnitude)
}

/// The cube root: an estimate through the logarithm, and one step of Newton's method.
pub fn cbrt(x: Float) -> Float {
    let a = x.abs();
    let root = (a.unary("math.log2") * (1.0 / 3.0)).unary("math.exp2");
    let refined = (a / (root * root) - root).fma(1.0 / 3.0, root);
    (root.is("ogt", 0.0) & root.is("olt", f32::INFINITY)).select(refined, root).signed_as(x)
}
