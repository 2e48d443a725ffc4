//! Brings the branches of a region into the few forms that are nested well.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Attribute, Block, Builder, Compare, Op, Region, Value};

use super::{
    graph::{Graph, only_leaves},
    hints,
};

/// The most ops in the second half of an `&&` or `||`.
const MAX_CONDITION_OPS: usize = 32;
/// Each round joins one more level of `&&` inside `||`, or the reverse.
const CONDITION_ROUNDS: usize = 4;

/// Afterwards only `cf.br` passes values, each `cf.switch` has distinct targets and cases that fit
/// an `index`, and the branches of `&&` and `||` are one.
pub(super) fn tidy(region: Region) {
    region.erase_unreachable_blocks();
    for block in region.blocks() {
        split_edges(block);
    }
    join_straight_blocks(region);
    for _ in 0..CONDITION_ROUNDS {
        if !join_conditions(region) {
            break;
        }
    }
}

fn split_edges(block: Block) {
    let (end, targets) = (block.terminator(), block.successors());
    let at = Builder::before(end);
    let passed = match end.name() {
        "cf.cond_br" if end.operands().len() > 1 => end.operand_segments().split_off(1),
        "cf.switch" => {
            let segments = end.operand_segments();
            let mut rest = segments[2].iter().copied();
            let sizes = end.ints("case_operand_segments").into_iter();
            let cases = sizes.map(|size| rest.by_ref().take(size as usize).collect());
            [segments[1].clone()].into_iter().chain(cases).collect()
        }
        _ => return,
    };
    let mut edges = HashMap::new();
    let edge = |(target, values): (Block, Vec<Value>)| {
        *edges.entry((target, values)).or_insert_with_key(|(_, values)| {
            if values.is_empty() {
                return target;
            }
            let edge = block.region().add_block(&[], end.location());
            Builder::at_end(edge, end.location()).jump(target, values);
            hints::carry_over(end, edge.terminator());
            edge
        })
    };
    let targets: Vec<Block> = targets.into_iter().zip(passed).map(edge).collect();
    if end.is("cf.switch") {
        switch(at, end, &targets);
    } else {
        at.branch(end.operand(0), targets[0], targets[1]);
    }
    replace_terminator(end);
}

/// Erases `old`, before which its replacement stands.
fn replace_terminator(old: Op) {
    let block = old.block();
    if let [.., new, _] = block.ops()[..] {
        hints::carry_over(old, new);
    }
    old.erase();
}

/// An `index` has 32 bits in a kernel. Cases that would not survive this are numbered, and those
/// that share a target become the first of them.
fn switch(at: Builder, old: Op, targets: &[Block]) {
    let (flag, word) = (old.operand(0), at.context().integer(32));
    let values = old.attr("case_values").and_then(Attribute::as_dense).unwrap_or_default();
    let small = |case: &Attribute| case.as_bits().filter(|&bits| bits <= i32::MAX as u64);
    let keeps_values =
        flag.ty().integer_width() <= Some(32) && values.iter().all(|case| small(case).is_some());
    let mut selector =
        if keeps_values { at.resize(flag, word, false) } else { at.int(word, values.len() as i64) };
    let (mut cases, mut distinct) = (Vec::new(), vec![targets[0]]);
    let mut known = HashMap::new();
    for (value, &target) in values.iter().zip(&targets[1..]).filter(|it| *it.1 != targets[0]) {
        let own = small(value).filter(|_| keeps_values).unwrap_or(cases.len() as u64);
        let case = *known.entry(target).or_insert_with(|| {
            cases.push(own);
            distinct.push(target);
            own
        });
        if !keeps_values || case != own {
            let matches = at.compare(Compare::Eq, flag, at.constant(*value));
            selector = at.select(matches, at.int(word, case as i64), selector);
        }
    }
    if cases.is_empty() { at.jump(targets[0], &[]) } else { at.switch(selector, &cases, &distinct) }
}

/// Appends each block that has only a `cf.br` leading to it to the block of that.
fn join_straight_blocks(region: Region) {
    let (mut pending, mut seen) = (Vec::from_iter(region.entry()), HashSet::new());
    while let Some(block) = pending.pop() {
        while let [next] = block.successors()[..]
            && block.terminator().is("cf.br")
            && next.predecessor_count() == 1
        {
            let jump = block.terminator();
            next.arguments().into_iter().zip(jump.operands()).for_each(|(a, b)| a.replace_with(b));
            jump.erase();
            next.ops().into_iter().for_each(|op| block.insert(op, None));
        }
        pending.extend(block.successors().into_iter().filter(|&next| seen.insert(next)));
    }
    region.erase_unreachable_blocks();
}

