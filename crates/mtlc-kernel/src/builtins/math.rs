//! The math functions that compute in `f32`, by name.

use std::f32::consts::{LOG2_10, LOG2_E, LOG10_2, LOG10_E};

use mtlc_ir::{Value, conventions::FAST};

use super::{
    decompose, gamma, geometric,
    lanes::Lane::{self, F, I},
    power, tangent, turns,
};
use crate::lower::{
    expand_math::{exponential, logarithm},
    formula::{Float, Scalar, Sign},
};

/// The functions of one operand whose op in the math dialect keeps OpenCL's bound.
const OPS: [(&str, &str); 20] = [
    ("acos", "math.acos"),
    ("asin", "math.asin"),
    ("atan", "math.atan"),
    ("cbrt", "math.cbrt"),
    ("ceil", "math.ceil"),
    ("cos", "math.cos"),
    ("cosh", "math.cosh"),
    ("erf", "math.erf"),
    ("erfc", "math.erfc"),
    ("expm1", "math.expm1"),
    ("floor", "math.floor"),
    ("log10", "math.log10"),
    ("rint", "math.roundeven"),
    ("round", "math.round"),
    ("rsqrt", "math.rsqrt"),
    ("sin", "math.sin"),
    ("sinh", "math.sinh"),
    ("sqrt", "math.sqrt"),
    ("tanh", "math.tanh"),
    ("trunc", "math.trunc"),
];

/// One lane of each result of the math function called `name`, if there is one. Under `fast` math,
/// those that have a `native_` form take it.
pub fn expand(name: &str, operands: &[Lane], fast: bool) -> Option<Vec<Value>> {
    let is_half = operands.first()?.value().ty().is_f16();
    let wide = |&lane: &Lane| match lane {
        F(x) => F(x.widen()),
        I(n, sign) => I(n.resize(sign, 32), Sign::Signed),
    };
    let operands: Vec<Lane> = operands.iter().map(wide).collect();
    if let Some(name) = name.strip_prefix("native_") {
        return Some(vec![relaxed(name, &operands, true)?.value]);
    }
    if let Some(name) = name.strip_prefix("half_") {
        return Some(vec![half_precision(name, &operands)?.value]);
    }
    // Rounding to `half` hides the GPU's error.
    if let Some(result) = (fast || is_half).then(|| relaxed(name, &operands, false)).flatten() {
        return Some(vec![result.value]);
    }
    Some(match (name, &operands[..]) {
        ("fract", &[F(x)]) => {
            let below_one = if is_half { 1.0 - 0.5f32.powi(11) } else { 1f32.next_down() };
            both(decompose::fract(x, below_one))
        }
        ("modf", &[F(x)]) => both(decompose::modf(x)),
        ("frexp", &[F(x)]) => both(decompose::frexp(x)),
        ("ilogb", &[F(x)]) => vec![decompose::ilogb(x).value],
        ("remquo", &[F(x), F(y)]) => both(decompose::remquo(x, y)),
        ("sincos", &[F(x)]) => both((x.unary("math.sin"), x.unary("math.cos"))),
        ("lgamma_r", &[F(x)]) => both((gamma::lgamma(x), gamma::sign(x))),
        (_, &[F(x)]) => vec![unary(name, x)?.value],
        (_, &[F(x), second]) => vec![binary(name, x, second)?.value],
        _ => return None,
    })
}

fn both((first, second): (Float, impl Scalar)) -> Vec<Value> {
    vec![first.value, second.value()]
}

