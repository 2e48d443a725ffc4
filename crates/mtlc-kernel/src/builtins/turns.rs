//! The trigonometric functions of angles in units of π. Scaling the GPU's own would exceed the bounds.

use std::f32::consts::PI;

use mtlc_ir::Compare;

use crate::lower::formula::Float;

/// `sin(πr) / r - PI` in r², for |r| ≤ 1/4.
const SIN_PI: [f32; 4] = [-9.759713e-08, -5.167708, 2.5497715, -0.5891215];
/// `(cos(πr) - 1) / r²` in r², for |r| ≤ 1/4.
const COS_PI: [f32; 4] = [-4.934802, 4.0586967, -1.3347582, 0.22898851];
/// `atan(t) / πt` in t², for |t| ≤ 1.
const ATAN_PI: [f32; 9] = [
    0.31830987,
    -0.106101386,
    0.06361474,
    -0.045014594,
    0.0330731,
    -0.022139482,
    0.0114771575,
    -0.003789535,
    0.0005701141,
];

/// The sine and the cosine of `πx`. A zero of the sine has the sign of `x`, and one of the cosine is
/// positive.
pub fn sincospi(x: Float) -> (Float, Float) {
    // Both reductions are exact.
    let a = x.abs();
    let within_turn = (a * 0.5).unary("math.roundeven").fma(-2.0, a);
    let quarters = (within_turn * 2.0).unary("math.roundeven");
    let r = quarters.fma(-0.5, within_turn);
    let square = r * r;
    let sine = r.fma(PI, r * square.polynomial(SIN_PI));
    let cosine = square.fma(square.polynomial(COS_PI), 1.0);
    let quadrant = quarters.low_bits();
    let [sine, cosine] = [quadrant, quadrant + 1].map(|quadrant| {
        let value = (quadrant & 1).is(Compare::Ne, 0).select(cosine, sine);
        (quadrant & 2).is(Compare::Ne, 0).select(x.number(0.0) - value, value)
    });
    (sine.times_sign_of(x), cosine)
}

/// The tangent of `πx`.
pub fn tanpi(x: Float) -> Float {
    let (sine, cosine) = sincospi(x);
    sine / cosine
}

/// `atan2(y, x) / π`.
pub fn atan2pi(y: Float, x: Float) -> Float {
    let (height, width) = (y.abs(), x.abs());
    let steep = height.is("ogt", width);
    let slope = steep.select(width, height) / steep.select(height, width);
    // These settle the quotients of two zeros and of two infinities.
    let slope = height.is("oeq", width).select(1.0, slope);
    let slope = (height.is("oeq", 0.0) & width.is("oeq", 0.0)).select(0.0, slope);
    let angle = slope.is("oeq", 1.0).select(0.25, slope * (slope * slope).polynomial(ATAN_PI));
    let angle = steep.select(x.number(0.5) - angle, angle);
    x.is_sign_negative().select(x.number(1.0) - angle, angle).signed_as(y)
}

/// `asin(x) / π`.
pub fn asinpi(x: Float) -> Float {
    atan2pi(x, other_leg(x))
}

/// `acos(x) / π`.
pub fn acospi(x: Float) -> Float {
    atan2pi(other_leg(x), x)
}

fn other_leg(x: Float) -> Float {
    (-x).fma(x, 1.0).unary("math.sqrt")
}
