//! Expands the arith and math ops that the SPIR-V emitter does not take.
//!
//! docs/reference/math.md gives each function's method and error bound. The coefficients of all polynomials
//! here are minimax fits, printed by `scripts/fit_polynomials.py`.

mod arctangent;
mod error_function;
pub(crate) mod exact;
pub(crate) mod exponential;
mod integer;
pub(crate) mod logarithm;
pub(crate) mod power;
pub(crate) mod rounding;

use mtlc_format::target::MathMode;
use mtlc_ir::{Builder, Op, PassContext, Result, Value};

use super::formula::{Float, Int};
use crate::scalar::{RoundingMode, is_supported};

/// Rewrites scalar arith and math ops in terms of basic arithmetic and of the functions that
/// Metal and Vulkan both define, and computes functions of `f16` and `bf16` in `f32`.
///
/// It leaves alone ops on vectors, and those on types that [`super::legalize_types`] refuses. That
/// pass also widens the arithmetic on narrow types that remains.
pub fn expand_math(kernel: Op, context: &mut PassContext<'_>) -> Result {
    for op in kernel.descendants() {
        if !matches!(op.dialect(), "arith" | "math") || op.is("arith.constant") {
            continue;
        }
        if !op.operands().into_iter().chain(op.results()).all(|value| is_supported(value.ty())) {
            continue;
        }
        let fast = context.options.target.math == MathMode::Fast;
        if let Some(values) = expand(op, Freedom { op, fast }) {
            op.replace(&values);
        }
    }
    Ok(())
}

/// What the command line and an op's `fastmath` flags allow an expansion to give up.
#[derive(Clone, Copy)]
struct Freedom {
    op: Op,
    fast: bool,
}

impl Freedom {
    /// Whether the `fastmath` flag called `flag` applies.
    fn has(self, flag: &str) -> bool {
        self.fast
            || self.op.attr("fastmath").is_some_and(|flags| {
                let text = flags.to_string();
                text.split(['<', '>', ',', ' ']).any(|word| word == flag || word == "fast")
            })
    }
}

/// The values that replace the results of `op`, unless it stays.
fn expand(op: Op, freedom: Freedom) -> Option<Vec<Value>> {
    if !op.operand(0).ty().is_float() {
        return integer::expand(op);
    }
    let at = Builder::before(op);
    let float = |index: usize| Float { at, value: op.operand(index) };
    let wide = |index: usize| float(index).widen();
    let ty = op.result(0).ty();
    let ordered = || freedom.has("nnan") && freedom.has("nsz");
    let value = match op.name() {
        "arith.maximumf" => exact::maximum(float(0), float(1), ordered()).value,
        "arith.minimumf" => exact::minimum(float(0), float(1), ordered()).value,
        "math.clampf" => {
            let capped = exact::minimum(float(0), float(2), ordered());
            exact::maximum(capped, float(1), ordered()).value
        }
        "math.isnan" => exact::is_nan(wide(0)).value,
        "math.isinf" => exact::is_infinite(wide(0)).value,
        "math.isfinite" => exact::is_finite(wide(0)).value,
        "math.isnormal" => exact::is_normal(float(0)).value,
        "arith.truncf" => rounding::truncate(float(0), ty, RoundingMode::of(op)?).value,
        "arith.scaling_truncf" => {
            let scaled = wide(0) / rounding::power_of_two_below(wide(1));
            let mode = RoundingMode::of(op).unwrap_or(RoundingMode::NearestEven);
            rounding::truncate(scaled, ty, mode).value
        }
        "math.sincos" => {
            let x = wide(0);
            return Some(
                ["math.sin", "math.cos"].map(|name| x.unary(name).narrow(ty).value).to_vec(),
            );
        }
        _ => in_f32(op, freedom)?.narrow(ty).value,
    };
    Some(vec![value])
}

/// The result of a float function as an `f32`, unless the op stays.
fn in_f32(op: Op, freedom: Freedom) -> Option<Float> {
    let at = Builder::before(op);
    let operand = |index: usize| Float { at, value: op.operand(index) }.widen();
    let (x, y) = (|| operand(0), || operand(1));
    let narrow = !op.operand(0).ty().is_f32();
    Some(match op.name() {
        "math.erf" if freedom.has("afn") => error_function::fast_erf(x()),
        "math.erf" => error_function::erf(x()),
        "math.erfc" => error_function::erfc(x()),
        "math.atan2" => arctangent::atan2(x(), y()),
        "math.tanh" if freedom.has("afn") => exponential::fast_tanh(x()),
        "math.tanh" => exponential::tanh(x()),
        "math.sinh" => exponential::sinh(x()),
        "math.cosh" => exponential::cosh(x()),
        "math.expm1" => exponential::expm1(x()),
        "math.log1p" => logarithm::log1p(x()),
        "math.log10" if freedom.has("afn") => logarithm::fast_log10(x()),
        "math.log10" => logarithm::log10(x()),
        "math.asinh" => logarithm::asinh(x(), logarithm::log1p),
        "math.acosh" => logarithm::acosh(x(), logarithm::log1p),
        "math.atanh" => logarithm::atanh(x(), logarithm::log1p),
        "math.cbrt" => power::cbrt(x()),
        "math.powf" => power::powf(x(), y()),
        "math.fpowi" => power::fpowi(x(), Int { at, value: op.operand(1) }),
        "math.copysign" => x().magnitude_bits().as_f32().signed_as(y()),
        "math.round" => exact::round(x()),
        "arith.remf" => exact::remainder(x(), y()),
        "arith.scaling_extf" => x() * rounding::power_of_two_below(y()),
        "math.fma" if narrow && freedom.has("afn") => x().fma(y(), operand(2)),
        "math.fma" if narrow => rounding::fma_to_odd(x(), y(), operand(2)),
        name if narrow && op.dialect() == "math" => x().unary(name),
        _ => return None,
    })
}
