//! `mtlc-place-updates`.

use std::collections::HashMap;

use mtlc_ir::{
    Block, Builder, Op, PassContext, Result, Value, conventions::LENT, shaped::Slice,
    symbols::Symbols,
};

use super::{
    INSERT, blocks_with,
    kernels::{Kernels, Window},
    readers,
};
use crate::tensor::{lift_memrefs::WRITE_BACK, tensor_hosts};

/// Replaces each update by a dispatch whose destination is the old tensor. That is the dispatch that
/// computes the part, unless the old tensor is still needed then; else it is a copy of the part.
/// A dispatch whose result is to be copied over a memref writes it there, where it can.
pub fn place_updates(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut symbols = None;
    for host in tensor_hosts(module) {
        let blocks = blocks_with(host, |op| op.is(INSERT) || is_write_back(op));
        if blocks.is_empty() {
            continue;
        }
        let mut kernels = Kernels::new(host, symbols.get_or_insert_with(|| Symbols::of(module)));
        blocks.into_iter().for_each(|block| place_block(block, &mut kernels));
        host.erase_dead_ops();
        kernels.erase_unused();
    }
    Ok(())
}

/// The place of each op in a block.
type Positions = HashMap<Op, usize>;

fn place_block(block: Block, kernels: &mut Kernels<'_>) {
    let ops = block.ops();
    let mut positions: Positions = ops.iter().copied().zip(0..).collect();
    let (updates, others): (Vec<Op>, Vec<Op>) = ops.into_iter().partition(|op| op.is(INSERT));
    for update in updates {
        let (part, builder) = (update.operand(0), Builder::before(update));
        let window = Window::new(update.operand(1), &Slice::of(update));
        let here = positions[&update];
        let producer = part.defined_by("func.call").filter(|_| part.each_use().count() == 1);
        if let Some(call) = producer.filter(|call| call.results().len() == 1)
            && !is_ready(&window, positions[&call], here, call, &positions)
        {
            builder.insert(call);
            positions.insert(call, here);
        }
        let joined = producer
            .filter(|call| is_ready(&window, positions[call], here, *call, &positions))
            .and_then(|call| Some((positions[&call], kernels.write_into(part, &window)?)));
        let (position, updated) = joined.unwrap_or_else(|| {
            let copy = kernels.copy(builder, part);
            (here, kernels.write_into(copy, &window).expect("a copy has few operands"))
        });
        update.replace(&[updated]);
        positions.extend(updated.defining_op().map(|call| (call, position)));
    }

    // The tensor that each memref has lent, and the position of the last op with effects.
    let (mut lent, mut start) = (HashMap::new(), 0);
    for (op, next) in others.iter().copied().zip(others.iter().copied().skip(1)) {
        if op.is("bufferization.to_tensor") && op.has_attr(LENT) {
            lent.insert(op.operand(0), op.result(0));
        } else if is_write_back(op) {
            write_in_memref(op, lent.remove(&op.operand(1)), start, &positions, kernels);
        }
        let is_harmless = matches!(
            op.name(),
            "func.call" | "cf.assert" | "memref.alloc" | "bufferization.to_tensor"
        );
        if !(op.is_pure() || is_harmless || is_write_back(op) && is_write_back(next)) {
            start = positions[&op];
        }
    }
}

fn is_write_back(op: Op) -> bool {
    op.is(WRITE_BACK) && op.has_attr(LENT)
}

/// Has the dispatch whose result `write_back` copies write into the memref, if it comes after
/// position `start` and nothing needs the `old` contents after it.
fn write_in_memref(
    write_back: Op,
    old: Option<Value>,
    start: usize,
    positions: &Positions,
    kernels: &mut Kernels<'_>,
) {
    let (tensor, memref) = (write_back.operand(0), write_back.operand(1));
    let Some(call) = tensor.defined_by("func.call") else { return };
    let Some(&from) = positions.get(&call).filter(|&&from| from >= start) else { return };
    let is_later = |op: Op| positions.get(&op).is_some_and(|&at| at > from);
    // Equal tensors are one, so this may be needed again when the memref has changed.
    let outlasts =
        readers(tensor, call.block()).into_iter().any(|op| positions[&op] > positions[&write_back]);
    if outlasts
        || memref.defining_op().is_some_and(is_later)
        || tensor.ty().shape() != memref.ty().shape()
    {
        return;
    }
    let whole = old.unwrap_or_else(|| {
        let read = Builder::before(call).op("bufferization.to_tensor").operands(&[memref]);
        read.attr(LENT, call.context().unit_attr()).value(tensor.ty())
    });
    let window = Window::whole(whole);
    if is_ready(&window, from, positions[&write_back], call, positions) {
        kernels.write_into(tensor, &window);
    }
}

/// Whether `call`, at position `from`, could write into `window`: all that it takes exists, and no
/// other op reads the old tensor before the update at `to`.
fn is_ready(window: &Window, from: usize, to: usize, call: Op, positions: &Positions) -> bool {
    let position = |op: Op| positions.get(&op).copied().filter(|_| op.block() == call.block());
    let exists = |value: Value| value.defining_op().and_then(position).is_none_or(|at| at < from);
    let is_between = |op: Op| op != call && position(op).is_some_and(|at| (from..to).contains(&at));
    from == to
        || window.values().all(exists)
            && !readers(window.whole, call.block()).into_iter().any(is_between)
}
