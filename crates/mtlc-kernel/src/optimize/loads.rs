//! `mtlc-delay-loads`: keeps a long block from holding more values than a thread has registers.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Block, Builder, Op, PassContext, Result, Value, conventions};

/// An M1's thread has 128 registers of 32 bits, and needs some for what lies outside the block.
const MAX_LIVE_SCALARS: i64 = 96;

/// Moves each load in such a block to its first use, but past no store or barrier. Kernels for other
/// GPUs load a whole tile into an array before they use any of it, and count on the compiler to mix
/// the two.
pub fn delay_loads(kernel: Op, _: &mut PassContext<'_>) -> Result {
    if !kernel.has_attr(conventions::SCHEDULE) {
        let blocks = [kernel].into_iter().chain(kernel.descendants()).flat_map(Op::blocks);
        blocks.filter(|&block| is_crowded(block)).for_each(delay);
    }
    Ok(())
}

/// Whether too many results of the block's ops are live at once, for the sake of its own ops.
fn is_crowded(block: Block) -> bool {
    let scalars =
        |value: Value| value.ty().element_count().filter(|_| value.ty().is_vector()).unwrap_or(1);
    let (mut live, mut count) = (HashSet::new(), 0);
    block.ops().into_iter().rev().any(|op| {
        count -= op.results().into_iter().filter(|it| live.remove(it)).map(scalars).sum::<i64>();
        let is_own = |it: &Value| {
            it.defining_op().is_some() && it.constant().is_none() && it.block() == block
        };
        let operands = op.operands().into_iter().filter(is_own);
        count += operands.filter(|&it| live.insert(it)).map(scalars).sum::<i64>();
        count > MAX_LIVE_SCALARS
    })
}

fn delay(block: Block) {
    // Those that have not been placed, and their order.
    let (mut waiting, mut order): (HashMap<Op, usize>, Vec<Op>) = Default::default();
    for op in block.ops() {
        let is_arithmetic =
            matches!(op.dialect(), "arith" | "math") || op.is("vector.from_elements");
        if matches!(op.name(), "memref.load" | "vector.load" | "vector.to_elements")
            || is_arithmetic && op.result(0).ty().is_index()
        {
            waiting.insert(op, order.len());
            order.push(op);
            continue;
        }
        let mut pending: Vec<Op> = match is_arithmetic {
            true => op.operands().into_iter().flat_map(Value::defining_op).collect(),
            false => std::mem::take(&mut order),
        };
        let mut due = Vec::new();
        while let Some(next) = pending.pop() {
            if let Some(place) = waiting.remove(&next) {
                due.push((place, next));
                pending.extend(next.operands().into_iter().flat_map(Value::defining_op));
            }
        }
        due.sort_unstable_by_key(|&(place, _)| place);
        due.into_iter().for_each(|(_, next)| Builder::before(op).insert(next));
    }
}
