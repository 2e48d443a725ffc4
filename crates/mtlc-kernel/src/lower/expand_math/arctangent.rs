//! The angle of a point. The GPU's `atan2` is undefined at the origin and at infinities.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use mtlc_ir::Compare;

use crate::lower::formula::Float;

/// C's `atan2`.
pub fn atan2(y: Float, x: Float) -> Float {
    let (height, width) = (y.abs(), x.abs());
    let left = x.bits().is(Compare::Slt, 0);
    let (far_up, far_out) = (height.is("oeq", f32::INFINITY), width.is("oeq", f32::INFINITY));
    // Each case overrides those before it.
    let angle = height.binary("math.atan2", x).abs();
    let angle = (far_up | width.is("oeq", 0.0)).select(FRAC_PI_2, angle);
    let angle = (far_out | height.is("oeq", 0.0)).select(left.select(PI, x.number(0.0)), angle);
    let angle = (far_up & far_out).select(left.select(3.0 * FRAC_PI_4, x.number(FRAC_PI_4)), angle);
    y.is("uno", x).select(f32::NAN, angle.signed_as(y))
}
