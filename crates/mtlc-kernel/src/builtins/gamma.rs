//! The gamma function and its logarithm.
//!
//! Near zero both come from a polynomial for 1/Γ, and further out from Stirling's series, which is
//! reflected for negative numbers.

use std::f32::consts::PI;

use mtlc_ir::Compare;

use super::{pair::Pair, turns::sincospi};
use crate::lower::{
    expand_math::logarithm::{Reduced, log, tight_log1p},
    formula::{Flag, Float, Int},
};

/// `(1 / Γ(1 + f) - 1) / f` for |f| ≤ 1/2.
const RECIPROCAL_GAMMA: [f32; 8] = [
    0.5772157,
    -0.6558781,
    -0.04200342,
    0.16654035,
    -0.042181246,
    -0.009640771,
    0.007110567,
    -0.0010824024,
];
/// `x` times what Stirling's formula lacks of `log Γ(x)`, in 1/x², for x ≥ 2.5.
const STIRLING: [f32; 4] = [0.08333332, -0.0027767592, 0.000770545, -0.0003858709];
/// `(log(2π) - 1) / 2`.
const STIRLING_CONSTANT: f32 = 0.41893853;
/// Where Stirling's series takes over.
const FAR: f32 = 2.5;

/// C's `tgamma`.
pub fn tgamma(x: Float) -> Float {
    let (a, negative) = (x.abs().at_most(64.0), x.is("olt", 0.0));
    let log = stirling(a);
    let reflected = -log;
    let log = Pair {
        head: negative.select(reflected.head, log.head),
        tail: negative.select(reflected.tail, log.tail),
    };
    let far = log.exp().times(negative.select(reflection(x, a), x.number(1.0)));
    let result = a.is("olt", FAR).select(Near::of(x).reciprocal.reciprocal(), far);
    (negative & is_whole(x)).select(f32::NAN, result)
}

/// C's `lgamma`.
pub fn lgamma(x: Float) -> Float {
    let (a, negative) = (x.abs(), x.is("olt", 0.0));
    let (near, is_near) = (Near::of(x), a.is("olt", FAR));
    let Pair { head, tail } = stirling(a);
    let far = head.is("oeq", f32::INFINITY).select(head, head + tail);
    let log = log(is_near.select(near.reciprocal, reflection(x, a)).abs());
    let result = is_near.select(-log, negative.select(log - far, far));
    // The zeros at 1 and 2 need the distance of 1/Γ from one.
    let about_zeros = is_near & x.is("ogt", 0.5);
    let result = about_zeros.select(x.number(0.0) - tight_log1p(near.excess), result);
    ((negative & is_whole(x)) | a.is("oeq", f32::INFINITY)).select(f32::INFINITY, result)
}

/// The sign of Γ(x): 1, -1, or 0 at a pole and for NaN.
pub fn sign(x: Float) -> Int {
    let floor = x.unary("math.floor");
    let one = x.bits().number(1);
    let odd = (floor * 0.5).unary("math.floor").is("une", floor * 0.5);
    let sign = x.bits().is(Compare::Slt, 0).select(odd.select(-1, one), one);
    ((x.is("ole", 0.0) & is_whole(x)) | x.is("uno", x)).select(0, sign)
}

fn is_whole(x: Float) -> Flag {
    x.unary("math.floor").is("oeq", x)
}

/// `Γ(x) Γ(a)` for `x = -a`.
fn reflection(x: Float, a: Float) -> Float {
    x.number(PI) / (a * sincospi(x).0)
}

/// `log Γ(a)` for `a ≥ FAR`.
fn stirling(a: Float) -> Pair {
    let inverse = a.reciprocal();
    let correction = inverse.fma((inverse * inverse).polynomial(STIRLING), STIRLING_CONSTANT);
    let product = (Pair::log(&Reduced::of(a)) + a.number(-1.0)) * (a - 0.5);
    let sum = product + correction;
    Pair { head: product.head.is("oeq", f32::INFINITY).select(product.head, sum.head), ..sum }
}

/// 1/Γ(x) for |x| < FAR.
struct Near {
    reciprocal: Float,
    /// The same less one, for x > 1/2.
    excess: Float,
}

impl Near {
    fn of(x: Float) -> Self {
        let whole = x.unary("math.roundeven");
        let f = x - whole;
        let slope = f.polynomial(RECIPROCAL_GAMMA);
        // Γ(x + 1) = x Γ(x) leads from 1 + f to x.
        let mut reciprocal = f.fma(slope, 1.0);
        reciprocal = whole.is("ole", 0.0).select(reciprocal * x, reciprocal);
        for step in [1.0, 2.0] {
            reciprocal = whole.is("ole", -step).select(reciprocal * (x + step), reciprocal);
        }
        let is_two = whole.is("oeq", 2.0);
        let divisor = is_two.select(x - 1.0, x.number(1.0));
        let excess = f * is_two.select(slope - 1.0, slope) / divisor;
        Self { reciprocal: reciprocal / divisor, excess }
    }
}
