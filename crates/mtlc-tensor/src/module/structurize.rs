//! `mtlc-structurize`: leaves `scf.if`, `scf.for`, `scf.while` and `scf.index_switch` as the only
//! control flow.

use mtlc_ir::{
    Attribute, Block, Builder, Compare, Op, PassContext, Region, Result, Value, conventions,
    shaped::Mixed, upstream,
};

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
    if ops.iter().any(|op| op.dialect() == "affine") {
        upstream::lower_affine(function)?;
        ops = function.descendants();
    }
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
    region.erase_unreachable_blocks();
    for terminator in region.blocks().into_iter().map(Block::terminator) {
        match terminator.name() {
            "cf.switch" => number_cases(terminator),
            "ub.unreachable" if owner.is("func.func") => return_poison(terminator, owner),
            _ => {}
        }
    }
    upstream::lift_control_flow(region)?;
    if region.blocks().len() > 1 {
        return Err(owner
            .unsupported(format!("the branches in this `{}` cannot be structured", owner.name()))
            .help("end every path with the same kind of terminator"));
    }
    Ok(())
}

/// Upstream turns the flag of a switch into an `index`, which has 32 bits in a kernel. A switch
/// that would not survive this gets the position of the matching case as its flag.
fn number_cases(switch: Op) {
    let flag = switch.operand(0);
    let Some(cases) = switch.attr("case_values").and_then(Attribute::as_dense) else { return };
    let is_small = |case: &Attribute| case.as_bits().is_some_and(|bits| bits <= i32::MAX as u64);
    if flag.ty().integer_width() <= Some(32) && cases.iter().all(is_small) {
        return;
    }
    let builder = Builder::before(switch);
    let word = builder.context().integer(32);
    let numbers: Vec<Attribute> = (0..cases.len()).map(|n| word.int_attr(n as i64)).collect();
    let mut position = builder.int(word, cases.len() as i64);
    for (&case, &number) in cases.iter().zip(&numbers) {
        let matches = builder.compare(Compare::Eq, flag, builder.constant(case));
        position = builder.select(matches, builder.constant(number), position);
    }
    switch.set_operand(0, position);
    switch.set_attr("case_values", word.vector(&[cases.len() as i64]).dense_attr(&numbers));
}

fn return_poison(unreachable: Op, function: Op) {
    let builder = Builder::before(unreachable);
    let (_, results) = function.signature();
    let values: Vec<Value> =
        results.into_iter().map(|ty| builder.value("ub.poison", &[], ty)).collect();
    builder.op("func.return").operands(&values).build();
    unreachable.erase();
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
