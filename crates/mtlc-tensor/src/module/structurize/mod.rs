//! `mtlc-structurize`: leaves `scf.if`, `scf.for`, `scf.while` and `scf.index_switch` as the only
//! control flow.

mod graph;
mod hints;
mod layout;
mod nest;
mod tidy;
mod untangle;

use mtlc_ir::{
    Attribute, Block, Builder, Op, PassContext, Region, Result, Value, conventions, shaped::Mixed,
    upstream,
};

use self::{graph::Graph, layout::Layout};
use crate::index_dialect;

/// Makes every function one block of structured ops, with arith in place of affine and index.
///
/// It leaves alone each `scf.forall` that works on tensors or is mapped to processors, since a
/// sequential loop would not mean the same.
pub fn structurize(module: Op, _: &mut PassContext<'_>) -> Result {
    conventions::functions(module).into_iter().try_for_each(structurize_function)
}

fn structurize_function(function: Op) -> Result {
    let mut ops = function.descendants();
    ops.iter()
        .filter(|op| matches!(op.dialect(), "scf" | "cf"))
        .copied()
        .for_each(hints::read_annotations);
    if ops.iter().any(|op| op.dialect() == "affine") {
        upstream::lower_affine(function)?;
        ops = function.descendants();
    }
    // Lifting a region replaces its branches.
    ops.retain(|op| !op.regions().is_empty());
    for op in ops.into_iter().rev().chain([function]) {
        for region in op.regions() {
            lift_branches(op, region)?;
        }
        match op.name() {
            "scf.execute_region" | "memref.alloca_scope" => {
                let results = move_body(op.body(), &[], Builder::before(op)).operands();
                op.replace(&results);
            }
            "scf.parallel" => expand_parallel(op),
            "scf.forall" if is_plain_forall(op) => expand_forall(op),
            _ => {}
        }
    }
    index_dialect::rewrite_as_arith(function)
}

fn lift_branches(owner: Op, region: Region) -> Result {
    if region.blocks().len() < 2 {
        return Ok(());
    }
    owner.context().load_dialect("ub");
    owner.context().load_dialect("scf");
    tidy::tidy(region);
    let mut ends: Vec<Op> = region.blocks().into_iter().map(Block::terminator).collect();
    ends.retain(|end| end.dialect() != "cf" && !end.is("ub.unreachable"));
    let (name, results) = match ends.first() {
        Some(end) => (end.name(), end.operands().into_iter().map(Value::ty).collect()),
        None if owner.is("func.func") => ("func.return", owner.signature().1),
        None => ("scf.yield", owner.result_types()),
    };
    if ends.iter().any(|end| !end.is(name) || !end.block().successors().is_empty()) {
        return Err(owner
            .unsupported(format!("the branches in this `{}` cannot be structured", owner.name()))
            .help("end every path with the same kind of terminator"));
    }
    let location = ends.first().map_or(owner.location(), |end| end.location());
    let layout = Layout::of(Graph::of(region)).or_else(|| {
        untangle::untangle(region);
        Layout::of(Graph::of(region))
    });
    let layout = layout.ok_or_else(|| owner.internal("a cycle still has several entries"))?;
    let returned = nest::nest(&layout, &results);
    Builder::at_end(layout.graph.blocks[0], location).op(name).operands(&returned).build();
    region.erase_unreachable_blocks();
    Ok(())
}

/// Moves all ops of `block` but its terminator, which it gives, to `builder`.
fn move_body(block: Block, arguments: &[Value], builder: Builder) -> Op {
    for (old, &new) in block.arguments().into_iter().zip(arguments) {
        old.replace_with(new);
    }
    let terminator = block.terminator();
    for op in block.ops().into_iter().filter(|&op| op != terminator) {
        builder.insert(op);
    }
    terminator
}

fn expand_parallel(op: Op) {
    let segments = op.operand_segments();
    let bounds: Vec<[Value; 3]> =
        (0..segments[0].len()).map(|axis| [0, 1, 2].map(|part| segments[part][axis])).collect();
    let body = |builder: Builder, counters: &[Value], carried: &[Value]| {
        let reduce = move_body(op.body(), counters, builder);
        let parts = reduce.blocks().into_iter().zip(carried).zip(reduce.operands());
        parts
            .map(|((block, &total), part)| move_body(block, &[total, part], builder).operand(0))
            .collect()
    };
    op.replace(&loop_nest(Builder::before(op), &bounds, &[], &segments[3], &body));
}

fn is_plain_forall(op: Op) -> bool {
    let mapping = op.attr("mapping").and_then(Attribute::as_array).unwrap_or_default();
    op.results().is_empty() && mapping.is_empty()
}

fn expand_forall(op: Op) {
    let builder = Builder::before(op);
    let segments = op.operand_segments();
    let [lower, upper, step] =
        [(0, "staticLowerBound"), (1, "staticUpperBound"), (2, "staticStep")]
            .map(|(segment, name)| builder.indices(&Mixed::list(op, name, &segments[segment])));
    let bounds: Vec<[Value; 3]> =
        (0..lower.len()).map(|axis| [lower[axis], upper[axis], step[axis]]).collect();
    loop_nest(builder, &bounds, &[], &[], &|builder, counters, _| {
        move_body(op.body(), counters, builder);
        Vec::new()
    });
    op.erase();
}

fn loop_nest(
    builder: Builder,
    bounds: &[[Value; 3]],
    counters: &[Value],
    carried: &[Value],
    body: &impl Fn(Builder, &[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let Some((&outer, inner)) = bounds.split_first() else {
        return body(builder, counters, carried);
    };
    let nest = builder.for_loop(outer, carried, |builder, counter, carried| {
        loop_nest(builder, inner, &[counters, &[counter]].concat(), carried, body)
    });
    nest.results()
}
