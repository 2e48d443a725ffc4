//! Functions built on the exponential.

use std::f32::consts::{LN_2, LN_10, LOG2_10, LOG2_E};

use crate::lower::formula::{Float, Sign};

/// `(exp(r) - 1 - r) / r²` for |r| ≤ 0.35.
const EXPM1_REDUCED: [f32; 5] = [0.49999997, 0.16666542, 0.04166743, 0.0083668735, 0.0013871859];
/// `(sinh(x) - x) / x³` in x², for |x| ≤ 1.
const SINH_SMALL: [f32; 3] = [0.16666716, 0.008330271, 0.0002037334];
/// `(tanh(x) - x) / x³` in x², for |x| ≤ 0.625.
const TANH_SMALL: [f32; 5] = [-0.3333328, 0.13331406, -0.053736515, 0.020628167, -0.005692296];

/// The first 12 bits of log10(2), so that multiples of it are exact.
pub const LOG10_2_HEAD: f32 = 1233.0 / 4096.0;
pub const LOG10_2_TAIL: f32 = (std::f64::consts::LOG10_2 - LOG10_2_HEAD as f64) as f32;
/// The first 12 bits of ln 2, so that multiples of it are exact even where `fma` rounds twice.
pub const LN_2_HEAD: f32 = 2839.0 / 4096.0;
pub const LN_2_TAIL: f32 = (std::f64::consts::LN_2 - LN_2_HEAD as f64) as f32;

/// An exponential as `2^exponent * (1 + fraction)`.
///
/// Unlike the GPU's `exp` it is good to one ULP, has no cancellation near zero, and reaches past the
/// range of `f32`.
pub struct Exponential {
    exponent: Float,
    pub fraction: Float,
}

impl Exponential {
    /// The largest magnitude of an argument for which [`Self::times`] works.
    pub const LIMIT: f32 = 150.0;

    /// The exponential of `x`, or of `x + tail` where that sum would round.
    pub fn of(x: Float, tail: Option<Float>) -> Self {
        let exponent = (tail.map_or(x, |tail| x + tail) * LOG2_E).unary("math.roundeven");
        let head = exponent.fma(-LN_2_HEAD, x);
        let rest = match tail {
            Some(tail) => head + exponent.fma(-LN_2_TAIL, tail),
            None => exponent.fma(-LN_2_TAIL, head),
        };
        Self::reduced(exponent, rest)
    }

    /// `2^exponent * exp(rest)`, for a whole exponent and |rest| ≤ 0.35.
    fn reduced(exponent: Float, rest: Float) -> Self {
        Self { exponent, fraction: (rest * rest).fma(rest.polynomial(EXPM1_REDUCED), rest) }
    }

    /// The exponential itself.
    pub fn value(&self) -> Float {
        self.unscale(self.fraction + 1.0)
    }

    /// Its product with `factor`, which may be in range where the exponential is not.
    pub fn times(&self, factor: Float) -> Float {
        self.unscale(factor.fma(self.fraction, factor))
    }

    fn unscale(&self, x: Float) -> Float {
        x.scaled((self.exponent.low_bits() << 16).shift_right(Sign::Signed, 16))
    }

    /// `2^(exponent + shift)`, which must be a normal number.
    pub fn scale(&self, shift: i16) -> Float {
        // The sum has the biased exponent in its low bits. Unlike a conversion, it is defined for NaN.
        ((self.exponent + (8_388_608.0 + f32::from(127 + shift))).bits() << 23).as_f32()
    }
}

/// The exponential, closer than the GPU's.
pub fn exp(x: Float) -> Float {
    Exponential::of(x.at_least(-Exponential::LIMIT).at_most(Exponential::LIMIT), None).value()
}

/// Two to the power of `x`, closer than the GPU's.
pub fn exp2(x: Float) -> Float {
    let x = x.at_least(-200.0).at_most(200.0);
    let exponent = x.unary("math.roundeven");
    Exponential::reduced(exponent, (x - exponent) * LN_2).value()
}

/// Ten to the power of `x`.
pub fn exp10(x: Float) -> Float {
    let x = x.at_least(-60.0).at_most(60.0);
    let exponent = (x * LOG2_10).unary("math.roundeven");
    let rest = exponent.fma(-LOG10_2_TAIL, exponent.fma(-LOG10_2_HEAD, x));
    Exponential::reduced(exponent, rest * LN_10).value()
}

/// `exp(x) - 1`.
pub fn expm1(x: Float) -> Float {
    let exp = Exponential::of(x.at_least(-20.0).at_most(89.0), None);
    // Work with halves: the scale of the largest results is not finite.
    let scale = exp.scale(-1);
    let result = scale.fma(exp.fraction, scale - 0.5) * 2.0;
    x.abs().is("olt", f32::EPSILON / 4.0).select(x, result)
}

/// The hyperbolic sine.
pub fn sinh(x: Float) -> Float {
    let (a, square) = (x.abs(), x * x);
    let small = (square * square.polynomial(SINH_SMALL)).fma(a, a);
    let half = half_exp(a);
    a.is("oge", 1.0).select(half.reciprocal().fma(-0.25, half), small).signed_as(x)
}

/// The hyperbolic cosine.
pub fn cosh(x: Float) -> Float {
    let half = half_exp(x.abs());
    half.reciprocal().fma(0.25, half)
}

/// `exp(a) / 2` for `a ≥ 0`, also where `exp(a)` overflows.
fn half_exp(a: Float) -> Float {
    let exp = Exponential::of(a.at_most(89.5), None);
    let scale = exp.scale(-2);
    scale.fma(exp.fraction, scale) * 2.0
}

/// The hyperbolic tangent.
pub fn tanh(x: Float) -> Float {
    let (a, square) = (x.abs(), x * x);
    let small = (square * square.polynomial(TANH_SMALL)).fma(a, a);
    a.is("oge", 0.625).select(tanh_by_exp(a), small).signed_as(x)
}

/// The hyperbolic tangent with a small absolute error.
pub fn fast_tanh(x: Float) -> Float {
    // Under fast math the exponential must not reach infinity.
    tanh_by_exp(x.at_most(10.0))
}

fn tanh_by_exp(x: Float) -> Float {
    ((x * (2.0 * LOG2_E)).unary("math.exp2") + 1.0).reciprocal().fma(-2.0, 1.0)
}
