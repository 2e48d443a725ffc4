//! The insertions and concatenations that write into the memory of their operand.
//!
//! Each stays a `tensor.insert_slice`, for [`updates`](crate::tensor::updates). One that appends goes
//! into a `tensor.concat` of the old tensor and a `tensor.empty`, which only makes room.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Builder, Op, Value, shaped::is_tensor_reshape};

use super::tensor::{checked_insertion, checked_starts, concat};
use crate::tensor::{before_reshapes, build};

/// Fusion stores a longer chain of insertions whole, again and again.
const LONGEST_FUSED_CHAIN: usize = 5;
/// Up to this many elements, that costs less than a dispatch for each insertion.
const SMALL_TENSOR: i64 = 1 << 16;

/// Those of `ops` that are better made in place: the tensor that they change is in memory anyway,
/// and their result must be. Any other is computed by its consumers, or with its producer. Each of
/// `ops` comes after those that it uses.
pub fn choose(ops: &[Op]) -> HashSet<Op> {
    let updates = Vec::from_iter(ops.iter().filter_map(|&op| Some((op, changed_by(op)?))));
    let mut needed = HashSet::new();
    for &(op, _) in updates.iter().rev() {
        if must_be_stored(op.result(0), &needed) {
            needed.insert(op);
        }
    }
    let (mut chosen, mut chains) = (HashSet::new(), HashMap::new());
    for (op, whole) in updates {
        let producer = before_reshapes(whole).defining_op();
        let chain = producer.and_then(|op| chains.get(&op)).map_or(1, |length| length + 1);
        chains.insert(op, chain);
        let is_in_memory = producer.is_none_or(|op| {
            takes_memory(op) || op.is("bufferization.to_tensor") || chosen.contains(&op)
        });
        let is_large = whole.ty().element_count().is_none_or(|count| count > SMALL_TENSOR);
        if (is_in_memory && needed.contains(&op)) || (chain > LONGEST_FUSED_CHAIN && is_large) {
            chosen.insert(op);
        }
    }
    chosen
}

/// The operand whose memory could hold the result of `op`.
fn changed_by(op: Op) -> Option<Value> {
    match op.name() {
        "tensor.insert_slice" | "tensor.insert" => Some(op.operand(1)),
        "tensor.concat" if op.operands().len() > 1 => {
            let (shape, axis) = (op.operand(0).ty().shape(), op.int("dim")? as usize);
            let appends = shape[..axis].iter().all(|&size| size == Some(1));
            (appends && shape[axis].is_none()).then(|| op.operand(0))
        }
        _ => None,
    }
}

/// Whether the tensors that `op` carries or changes are stored, before it and after it.
fn takes_memory(op: Op) -> bool {
    op.dialect() == "scf" || matches!(op.name(), "tensor.scatter" | "tm_tensor.scatter")
}

/// Whether something that fuses with nothing takes `tensor`, or one of the updates `needed` changes it.
fn must_be_stored(tensor: Value, needed: &HashSet<Op>) -> bool {
    tensor.each_use().any(|(user, _)| match user.name() {
        _ if is_tensor_reshape(user) => must_be_stored(user.result(0), needed),
        "func.return" | "bufferization.materialize_in_destination" => true,
        _ => takes_memory(user) || (needed.contains(&user) && changed_by(user) == Some(tensor)),
    })
}

/// The value that replaces the result of `op`, which was chosen, unless it stays.
pub fn rewrite(builder: Builder, op: Op) -> Option<Vec<Value>> {
    let (operands, ty) = (op.operands(), op.result(0).ty());
    let ones = vec![builder.index(1); ty.rank()];
    let updated = match op.name() {
        "tensor.insert_slice" => {
            checked_insertion(builder, op);
            return None;
        }
        "tensor.insert" => {
            let (whole, at) = (operands[1], &operands[2..]);
            build::assert_inside(builder, whole, at);
            let part = build::fill(builder, operands[0], &ones);
            build::insert_slice(builder, part, whole, [at, &ones, &ones])
        }
        _ => append(builder, op, &ones),
    };
    Some(vec![builder.cast("tensor.cast", updated, ty)])
}

fn append(builder: Builder, op: Op, ones: &[Value]) -> Value {
    let (operands, axis) = (op.operands(), op.int("dim").unwrap_or(0) as usize);
    let (old, parts) = (operands[0], &operands[1..]);
    let mut shape = parts[0].ty().shape();
    shape[axis] = parts.iter().map(|part| part.ty().shape()[axis]).sum();
    let ty = old.ty().element().tensor(&shape);
    let new = if let [part] = *parts { part } else { concat(builder, ty, axis, parts) };
    let (mut offsets, sizes) = (vec![builder.index(0); ones.len()], builder.sizes(new));
    offsets[axis] = checked_starts(builder, axis, &[old, new])[1];
    let room = build::joined(builder, old.ty(), axis, &[old, build::empty(builder, ty, &sizes)]);
    build::insert_slice(builder, new, room, [&offsets, &sizes, ones])
}
