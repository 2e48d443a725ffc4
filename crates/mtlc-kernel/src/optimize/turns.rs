//! Counts the turns of a loop by running the part of it that constants decide.

use std::collections::HashMap;

use mtlc_ir::{Op, Value};

use crate::integers::Evaluator;

/// No loop with more turns is unrolled.
const MAX_TURNS: usize = 1024;
/// How many ops deep a value is traced.
const MAX_DEPTH: usize = 48;

/// The integers that are known.
pub(super) type Known = HashMap<Value, u64>;

/// For each turn of `op`, what is known at its start. The last turn of an `scf.while` is the one whose
/// condition is sure to fail; it may end earlier.
pub(super) fn turns(op: Op, outer: &Known, evaluator: Evaluator) -> Option<Vec<Known>> {
    let is_for = op.is("scf.for");
    let mut run = Run { evaluator, known: outer, traced: HashMap::new() };
    let mut values: Vec<Option<u64>> =
        op.operands().into_iter().map(|it| run.value(it, 0)).collect();
    let mut counter = [0, 1, 1];
    if is_for {
        let ty = op.operand(0).ty();
        let number = |bits: u64| match op.has_attr("unsignedCmp") {
            true => i128::from(bits),
            false => evaluator.signed(bits, ty).into(),
        };
        counter = [number(values[0]?), number(values[1]?), number(values[2]?)];
        values.drain(1..3);
    }
    let (arguments, last) = (op.body().arguments(), op.blocks().pop()?.terminator());
    let mut turns = Vec::new();
    while turns.len() <= MAX_TURNS {
        let [current, end, step] = &mut counter;
        if current >= end {
            return Some(turns);
        }
        let mut known = outer.clone();
        known.extend(arguments.iter().zip(values).flat_map(|(&value, bits)| Some((value, bits?))));
        let mut run = Run { evaluator, known: &known, traced: HashMap::new() };
        let ends = !is_for && run.value(op.body().terminator().operand(0), 0) == Some(0);
        values = last.operands().into_iter().map(|it| run.value(it, 0)).collect();
        if is_for {
            *current += *step;
            values.insert(0, Some(evaluator.cut(*current as u64, arguments[0].ty())));
        }
        turns.push(known);
        if ends {
            return Some(turns);
        }
    }
    None
}

struct Run<'a> {
    evaluator: Evaluator,
    known: &'a Known,
    traced: HashMap<Value, Option<u64>>,
}

impl Run<'_> {
    fn value(&mut self, value: Value, depth: usize) -> Option<u64> {
        self.evaluator.width(value.ty()).filter(|_| depth < MAX_DEPTH)?;
        if let Some(bits) = self.known.get(&value).copied().or(self.evaluator.constant(value)) {
            return Some(bits);
        }
        self.traced.get(&value).copied().unwrap_or_else(|| {
            let bits = self.trace(value, depth + 1);
            self.traced.insert(value, bits);
            bits
        })
    }

    fn trace(&mut self, value: Value, depth: usize) -> Option<u64> {
        let Some(op) = value.defining_op() else { return self.value(forwarded(value)?, depth) };
        if matches!(op.name(), "scf.if" | "scf.index_switch") {
            let region = self.evaluator.chosen_region(op, self.value(op.operand(0), depth)?);
            return self
                .value(op.region(region).entry()?.terminator().operand(value.number()), depth);
        }
        let operands = Some(op.operands()).filter(|_| op.dialect() == "arith")?.into_iter();
        let operands: Known = operands.flat_map(|it| Some((it, self.value(it, depth)?))).collect();
        self.evaluator.evaluate(op, |operand| operands.get(&operand).copied())
    }
}

/// What the condition of an `scf.while` passes as `argument`, if that is of its second region.
pub(super) fn forwarded(argument: Value) -> Option<Value> {
    let owner = argument.block().parent()?;
    let is_second = owner.is("scf.while") && argument.block() != owner.body();
    is_second.then(|| owner.body().terminator().operand(argument.number() + 1))
}
