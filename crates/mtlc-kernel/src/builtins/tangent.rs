//! The tangent. Metal's may be off by 6 ULP, where OpenCL allows 5.

use std::f64::consts::FRAC_PI_2;

use mtlc_ir::Compare;

use crate::lower::formula::{
    Float, Int, Scalar,
    Sign::{Signed, Unsigned},
};

/// `(tan(r) - r) / r³` in r², for |r| ≤ 0.79.
const TAN_REDUCED: [f32; 7] =
    [0.33333352, 0.13332577, 0.054069918, 0.0212294, 0.010975516, -9.104614e-05, 0.0044669854];

/// π/2 as a sum. The last part lies beyond the digits of `f64`.
const RIGHT_ANGLE: [f32; 3] =
    [FRAC_PI_2 as f32, (FRAC_PI_2 - FRAC_PI_2 as f32 as f64) as f32, -1.7151245e-15];
/// The binary digits of 2/π, after a word of zeros.
const TWO_OVER_PI: [i64; 8] =
    [0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab];
/// From here on, the parts of [`RIGHT_ANGLE`] are too few.
const LARGE: f32 = 32768.0;

/// The tangent of any `f32`.
pub fn tan(x: Float) -> Float {
    let a = x.abs();
    let large = a.is("oge", LARGE) & a.is("olt", f32::INFINITY);
    let types = [a.ty(), a.at.context().integer(32)];
    let reduction = a.at.if_else(large.value, &types, |at, large| {
        let a = Float { at, ..a };
        let (rest, quadrant) = if large { reduce_by_digits(a) } else { reduce_by_parts(a) };
        vec![rest.value, quadrant.value]
    });
    let (r, quadrant) = (a.with(reduction.result(0)), Int { at: a.at, value: reduction.result(1) });
    let square = r * r;
    let tangent = (r * square).fma(square.polynomial(TAN_REDUCED), r);
    (quadrant & 1).is(Compare::Ne, 0).select(a.number(-1.0) / tangent, tangent).times_sign_of(x)
}

/// What `a` has beyond the nearest multiple of π/2, and the low bits of that multiple, by the method
/// of Cody and Waite.
fn reduce_by_parts(a: Float) -> (Float, Int) {
    let count = (a * (1.0 / FRAC_PI_2) as f32).unary("math.roundeven");
    (RIGHT_ANGLE.iter().fold(a, |rest, &part| count.fma(-part, rest)), count.low_bits())
}

/// The same by the method of Payne and Hanek: the significand times those 96 digits of 2/π that give
/// neither whole turns nor negligible parts.
fn reduce_by_digits(a: Float) -> (Float, Int) {
    let start = (a.bits() >> 23) - 120;
    let (first, shift) = (start >> 5, (start & 31).resize(Unsigned, 64));
    let is_first = [0, 1, 2, 3].map(|word| first.is(Compare::Eq, word));
    let [high, middle, low] = [0, 1, 2].map(|word| {
        let two_words = |at: usize| TWO_OVER_PI[at + word] << 32 | TWO_OVER_PI[at + word + 1];
        let last = shift.number(two_words(is_first.len()));
        let words =
            (0..is_first.len()).fold(last, |other, at| is_first[at].select(two_words(at), other));
        (words << shift) >> 32
    });
    let significand = ((a.bits() & 0x7f_ffff) | 0x80_0000).resize(Unsigned, 64);
    // Right angles, with two bits before the point.
    let angle = ((significand * high) << 32) + significand * middle + ((significand * low) >> 32);
    let quadrant = ((angle + (1 << 61)) >> 62).resize(Unsigned, 32);
    let rest = (angle << 2).to_f32(Signed) * 0.5f32.powi(64);
    (rest.fma(RIGHT_ANGLE[0], rest * RIGHT_ANGLE[1]), quadrant)
}
