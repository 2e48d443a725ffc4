//! Assertions in the body of a generic. A kernel cannot stop, so a reduction runs first and finds
//! one that fails, and the launch plan stops there.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Builder, Compare, Op, Value};

use super::tensor::all;
use crate::{
    PassContext,
    analysis::Generic,
    tensor::build::{self, Mapped, dims},
};

/// Has the host check the assertions in `op` before `op` runs, and erases them. One that cannot be
/// checked beforehand gets a warning.
pub fn lift(op: Op, context: &mut PassContext<'_>) {
    let mut assertions = op.descendants();
    assertions.retain(|op| op.is("cf.assert"));
    let Some(generic) = Generic::of(op).filter(|_| !assertions.is_empty()) else { return };
    for assertion in assertions.extract_if(.., |assertion| !is_known_early(&generic, *assertion)) {
        let warning = "Metal cannot stop a kernel, so this assertion is not checked";
        let help =
            "one can be checked unless it is in an `scf.while` or depends on a result so far";
        context.warnings.push(assertion.warning(warning).help(help));
        assertion.erase();
    }
    if assertions.is_empty() {
        return;
    }

    let builder = Builder::before(op);
    let loop_size = |dim| {
        let axis = generic.axes_of_loop(dim).next();
        axis.map_or_else(|| builder.index(1), |(tensor, axis)| build::size(builder, tensor, axis))
    };
    let sizes: Vec<Value> = (0..generic.loop_count).map(loop_size).collect();
    let runs = sizes.iter().map(|&size| builder.compare(Compare::Ne, size, builder.index(0)));
    let never_runs = builder.compare(Compare::Eq, all(builder, runs), builder.int(boolean(op), 0));
    let deciding: Vec<Value> = assertions.iter().flat_map(|&a| deciding_values(op, a)).collect();
    let sources = generic.dependencies(&deciding);

    let is_arithmetic = |op: Op| matches!(op.dialect(), "arith" | "math");
    let is_invariant = sources.iter().all(|source| source.defining_op().is_some_and(is_arithmetic))
        && assertions.iter().all(|assertion| assertion.block() == op.body());
    let conditions: Vec<Value> = if is_invariant {
        let mut mapping = HashMap::new();
        for needed in op.body().ops() {
            if needed.results().iter().any(|result| sources.contains(result)) {
                builder.copy_mapped(needed, &mut mapping);
            }
        }
        assertions.iter().map(|assertion| mapped(&mapping, assertion.operand(0))).collect()
    } else {
        let failed = find_failure(&generic, &assertions, &deciding, sizes);
        let differs = |code| builder.compare(Compare::Ne, failed, builder.int(failed.ty(), code));
        (1..=assertions.len() as i64).map(differs).collect()
    };
    for (assertion, holds) in assertions.into_iter().zip(conditions) {
        assertion.set_operand(0, builder.apply("arith.ori", &[holds, never_runs]));
        builder.insert(assertion);
    }
    op.erase_dead_ops();
}

fn boolean(op: Op) -> mtlc_ir::Type {
    op.context().integer(1)
}

fn mapped(mapping: &HashMap<Value, Value>, value: Value) -> Value {
    mapping.get(&value).copied().unwrap_or(value)
}

/// The values that decide whether `assertion` is reached and whether it holds.
fn deciding_values(generic: Op, assertion: Op) -> Vec<Value> {
    let around = assertion.ancestors().take_while(|&op| op != generic);
    let values = |op: Op| match op.name() {
        "scf.for" => [op.operands(), op.captured_values()].concat(),
        _ => op.operands(),
    };
    around.flat_map(values).collect()
}

fn is_known_early(generic: &Generic, assertion: Op) -> bool {
    let mut around = assertion.ancestors().skip(1).take_while(|&op| op != generic.op);
    let sources = generic.dependencies(&deciding_values(generic.op, assertion));
    around.all(|op| matches!(op.name(), "scf.if" | "scf.for"))
        && !generic.accumulators().iter().any(|accumulator| sources.contains(accumulator))
}

