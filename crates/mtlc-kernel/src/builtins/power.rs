//! The powers that C lacks.

use mtlc_ir::Compare;

use super::pair::Pair;
use crate::lower::{
    expand_math::{exact::is_infinite, logarithm::Reduced, power::fpowi},
    formula::{Float, Int, Sign::Signed},
};

/// `exp2(y log2(x))`, with that formula's NaNs.
pub fn powr(x: Float, y: Float) -> Float {
    let endless_logarithm = x.is("oeq", 0.0) | is_infinite(x);
    let indeterminate =
        (endless_logarithm & y.is("oeq", 0.0)) | (x.is("oeq", 1.0) & is_infinite(y));
    let invalid = indeterminate | x.is("olt", 0.0) | x.is("uno", y);
    invalid.select(f32::NAN, x.abs().binary("math.powf", y))
}

/// `x` to the power of `n`. The GPU's `pow` serves only where `n` is known to be an `f32`.
pub fn pown(x: Float, n: Int) -> Float {
    if n.constant(Signed).is_some_and(|n| n.abs() <= 1 << f32::MANTISSA_DIGITS) {
        return fpowi(x, n);
    }
    let count = Pair::sum((n & !0xff).to_f32(Signed), (n & 0xff).to_f32(Signed));
    let power = by_logarithm(x, n, |log| {
        let product = log * count.head;
        Pair { tail: log.head.fma(count.tail, product.tail), ..product }
    });
    n.is(Compare::Eq, 0).select(1.0, power)
}

/// The `n`th root.
pub fn rootn(x: Float, n: Int) -> Float {
    let root = by_logarithm(x, n, |log| log.over(n.to_f32(Signed)));
    let invalid = n.is(Compare::Eq, 0) | (x.is("olt", 0.0) & (n & 1).is(Compare::Eq, 0));
    invalid.select(f32::NAN, root)
}

/// `exp(scale(log |x|))` with the sign of xⁿ, or xⁿ itself for zero, infinity and NaN.
fn by_logarithm(x: Float, n: Int, scale: impl FnOnce(Pair) -> Pair) -> Float {
    let a = x.abs();
    let reduced = Reduced::of(a);
    let limit = n.is(Compare::Slt, 0).select(a.reciprocal(), a);
    let magnitude = reduced.is_ordinary().select(scale(Pair::log(&reduced)).exp().value(), limit);
    (n & 1).is(Compare::Ne, 0).select(magnitude.signed_as(x), magnitude)
}