fn unary(name: &str, x: Float) -> Option<Float> {
    Some(match name {
        "acosh" => logarithm::acosh(x, logarithm::tight_log1p),
        "asinh" => logarithm::asinh(x, logarithm::tight_log1p),
        "atanh" => logarithm::atanh(x, logarithm::tight_log1p),
        "acospi" => turns::acospi(x),
        "asinpi" => turns::asinpi(x),
        "atanpi" => turns::atan2pi(x, x.number(1.0)),
        "cospi" => turns::sincospi(x).1,
        "sinpi" => turns::sincospi(x).0,
        "tanpi" => turns::tanpi(x),
        "tan" => tangent::tan(x),
        "exp" => exponential::exp(x),
        "exp2" => exponential::exp2(x),
        "exp10" => exponential::exp10(x),
        "log" => logarithm::log(x),
        "log2" => logarithm::log2(x),
        "log1p" => logarithm::tight_log1p(x),
        "logb" => decompose::logb(x),
        "lgamma" => gamma::lgamma(x),
        "tgamma" => gamma::tgamma(x),
        _ => x.unary(OPS.iter().find(|(function, _)| *function == name)?.1),
    })
}

fn binary(name: &str, x: Float, second: Lane) -> Option<Float> {
    Some(match (name, second) {
        ("atan2", F(y)) => x.binary("math.atan2", y),
        ("atan2pi", F(y)) => turns::atan2pi(x, y),
        ("copysign", F(y)) => x.binary("math.copysign", y),
        ("fmod", F(y)) => x.binary("arith.remf", y),
        ("hypot", F(y)) => geometric::hypot(x, y),
        ("pow", F(y)) => x.binary("math.powf", y),
        ("powr", F(y)) => power::powr(x, y),
        ("remainder", F(y)) => decompose::remquo(x, y).0,
        ("ldexp", I(n, _)) => decompose::ldexp(x, n),
        ("pown", I(n, _)) => power::pown(x, n),
        ("rootn", I(n, _)) => power::rootn(x, n),
        _ => return None,
    })
}

/// The `half_` functions, which must be within 8192 ULP. The errors of Metal's fast sines and
/// logarithms are absolute, and so far beyond that where the result is near zero.
fn half_precision(name: &str, operands: &[Lane]) -> Option<Float> {
    let result = relaxed(name, operands, !matches!(name, "cos" | "powr" | "sin" | "tan"))?;
    let (x, slope) = match (name, operands) {
        ("log", &[F(x)]) => (x, 1.0),
        ("log2", &[F(x)]) => (x, LOG2_E),
        ("log10", &[F(x)]) => (x, LOG10_E),
        _ => return Some(result),
    };
    let offset = x - 1.0;
    let series = offset * offset.fma(-slope / 2.0, slope);
    Some(offset.abs().is("olt", 1.0 / 64.0).select(series, result))
}

/// The functions that follow `native_` and `half_`, from the GPU's own. With `marks`, those are the
/// fast ones whatever the math mode.
fn relaxed(name: &str, operands: &[Lane], marks: bool) -> Option<Float> {
    let own = |result: Float| {
        let op = result.value.defining_op().filter(|_| marks);
        op.into_iter().for_each(|op| op.set_attr(FAST, op.context().unit_attr()));
        result
    };
    Some(match (name, operands) {
        ("cos" | "rsqrt" | "sin" | "sqrt", &[F(x)]) => own(unary(name, x)?),
        ("tan", &[F(x)]) => own(x.unary("math.tan")),
        ("exp", &[F(x)]) => own(x.unary("math.exp")),
        ("exp2", &[F(x)]) => own(x.unary("math.exp2")),
        ("exp10", &[F(x)]) => own((x * LOG2_10).unary("math.exp2")),
        ("log", &[F(x)]) => own(x.unary("math.log")),
        ("log2", &[F(x)]) => own(x.unary("math.log2")),
        ("log10", &[F(x)]) => own(x.unary("math.log2")) * LOG10_2,
        ("recip", &[F(x)]) => own(x.reciprocal()),
        ("divide", &[F(x), F(y)]) => own(x / y),
        ("powr", &[F(x), F(y)]) if marks => own((y * own(x.unary("math.log2"))).unary("math.exp2")),
        ("powr", &[F(x), F(y)]) => power::powr(x, y),
        _ => return None,
    })
}
