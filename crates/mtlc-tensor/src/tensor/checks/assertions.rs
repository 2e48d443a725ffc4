//! Assertions in the body of a generic.
//!
//! A thread cannot stop where one fails, since others may wait for it at a barrier. It goes on
//! with a flag that says so, which keeps it out of loops and from dividing by zero.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Block, Builder, Compare, Op, Value};
use mtlc_kernel::{
    faults::{Check, message_of},
    ranges::Ranges,
};

use super::{KEEP, assert_if_it_runs};
use crate::{analysis::Generic, tensor::build};

/// Moves to the host each assertion that every iteration makes on the same values.
pub fn lift_invariant(op: Op) {
    let mut assertions = op.body().ops();
    assertions.retain(|op| op.is("cf.assert"));
    let Some(generic) = Generic::of(op).filter(|_| !assertions.is_empty()) else { return };
    for assertion in assertions {
        let sources = generic.dependencies(&assertion.operands());
        let is_arithmetic = |op: Op| matches!(op.dialect(), "arith" | "math");
        if !sources.iter().all(|source| source.defining_op().is_some_and(is_arithmetic)) {
            continue;
        }
        let builder = Builder::before(op).located(assertion.location());
        let condition =
            build::copy_dependencies(builder, &generic, &assertion.operands(), &mut HashMap::new())
                [0];
        assert_if_it_runs(&generic, builder, condition, message_of(assertion));
        assertion.erase();
    }
    op.erase_dead_ops();
}

/// Replaces the assertions of `generic` by checks on which all its results depend, and has the host
/// ask for a result, so that every iteration runs.
pub fn make_checks(generic: &Generic, ranges: &Ranges) {
    let (op, body) = (generic.op, generic.op.body());
    let mut assertions = op.find_all("cf.assert");
    assertions.extract_if(.., |&mut op| ranges.always_holds(op, op.operand(0))).for_each(Op::erase);
    if assertions.is_empty() {
        return;
    }
    for assertion in &assertions {
        let around: Vec<Op> = assertion.ancestors().take_while(|&inner| inner != op).collect();
        around.into_iter().filter(|op| op.is("scf.for")).for_each(make_while);
    }
    let asserting: HashSet<Op> = assertions.into_iter().flat_map(Op::ancestors).collect();
    // A fold stays one: its terms depend on the checks, and are combined after them.
    let (folds, end) = (generic.any_folds(), body.terminator());
    let mut places: Vec<(Op, usize)> = (0..end.operands().len()).map(|at| (end, at)).collect();
    for (place, accumulator) in places.iter_mut().zip(generic.accumulators()) {
        if let (Some(_), &[(combiner, position)]) = (&folds, &accumulator.uses()[..]) {
            Builder::before(end).insert(combiner);
            *place = (combiner, 1 - position);
        }
    }
    let Some(passed) = thread(body, None, &asserting) else { return };
    for (user, position) in places {
        user.set_operand(
            position,
            Check::tie(Builder::before(user), passed, user.operand(position)),
        );
    }
    op.context().load_dialect("bufferization");
    let last = Builder::before(op.block().terminator()).located(op.location());
    last.op(KEEP).operands(&[op.result(0)]).build();
}

/// Rewrites `block`, given whether all assertions before it have `passed`, which is `None` if there
/// are none. Gives the same for its end. `asserting` are the ops that have assertions in them.
fn thread(block: Block, mut passed: Option<Value>, asserting: &HashSet<Op>) -> Option<Value> {
    for op in block.ops() {
        let builder = Builder::before(op);
        let flag = || passed.unwrap_or_else(|| builder.int(op.context().integer(1), 1));
        let replace_if_failed = |position: usize, other: Value| {
            op.set_operand(position, builder.select(flag(), op.operand(position), other));
        };
        match op.name() {
            "cf.assert" => {
                let (before, holds) = (flag(), op.operand(0));
                let has_failed = builder.compare(Compare::Eq, before, builder.zero(before.ty()));
                let is_quiet = builder.apply("arith.ori", &[holds, has_failed]);
                passed = Some(Check::build(builder, is_quiet, before, message_of(op)));
                op.erase();
                continue;
            }
            _ if passed.is_none() => {}
            "scf.for" => replace_if_failed(1, op.operand(0)),
            "scf.condition" => replace_if_failed(0, builder.zero(op.operand(0).ty())),
            "arith.divsi" | "arith.divui" | "arith.remsi" | "arith.remui" | "arith.ceildivsi"
            | "arith.ceildivui" | "arith.floordivsi"
                if op.operand(1).constant().is_none() =>
            {
                replace_if_failed(1, builder.int(op.operand(1).ty(), 1));
            }
            _ => {}
        }
        if asserting.contains(&op) {
            passed = Some(carry(op, flag(), asserting));
        } else {
            op.blocks().into_iter().for_each(|inner| _ = thread(inner, passed, asserting));
        }
    }
    passed
}

/// Rebuilds a branch or a loop with the flag as its last result, and gives that.
fn carry(op: Op, passed: Value, asserting: &HashSet<Op>) -> Value {
    let is_loop = op.is("scf.while");
    let operands: Vec<Value> = op.operands().into_iter().chain(is_loop.then_some(passed)).collect();
    let types = [op.result_types(), vec![passed.ty()]].concat();
    let builder = Builder::before(op);
    let new = builder.rebuild(op, &operands, &types);
    for (number, to) in new.regions().into_iter().enumerate() {
        let Some(block) = to.entry() else {
            builder.fill_region(new, number, &[], |_, _| vec![passed]);
            continue;
        };
        let at_start =
            if is_loop { block.add_argument(passed.ty(), op.location()) } else { passed };
        let at_end = thread(block, Some(at_start), asserting).unwrap_or(at_start);
        let end = block.terminator();
        end.set_operands(&[end.operands(), vec![at_end]].concat());
    }
    let mut results = new.results();
    let flag = results.pop().expect("the flag was added");
    op.replace(&results);
    flag
}

/// Rewrites an `scf.for` as a loop that can end early.
fn make_while(op: Op) {
    let (builder, operands) = (Builder::before(op), op.operands());
    let (upper, step) = (operands[1], operands[2]);
    let initial = [&operands[..1], &operands[3..]].concat();
    let types: Vec<_> = initial.iter().map(|value| value.ty()).collect();
    let new = builder.op("scf.while").operands(&initial).results(&types).regions(2).build();
    let before = new.region(0).add_block(&types, op.location());
    let (test, carried) = (Builder::at_end(before, op.location()), before.arguments());
    let less = if op.has_attr("unsignedCmp") { Compare::Ult } else { Compare::Slt };
    let goes_on = test.compare(less, carried[0], upper);
    test.op("scf.condition").operands(&[goes_on]).operands(&carried).build();

    let (counter, end) = (op.body().argument(0), op.body().terminator());
    let last = Builder::before(end);
    // The last step ends on the bound, so that the counter cannot wrap.
    let next = last.add(counter, last.apply("arith.minui", &[step, last.sub(upper, counter)]));
    end.set_operands(&[vec![next], end.operands()].concat());
    new.region(1).take_blocks(op.region(0));
    op.replace(&new.results()[1..]);
}
