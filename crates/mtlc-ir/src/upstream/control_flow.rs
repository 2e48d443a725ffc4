//! From branches between blocks to scf ops.
//!
//! For each branch, upstream analyses all the blocks that follow it. So a large region goes there in
//! pieces, the innermost first: sets of blocks that are entered at one block and left for one other.

use std::collections::{HashMap, HashSet};

use mtlc_support::dominators;

use crate::{Block, Builder, Op, Region, Result, Type, Value, diagnostic::catch};

/// A region with more blocks is cut into pieces.
const MOST_BLOCKS: usize = 512;

/// Turns the branches between the blocks of `region`, all of them reachable, into scf ops.
pub fn lift_control_flow(region: Region) -> Result {
    let blocks = region.blocks();
    if blocks.len() > MOST_BLOCKS {
        lift_pieces(&blocks)?;
        join_straight_blocks(region);
    }
    lift(region)
}

fn lift(region: Region) -> Result {
    catch(|| call!(mtlcLiftControlFlow(region.0)).then_some(()))
}

fn lift_pieces(blocks: &[Block]) -> Result {
    // Node 0 follows every return, and block `n` is node `n + 1`.
    let nodes: HashMap<Block, usize> = blocks.iter().copied().zip(1..).collect();
    let targets = |block: &Block| match block.successors() {
        none if none.is_empty() => vec![0],
        targets => targets.iter().map(|target| nodes[target]).collect(),
    };
    let mut graph: Vec<Vec<usize>> =
        [Vec::new()].into_iter().chain(blocks.iter().map(targets)).collect();
    let postdominators = dominators::immediate(&dominators::reversed(&graph));
    graph[0].push(1);
    // For the first block of a loop whose test comes later, the block that follows the loop.
    let mut loops = HashMap::new();
    for &node in dominators::reverse_postorder(&graph)[1..].iter().rev() {
        let first = blocks[node - 1];
        let meeting = postdominators[node].filter(|&next| next > 0 && graph[node].len() > 1);
        for next in meeting.map(|next| blocks[next - 1]).into_iter().chain(loops.remove(&first)) {
            let (piece, entries) = between(first, next);
            match entries[..] {
                [] => lift_piece(&piece, next)?,
                [entry] if entry == first => lift_piece(&piece, next)?,
                [header] => _ = loops.insert(header, next),
                _ => {}
            }
        }
    }
    Ok(())
}

/// The blocks that `first` reaches before `next`, and those among them that other blocks lead to.
fn between(first: Block, next: Block) -> (Vec<Block>, Vec<Block>) {
    let (mut piece, mut arrivals, mut done) = (vec![first], HashMap::from([(first, 0)]), 0);
    while let Some(&block) = piece.get(done) {
        for target in block.successors().into_iter().filter(|&target| target != next) {
            *arrivals.entry(target).or_insert_with(|| {
                piece.push(target);
                0
            }) += 1;
        }
        done += 1;
    }
    let entries = piece.iter().copied().filter(|block| arrivals[block] < block.predecessor_count());
    let entries = entries.collect();
    (piece, entries)
}

/// Leaves only the first block of `piece`, which then does the work of all and goes to `next`.
fn lift_piece(piece: &[Block], next: Block) -> Result {
    let (first, location) = (piece[0], piece[0].terminator().location());
    let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect::<Vec<Type>>();
    let results = |block: &Block| block.ops().into_iter().flat_map(Op::results);
    let inside: HashSet<Block> = piece.iter().copied().collect();
    let is_outside = |(user, _): &(Op, usize)| {
        let mut around = user.ancestors().take_while(|&op| Some(op) != first.parent());
        !around.any(|op| inside.contains(&op.block()))
    };
    let defined =
        piece.iter().flat_map(|block| block.arguments().into_iter().chain(results(block)));
    let mut escaping: Vec<(Value, Vec<(Op, usize)>)> =
        defined.map(|value| (value, value.each_use().filter(is_outside).collect())).collect();
    escaping.retain(|(_, uses)| !uses.is_empty());
    let pass_on = |uses: &[(Op, usize)], value| {
        uses.iter().for_each(|&(user, position)| user.set_operand(position, value));
    };

    // The piece becomes a function that returns what later blocks use. Upstream must not see them.
    let (ops, outer) = (first.ops(), Builder::at_end(first, location));
    let stand_in = outer.value("ub.poison", &[], location.context().index());
    escaping.iter().for_each(|(_, uses)| pass_on(uses, stand_in));
    let passed = types(&next.arguments());
    let values: Vec<Value> = escaping.iter().map(|&(value, _)| value).collect();
    let function = outer.function("piece", &[], &[&passed[..], &types(&values)].concat());
    let region = function.region(0);
    let start = region.add_block(&types(&first.arguments()), location);
    ops.into_iter().for_each(|op| start.insert(op, None));
    piece[1..].iter().for_each(|&block| region.append(block));
    let end = region.add_block(&passed, location);
    Builder::at_end(end, location)
        .op("func.return")
        .operands(&[end.arguments(), values].concat())
        .build();
    for (old, new) in first.arguments().into_iter().zip(start.arguments()) {
        old.replace_with(new);
    }
    Builder::at_end(function.body(), location).jump(start, &first.arguments());
    for &block in piece[1..].iter().chain([&start]) {
        for (index, target) in block.successors().into_iter().enumerate() {
            if target == first || target == next {
                block.set_successor(index, if target == first { start } else { end });
            }
        }
    }
    join_straight_blocks(region);
    lift(region)?;

    let mut ops = function.body().ops();
    let returned = ops.pop().map(Op::operands).unwrap_or_default();
    ops.into_iter().for_each(|op| outer.insert(op));
    outer.jump(next, &returned[..passed.len()]);
    escaping.iter().zip(&returned[passed.len()..]).for_each(|((_, uses), &it)| pass_on(uses, it));
    function.erase();
    stand_in.defining_op().into_iter().for_each(Op::erase);
    Ok(())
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
            call!(mlirBlockDetach(next.0));
            call!(mlirBlockDestroy(next.0));
        }
        pending.extend(block.successors().into_iter().filter(|&next| seen.insert(next)));
    }
}
