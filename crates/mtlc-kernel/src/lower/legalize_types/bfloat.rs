//! `bf16`, which is the top half of an `f32`.

use mtlc_ir::{Builder, Compare, Op, Type, Value};

use super::integer::to_integer;
use crate::lower::formula::{Float, Int, Sign};

/// The value that replaces the result of an arith op on `bf16`, unless the op stays.
pub fn rewrite(op: Op) -> Option<Value> {
    let at = Builder::before(op);
    let to = op.result(0).ty();
    if !to.is_bf16() && !op.operand(0).ty().is_bf16() {
        return None;
    }
    let float = |value: Value| Float { at, value };
    let from_integer = |sign| round(to_f32_to_odd(Int { at, value: op.operand(0) }, sign), to);
    let widened = || -> Vec<Value> {
        op.operands().into_iter().map(|value| extend(float(value)).value).collect()
    };
    let computed = || float(at.like(op).operands(&widened()).value(op.context().f32()));
    Some(match op.name().strip_prefix("arith.")? {
        "extf" => extend(float(op.operand(0))).value,
        "truncf" => round(float(op.operand(0)), to),
        "sitofp" => from_integer(Sign::Signed),
        "uitofp" => from_integer(Sign::Unsigned),
        "fptosi" | "fptoui" => to_integer(op, extend(float(op.operand(0)))),
        "cmpf" => at.like(op).operands(&widened()).value(to),
        "negf" | "maxnumf" | "minnumf" => top_half(computed().bits(), to),
        // `f32` has over twice the digits, so rounding to it first never changes the result.
        "addf" | "subf" | "mulf" | "divf" => round(computed(), to),
        _ => return None,
    })
}

fn extend(x: Float) -> Float {
    if x.constant().is_some_and(|number| !number.is_nan()) {
        return x.widen();
    }
    (x.bits().widen(Sign::Unsigned) << 16).as_f32()
}

/// The nearest `bf16`, with ties to even.
fn round(x: Float, bf16: Type) -> Value {
    const QUIET: i64 = 0x0040_0000;
    let bits = x.bits();
    let rounded = bits + 0x7fff + ((bits >> 16) & 1);
    top_half(x.is("uno", x).select(bits | QUIET, rounded), bf16)
}

fn top_half(bits: Int, bf16: Type) -> Value {
    (bits >> 16).resize(Sign::Unsigned, 16).as_float(bf16).value
}

/// An integer cut to 24 bits, the last of them set if a one was cut off. Rounding that to `bf16`
/// gives what rounding the integer would.
fn to_f32_to_odd(integer: Int, sign: Sign) -> Float {
    let x = integer.widen(sign);
    if integer.width() <= 24 {
        return x.to_f32(sign);
    }
    let magnitude = if sign == Sign::Signed { x.abs() } else { x };
    let cut = (x.number(-1) >> 24) >> (magnitude | 1).leading_zeros();
    let kept = ((magnitude | ((magnitude & cut) + cut)) & (cut ^ -1)).to_f32(Sign::Unsigned);
    if sign == Sign::Signed { x.is(Compare::Slt, 0).select(-kept, kept) } else { kept }
}