/// The number, counted from 1, of an assertion that fails in some iteration; otherwise 0.
fn find_failure(
    generic: &Generic,
    assertions: &[Op],
    deciding: &[Value],
    sizes: Vec<Value>,
) -> Value {
    let builder = Builder::before(generic.op);
    let word = builder.context().integer(32);
    let sources: HashSet<Value> = generic.dependencies(deciding).into_iter().collect();
    let arguments = generic.op.body().arguments();
    let read: Vec<usize> =
        (0..generic.input_count).filter(|&input| sources.contains(&arguments[input])).collect();

    // A loop on which nothing depends runs once. An operand without contents gives the sizes.
    let varies = |dim| deciding.iter().any(|&value| generic.varies_with(value, dim));
    let size = |(dim, size)| if varies(dim) { size } else { builder.index(1) };
    let sizes: Vec<Value> = sizes.into_iter().enumerate().map(size).collect();
    let space = build::empty(builder, build::tensor_type(word, &sizes), &sizes);
    let mut inputs: Vec<Mapped> =
        read.iter().map(|&input| (generic.operands[input], generic.maps[input].clone())).collect();
    inputs.push((space, dims(0..generic.loop_count)));

    let init = (build::fill(builder, builder.zero(word), &[]), Vec::new());
    let search =
        build::generic(builder, generic.loop_count, &inputs, &[init], |inner, elements| {
            let mut mapping: HashMap<Value, Value> =
                arguments.iter().map(|&argument| (argument, inner.zero(argument.ty()))).collect();
            mapping
                .extend(read.iter().map(|&input| arguments[input]).zip(elements.iter().copied()));
            let code = first_failure(inner, &generic.op.body().ops(), assertions, mapping);
            vec![inner.apply("arith.maxui", &[elements[inputs.len()], code])]
        });
    search.descendants().into_iter().filter(|op| op.is("cf.assert")).for_each(Op::erase);
    search.erase_dead_ops();
    build::extract(builder, search.result(0), &[])
}

/// Runs `ops` until an assertion fails, and gives its number. What follows it, such as the read
/// that it guards, does not run.
fn first_failure(
    builder: Builder,
    ops: &[Op],
    assertions: &[Op],
    mut mapping: HashMap<Value, Value>,
) -> Value {
    let word = builder.context().integer(32);
    let none = builder.zero(word);
    let asserts = |op: &Op| assertions.iter().any(|&assertion| op.contains(assertion));
    let Some(position) = ops.iter().position(asserts) else { return none };
    for &op in &ops[..position] {
        builder.copy_mapped(op, &mut mapping);
    }
    let (op, rest) = (ops[position], &ops[position + 1..]);
    let operands: Vec<Value> = op.operands().into_iter().map(|v| mapped(&mapping, v)).collect();
    let code = match assertions.iter().position(|&assertion| assertion == op) {
        Some(number) => builder.select(operands[0], none, builder.int(word, number as i64 + 1)),
        None if op.is("scf.if") => {
            let arm = |inner, holds: bool| {
                let ops = op.region(usize::from(!holds)).entry().map(|block| block.ops());
                vec![first_failure(inner, &ops.unwrap_or_default(), assertions, mapping.clone())]
            };
            builder.if_else(operands[0], &[word], arm).result(0)
        }
        None => loop_failure(builder, op, &operands, assertions, &mapping),
    };
    if !rest.iter().any(asserts) {
        return code;
    }
    let go_on = |inner: Builder, passed: bool| {
        if !passed {
            return vec![code];
        }
        let mut mapping = mapping.clone();
        inner.copy_mapped(op, &mut mapping);
        vec![first_failure(inner, rest, assertions, mapping)]
    };
    builder.if_else(builder.compare(Compare::Eq, code, none), &[word], go_on).result(0)
}

/// [`first_failure`] for an `scf.for`, whose iterations do nothing once one has failed.
fn loop_failure(
    builder: Builder,
    op: Op,
    operands: &[Value],
    assertions: &[Op],
    mapping: &HashMap<Value, Value>,
) -> Value {
    let none = builder.zero(builder.context().integer(32));
    let initial = [&[none], &operands[3..]].concat();
    let types: Vec<_> = initial.iter().map(|value| value.ty()).collect();
    let (ops, bounds) = (op.body().ops(), [operands[0], operands[1], operands[2]]);
    let search = builder.for_loop(bounds, &initial, |inner, counter, carried| {
        let mut mapping = mapping.clone();
        let arguments = [counter].into_iter().chain(carried[1..].iter().copied());
        mapping.extend(op.body().arguments().into_iter().zip(arguments));
        let check = |inner, passed: bool| match passed {
            true => vec![first_failure(inner, &ops, assertions, mapping.clone())],
            false => vec![carried[0]],
        };
        let passed = inner.compare(Compare::Eq, carried[0], none);
        let code = inner.if_else(passed, &types[..1], check).result(0);
        let advance = |inner: Builder, passed: bool| {
            if !passed {
                return carried[1..].to_vec();
            }
            let mut mapping = mapping.clone();
            for &op in &ops[..ops.len() - 1] {
                inner.copy_mapped(op, &mut mapping);
            }
            op.body().terminator().operands().into_iter().map(|v| mapped(&mapping, v)).collect()
        };
        let next = inner.if_else(inner.compare(Compare::Eq, code, none), &types[1..], advance);
        [vec![code], next.results()].concat()
    });
    op.attr("unsignedCmp").into_iter().for_each(|flag| search.set_attr("unsignedCmp", flag));
    search.result(0)
}
