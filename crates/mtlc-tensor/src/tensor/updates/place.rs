//! `mtlc-place-updates`.

use std::collections::HashMap;

use mtlc_ir::{Block, Builder, Op, PassContext, Result, Value, shaped::Slice, symbols::Symbols};

use super::{
    INSERT, blocks_with,
    kernels::{Kernels, Window},
    readers,
};
use crate::tensor::tensor_hosts;

/// Replaces each update by a dispatch whose destination is the old tensor. That is the dispatch that
/// computes the part, unless the old tensor is still needed then; else it is a copy of the part.
pub fn place_updates(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut symbols = None;
    for host in tensor_hosts(module) {
        let blocks = blocks_with(host, |op| op.is(INSERT));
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
    for update in Vec::from_iter(ops.into_iter().filter(|op| op.is(INSERT))) {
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
