//! Integers of widths other than 32 and 64, and conversions of integers.

use mtlc_ir::{Builder, Compare, Op, Value};

use crate::lower::formula::{
    Float, Int, Scalar,
    Sign::{self, Signed, Unsigned},
    is_register, width,
};

/// The value that replaces the result of an arith op, unless the op stays.
pub fn rewrite(op: Op) -> Option<Value> {
    let at = Builder::before(op);
    let x = Int { at, value: op.operand(0) };
    let (from, to) = (x.ty(), op.result(0).ty());
    let sign = operand_sign(op)?;
    let widened = || -> Vec<Value> {
        op.operands().into_iter().map(|value| x.with(value).widen(sign).value).collect()
    };
    Some(match op.name() {
        "arith.index_cast" | "arith.index_castui" if is_register(from) && is_register(to) => {
            return None;
        }
        "arith.index_cast" | "arith.index_castui" => x.cast(sign, to).value,
        "arith.sitofp" | "arith.uitofp" if is_register(from) && to.is_f32() => return None,
        // Integers that `f32` has to round overflow `f16`, so nothing is rounded twice.
        "arith.sitofp" | "arith.uitofp" => x.widen(sign).to_f32(sign).narrow(to).value,
        "arith.fptosi" | "arith.fptoui" if from.is_f32() && is_register(to) => return None,
        "arith.fptosi" | "arith.fptoui" => to_integer(op, Float { at, value: x.value }.widen()),
        _ if is_register(from) => return None,
        "arith.andi" | "arith.ori" | "arith.xori" if width(from) == 1 => return None,
        "arith.cmpi" => at.like(op).operands(&widened()).value(to),
        // A new op, because flags such as `nsw` speak of the narrow type.
        name => {
            let mut operands = widened();
            if name == "arith.shrsi" {
                operands[1] = x.with(op.operand(1)).widen(Unsigned).value;
            }
            x.with(at.apply(name, &operands)).narrow(to).value
        }
    })
}

/// The result of `op`, an `arith.fptosi` or `arith.fptoui`, for the `f32` `x`.
pub fn to_integer(op: Op, x: Float) -> Value {
    let to = op.result(0).ty();
    let wide = op.context().integer(width(to).next_multiple_of(32));
    Int { at: x.at, value: x.at.value(op.name(), &[x.value], wide) }.narrow(to).value
}

/// How an op that computes on integers or converts them reads their top bit.
fn operand_sign(op: Op) -> Option<Sign> {
    Some(match op.name().strip_prefix("arith.")? {
        "divsi" | "remsi" | "shrsi" | "maxsi" | "minsi" | "index_cast" | "sitofp" | "fptosi" => {
            Signed
        }
        "divui" | "remui" | "shrui" | "maxui" | "minui" | "index_castui" | "uitofp" | "fptoui" => {
            Unsigned
        }
        "addi" | "subi" | "muli" | "andi" | "ori" | "xori" | "shli" => Unsigned,
        "cmpi" => match Compare::of(op)? {
            Compare::Slt | Compare::Sle | Compare::Sgt | Compare::Sge => Signed,
            _ => Unsigned,
        },
        _ => return None,
    })
}

/// Makes an `scf.for` with a narrow counter count in `i32` or `i64`.
pub fn widen_counter(op: Op) {
    let counter = op.body().argument(0);
    let narrow = counter.ty();
    if is_register(narrow) {
        return;
    }
    let sign = if op.has_attr("unsignedCmp") { Unsigned } else { Signed };
    // The step is positive under either comparison.
    for (position, sign) in [sign, sign, Unsigned].into_iter().enumerate() {
        let bound = Int { at: Builder::before(op), value: op.operand(position) };
        op.set_operand(position, bound.widen(sign).value);
    }
    let uses = counter.uses();
    counter.set_type(op.operand(0).ty());
    let at = Builder::at_start(op.body(), op.location());
    let truncated = Int { at, value: counter }.narrow(narrow).value;
    for (user, position) in uses {
        user.set_operand(position, truncated);
    }
}
