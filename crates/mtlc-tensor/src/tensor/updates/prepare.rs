//! `mtlc-prepare-updates`.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Builder, Op, PassContext, Result, Value,
    conventions::{SCHEDULE, STORE},
    shaped::{Slice, is_tensor_reshape},
};

use super::{INSERT, blocks_with, in_block, readers};
use crate::analysis::{Form, Generic, limits::dynamic_sizes};
use crate::tensor::{
    build::{self, dims},
    checks::KEEP,
    resolve_sizes::size_of,
    tensor_hosts,
};

/// The most ops that are searched for readers of one tensor's old value.
const MOST_SEARCHED: usize = 64;

/// Gives each update a generic that copies its part, which fusion joins to the part's producer. The
/// update itself moves down to its first user, so that it ends no group early, and comes after as
/// many readers of the old value as it can.
pub fn prepare_updates(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        blocks_with(host, |op| op.is(INSERT)).into_iter().for_each(prepare_block);
    }
    Ok(())
}

/// Whether an update may move down past `op`. The memref of which a tensor is the contents may
/// change at any op with effects.
fn lets_pass(op: Op) -> bool {
    op != op.block().terminator() && (op.is_pure() || matches!(op.name(), "cf.assert" | KEEP))
}

/// Moves the ops that only rearrange an updated tensor down to their first users, so that the update
/// can follow them.
fn sink_rearrangements(block: Block) {
    let (ops, mut sinking) = (block.ops(), HashSet::new());
    for &op in &ops {
        let copies = |it: Generic| {
            it.form == Form::Map && it.input_count == 1 && it.yielded() == [op.body().argument(0)]
        };
        let source = op.operands().first().and_then(|source| source.defining_op());
        if source.is_some_and(|source| source.is(INSERT) || sinking.contains(&source))
            && (is_tensor_reshape(op) || op.is_pure() && Generic::of(op).is_some_and(copies))
        {
            sinking.insert(op);
        }
    }
    // Each op that stays has a position, which those that move before it share.
    let (mut positions, mut firsts, mut limit) = (HashMap::new(), ops.clone(), ops.len() - 1);
    for (mut position, &op) in ops.iter().enumerate().rev() {
        if sinking.contains(&op) {
            let users = op.result(0).each_use().filter_map(|(user, _)| in_block(user, block));
            position = users.map(|user| positions[&user]).fold(limit, usize::min);
            Builder::before(firsts[position]).insert(op);
            firsts[position] = op;
        } else if !lets_pass(op) {
            limit = position;
        }
        positions.insert(op, position);
    }
}

fn prepare_block(block: Block) {
    sink_rearrangements(block);
    // The updates that are on their way down, each with its number.
    let (mut moving, mut passed) = (HashMap::<Value, usize>::new(), HashSet::new());
    for (number, op) in block.ops().into_iter().enumerate() {
        let mut stopped: Vec<(Value, usize)> = match lets_pass(op) {
            _ if moving.is_empty() => Vec::new(),
            true => op.used_values().filter_map(|used| moving.remove_entry(&used)).collect(),
            false => std::mem::take(&mut moving).into_iter().collect(),
        };
        stopped.sort_by_key(|&(_, number)| number);
        for update in stopped.into_iter().flat_map(|(result, _)| result.defining_op()) {
            Builder::before(op).insert(update);
            finish_readers(update, &passed);
        }
        if op.is(INSERT) {
            moving.insert(with_copied_part(op), number);
        } else {
            passed.insert(op);
        }
    }
}

/// Replaces `update` by one whose part is a stored copy, of the rank of the whole.
fn with_copied_part(update: Op) -> Value {
    let (builder, source, slice) = (Builder::before(update), update.operand(0), Slice::of(update));
    let (kept, [offsets, _, strides]) =
        (slice.kept_axes(&source.ty().shape()), slice.values(builder));
    let (mut shape, mut sizes) =
        (vec![Some(1); offsets.len()], vec![builder.index(1); offsets.len()]);
    for (own, &axis) in kept.iter().enumerate() {
        (shape[axis], sizes[axis]) = (source.ty().shape()[own], size_of(builder, source, own));
    }
    let ty = source.ty().element().tensor(&shape);
    let part = build::map(builder, ty, &sizes, &[(source, dims(kept))], |_, elements| elements[0]);
    let copy = part.defining_op().expect("a map is a generic");
    copy.set_attr(STORE, builder.context().unit_attr());
    copy.inherit(SCHEDULE, update);
    let updated =
        build::insert_slice(builder, part, update.operand(1), [&offsets, &sizes, &strides]);
    update.replace(&[updated]);
    updated
}

/// Has small tensors that the ops `passed` take from the old value stored before `update`. Fusion
/// could otherwise put off their reads until after it, which would cost a copy of the whole.
fn finish_readers(update: Op, passed: &HashSet<Op>) {
    let (whole, block) = (update.operand(1), update.block());
    let is_small = |tensor: Value| match (tensor.ty().element_count(), whole.ty().element_count()) {
        (Some(own), Some(all)) => own < all,
        _ => dynamic_sizes(tensor) < dynamic_sizes(whole),
    };
    let (mut pending, mut seen) = (readers(whole, block), HashSet::new());
    while let Some(op) = pending.pop().filter(|_| seen.len() < MOST_SEARCHED) {
        let is_fused = op.is("linalg.generic") || is_tensor_reshape(op);
        if !is_fused || !passed.contains(&op) || !seen.insert(op) {
            continue;
        }
        for result in op.results() {
            let users = result.each_use().filter_map(|(user, _)| in_block(user, block));
            let (earlier, later): (Vec<Op>, Vec<Op>) =
                users.partition(|user| passed.contains(user));
            let is_copy = |user: &Op| user.has_attr(STORE);
            if is_small(result) && !later.iter().all(is_copy) {
                update.context().load_dialect("bufferization");
                Builder::before(update).op(KEEP).operands(&[result]).build();
            } else {
                pending.extend(earlier);
            }
        }
    }
}