/// Says whether it found any. The test at the top of a loop stays by itself.
fn join_conditions(region: Region) -> bool {
    let graph = Graph::of(region);
    let headers: HashSet<usize> = graph.back_edges().map(|(_, header)| header).collect();
    let mut has_joined = false;
    for (number, meeting) in graph.postdominators().into_iter().enumerate() {
        let (block, meeting) = (graph.blocks[number], meeting.map(|it| graph.blocks[it]));
        while !headers.contains(&number)
            && block.first_op().is_some()
            && [0, 1].into_iter().any(|side| join_condition(block, side, meeting))
        {
            has_joined = true;
        }
    }
    region.erase_unreachable_blocks();
    has_joined
}

/// Joins the branch that ends `first` with that of its successor on the other `side`, if one of that
/// one's ways is the same as the way on this side. All paths from `first` reach `meeting`.
fn join_condition(first: Block, side: usize, meeting: Option<Block>) -> bool {
    let end = first.terminator();
    let &[on_true, on_false] = &first.successors()[..] else { return false };
    let (shared, second) = if side == 0 { (on_true, on_false) } else { (on_false, on_true) };
    let last = second.terminator();
    if !end.is("cf.cond_br") || !last.is("cf.cond_br") || second.predecessor_count() > 1 {
        return false;
    }
    let ways = second.successors();
    let Some(same) = ways.iter().position(|&way| lead_alike(way, shared)) else { return false };
    let mut inside = second.ops();
    inside.pop();
    let all: Vec<Op> =
        inside.iter().flat_map(|op| op.descendants()).chain(inside.clone()).collect();
    let own: HashSet<Op> = all.iter().copied().chain([last]).collect();
    let is_private = |value: Value| value.each_use().all(|(user, _)| own.contains(&user));
    let only_reads = |op: &Op| {
        op.dialect() != "gpu" && op.is_pure() || matches!(op.name(), "memref.load" | "scf.if")
    };
    if all.len() > MAX_CONDITION_OPS
        || !all.iter().all(|op| only_reads(op) && op.results().into_iter().all(is_private))
    {
        return false;
    }
    let is_harmless = all.iter().all(|&op| mtlc_kernel::integers::can_run_anywhere(op));
    // One `if` inside another needs no flag.
    if !is_harmless && meeting == Some(destination(shared).0) {
        return false;
    }

    let (at, condition) = (Builder::before(end), end.operand(0));
    let second_half = |at: Builder| {
        inside.iter().for_each(|&op| at.insert(op));
        let holds = last.operand(0);
        if same == side { holds } else { at.apply("arith.xori", &[holds, at.int(holds.ty(), 1)]) }
    };
    let whole = if is_harmless {
        at.apply(["arith.ori", "arith.andi"][side], &[condition, second_half(at)])
    } else {
        at.either(condition, condition.ty(), |at, holds| match holds == (side == 0) {
            true => at.int(condition.ty(), holds.into()),
            false => second_half(at),
        })
    };
    let other = ways[1 - same];
    if side == 0 {
        at.branch(whole, shared, other)
    } else {
        at.branch(whole, other, shared)
    }
    hints::carry_over(last, end);
    replace_terminator(end);
    last.erase();
    true
}

/// Whether it makes no difference which of two blocks a branch goes to.
fn lead_alike(a: Block, b: Block) -> bool {
    let ((a, to_a), (b, to_b)) = (destination(a), destination(b));
    let is_same = |(a, b): (&Value, &Value)| {
        a == b || a.constant().is_some_and(|constant| b.constant() == Some(constant))
    };
    (a == b || only_leaves(a) && only_leaves(b)) && to_a.iter().zip(&to_b).all(is_same)
}

/// Where `block` leads and what it passes, if that is all it does; and else itself.
pub(super) fn destination(block: Block) -> (Block, Vec<Value>) {
    let end = block.terminator();
    let mut ops = std::iter::successors(block.first_op(), |op| op.next());
    if end.is("cf.br") && ops.all(|op| op == end || op.is("arith.constant")) {
        return (block.successors()[0], end.operands());
    }
    (block, Vec::new())
}
