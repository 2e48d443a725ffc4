//! Finds the clauses of `for (...; i < n; i++)` in a loop, from which later compilers count its turns.

use std::collections::HashSet;

use mtlc_ir::{Compare, Op, Value};

use super::tree::{Aliases, Formula, Loop, Node, Source, Target};

/// The most ops in one clause.
const MAX_OPS: usize = 16;

/// The ops by which a counter moves on.
const STEPS: [&str; 8] = ["addi", "subi", "muli", "divsi", "divui", "shli", "shrsi", "shrui"];

pub(super) fn find(whole: &mut Loop, aliases: &Aliases) {
    if take_test(whole, aliases).is_some() {
        take_step(whole, aliases);
    }
}

/// Makes a `break` that nothing but arithmetic comes before the test.
fn take_test(whole: &mut Loop, aliases: &Aliases) -> Option<()> {
    let nodes = &whole.body.nodes;
    let only_computes = |node: &Node| matches!(node, Node::Op(op) if is_formula(*op));
    let place = nodes.iter().position(|node| !only_computes(node))?;
    let Node::Choice(choice) = &nodes[place] else { return None };
    let leaves = choice.arms.iter().position(|arm| arm.end.target == Target::Break)?;
    if choice.op.is("scf.index_switch") || !choice.arms[leaves].nodes.iter().all(only_computes) {
        return None;
    }
    let test = formula(whole.op, aliases.resolve(choice.op.operand(0)).value()?, aliases)?;
    // A result can be the variable of a carried value, or be set before the loop.
    let mut at_end = choice.arms[leaves].end.copies.clone();
    at_end.retain(|&(result, _)| {
        result.is_used() && aliases.resolve(result) == Source::Value(result)
    });
    let mut shared = HashSet::new();
    for value in at_end.iter().flat_map(|(_, source)| source.value()) {
        let is_own = is_carried(whole.op, value) && shared.insert(value);
        (is_own || is_invariant(whole.op, value)).then_some(())?;
    }
    whole.body.nodes.remove(place);
    (whole.test, whole.at_end) = (Some((test, leaves == 1)), at_end);
    Some(())
}

/// If the test compares one counter, and all turns move it alike, makes that the step.
fn take_step(whole: &mut Loop, aliases: &Aliases) -> Option<()> {
    let op = whole.op;
    let (test, _) = whole.test.as_ref()?;
    Compare::of(test.value.defining_op()?)?;
    let only_counter = |formula: &Formula| {
        let mut carried = formula.inputs.iter().copied().filter(|&input| is_carried(op, input));
        carried.next().filter(|_| carried.next().is_none())
    };
    let counter = only_counter(test)?;
    let mut next = Vec::new();
    whole.body.each_jump(&mut |jump| {
        next.extend(jump.copies.iter().filter(|copy| copy.0 == counter).map(|copy| copy.1));
    });
    let first = next.first().filter(|first| next.iter().all(|other| other == *first))?;
    let step =
        formula(op, first.value()?, aliases).filter(|it| only_counter(it) == Some(counter))?;
    let last = step.ops.iter().rfind(|op| !op.is("arith.trunci"))?;
    STEPS.contains(&last.name().strip_prefix("arith.")?).then_some(())?;
    whole.body.each_jump(&mut |jump| jump.copies.retain(|copy| copy.0 != counter));
    whole.step = Some((counter, step));
    Some(())
}

/// `value` in terms of what a loop carries and what it does not change.
fn formula(owner: Op, value: Value, aliases: &Aliases) -> Option<Formula> {
    fn add(
        formula: &mut Formula,
        owner: Op,
        value: Value,
        aliases: &Aliases,
        depth: usize,
    ) -> Option<()> {
        if is_carried(owner, value) || is_invariant(owner, value) {
            if !formula.inputs.contains(&value) {
                formula.inputs.push(value);
            }
            return Some(());
        }
        let op = value.defining_op().filter(|&op| is_formula(op))?;
        if !formula.ops.contains(&op) {
            (formula.ops.len() + depth < MAX_OPS).then_some(())?;
            aliases
                .inputs(op)
                .try_for_each(|input| add(formula, owner, input, aliases, depth + 1))?;
            formula.ops.push(op);
        }
        Some(())
    }
    let mut formula = Formula { ops: Vec::new(), inputs: Vec::new(), value };
    add(&mut formula, owner, value, aliases, 0).map(|()| formula)
}

/// Whether `op` is arithmetic, or asks where the thread is.
fn is_formula(op: Op) -> bool {
    matches!(op.dialect(), "arith" | "math")
        || op.dialect() == "gpu" && op.operands().is_empty() && op.results().len() == 1
}

fn is_carried(owner: Op, value: Value) -> bool {
    value.defining_op().is_none() && value.block() == owner.body()
}

fn is_invariant(owner: Op, value: Value) -> bool {
    value.constant().is_some() || !value.is_defined_inside(owner)
}
