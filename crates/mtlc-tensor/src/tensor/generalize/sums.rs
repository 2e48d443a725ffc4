//! Sums of floats that are not spelled `total + term`: with `fma`, a difference, several terms, or a
//! `select` that skips some. As folds they get the parallel schedules, and their accuracy.

use mtlc_ir::{Builder, Op, Value};

use crate::analysis::{Form, Generic};

/// Rewrites each such result of `op` as `total + term`, if all its results are then folds.
pub fn spell_as_folds(op: Op) {
    let Some(generic) = Generic::of(op).filter(|generic| generic.form == Form::Reduction) else {
        return;
    };
    let (accumulators, end) = (generic.accumulators(), op.body().terminator());
    let is_free = |value: Value| {
        !generic.dependencies(&[value]).iter().any(|source| accumulators.contains(source))
    };
    let mut sums = Vec::new();
    for result in (0..accumulators.len()).filter(|&result| generic.fold(result).is_none()) {
        let sum = Sum { total: accumulators[result], is_free: &is_free, at: Builder::before(end) };
        match sum.term(end.operand(result), 0) {
            Some(Some(term)) => sums.push((result, term)),
            _ => return op.erase_dead_ops(),
        }
    }
    for (result, term) in sums {
        end.set_operand(
            result,
            Builder::before(end).apply("arith.addf", &[accumulators[result], term]),
        );
    }
    op.erase_dead_ops();
}

struct Sum<'a> {
    total: Value,
    /// Whether a value depends on no result so far.
    is_free: &'a dyn Fn(Value) -> bool,
    at: Builder,
}

impl Sum<'_> {
    /// What `value` adds to the total, which may be nothing; `None` if it does anything else.
    fn term(&self, value: Value, depth: usize) -> Option<Option<Value>> {
        const DEEPEST: usize = 6;
        if value == self.total {
            return Some(None);
        }
        let op = value.defining_op().filter(|_| value.ty().is_float() && depth < DEEPEST)?;
        let (operands, at) = (op.operands(), self.at.located(op.location()));
        let free: Vec<bool> = operands.iter().map(|&operand| (self.is_free)(operand)).collect();
        let inner = |position: usize| self.term(operands[position], depth + 1);
        let plus = |earlier: Option<Value>, term: Value| {
            Some(Some(earlier.map_or(term, |earlier| at.apply("arith.addf", &[earlier, term]))))
        };
        match (op.name(), &free[..]) {
            ("arith.addf", [false, true]) => plus(inner(0)?, operands[1]),
            ("arith.addf", [true, false]) => plus(inner(1)?, operands[0]),
            ("arith.subf", [false, true]) => {
                plus(inner(0)?, at.apply("arith.negf", &operands[1..]))
            }
            ("math.fma", [true, true, false]) => {
                plus(inner(2)?, at.apply("arith.mulf", &operands[..2]))
            }
            ("arith.select", [true, false, false]) => {
                let nothing = || at.float(value.ty(), -0.0);
                let [then, otherwise] =
                    [inner(1)?, inner(2)?].map(|term| term.unwrap_or_else(nothing));
                Some(Some(at.select(operands[0], then, otherwise)))
            }
            _ => None,
        }
    }
}
