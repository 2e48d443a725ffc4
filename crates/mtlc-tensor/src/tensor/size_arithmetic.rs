//! Exporters guard every reshape against negative sizes, in i64. Without the guards, equal sizes are
//! one value again, so that reshapes cancel and equal layers share their kernels.

use std::collections::HashSet;

use mtlc_ir::{Builder, Compare, Op, Value};

use super::host_ops;

/// Simplifies the host's arithmetic by what holds for sizes: none is negative, and their sums and
/// products do not overflow the host's 64 bits. Says whether anything changed.
pub fn simplify(host: Op) -> bool {
    let mut sizes = HashSet::new();
    let mut changed = false;
    for op in host_ops(host, |_| true) {
        if let Some(value) = simpler(op, &sizes) {
            op.replace(&[value]);
            changed = true;
        } else if gives_size(op, &sizes) {
            sizes.insert(op.result(0));
        }
    }
    changed
}

fn is_wide(value: Value) -> bool {
    value.ty().is_index() || value.ty().integer_width() == Some(64)
}

fn gives_size(op: Op, sizes: &HashSet<Value>) -> bool {
    let is_size = |value: &Value| sizes.contains(value);
    if !op.results().into_iter().all(is_wide) {
        return false;
    }
    match op.name() {
        "tensor.dim" => true,
        "arith.constant" => {
            op.result(0).constant_int().is_some_and(|n| i32::try_from(n).is_ok_and(|n| n >= 0))
        }
        "arith.select" => op.operands()[1..].iter().all(is_size),
        "arith.index_cast" | "arith.addi" | "arith.muli" | "arith.divsi" | "arith.minsi"
        | "arith.maxsi" | "arith.minui" | "arith.maxui" => op.operands().iter().all(is_size),
        _ => false,
    }
}

fn simpler(op: Op, sizes: &HashSet<Value>) -> Option<Value> {
    let operands = op.operands();
    match op.name() {
        "arith.cmpi" if sizes.contains(&operands[0]) && operands[1].constant_int() == Some(0) => {
            let predicate = op.attr("predicate")?.as_int()?;
            let holds = [Compare::Slt, Compare::Sge].iter().position(|&p| p as i64 == predicate)?;
            Some(Builder::before(op).int(op.result(0).ty(), holds as i64))
        }
        "arith.select" => Some(operands[if operands[0].constant_int()? == 0 { 2 } else { 1 }]),
        "arith.index_cast" => {
            let original = operands[0].defined_by("arith.index_cast")?.operand(0);
            (is_wide(operands[0]) && original.ty() == op.result(0).ty()).then_some(original)
        }
        // The plan stops at a division by zero, so a divisor that may be zero stays.
        "arith.divsi" if sizes.contains(&operands[0]) && operands[1].constant_int()? > 0 => {
            let factors = operands[0].defined_by("arith.muli")?.operands();
            Some(factors[1 - factors.iter().position(|&factor| factor == operands[1])?])
        }
        _ => None,
    }
}
