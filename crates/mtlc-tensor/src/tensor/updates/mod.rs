//! Updates in place: the `tensor.insert_slice`s that `mtlc-generalize` has left.
//!
//! Each becomes a dispatch that writes only the inserted part, if possible the one that computes it.
//! Nothing here has to prove that the old tensor is dead: the launch plan copies it if it is not. The
//! two passes only arrange for it to be dead where they can.

mod kernels;
mod place;
mod prepare;

use mtlc_ir::{Block, Op, Value, shaped::is_tensor_reshape};
pub use place::place_updates;
pub use prepare::prepare_updates;

use super::host_ops;

const INSERT: &str = "tensor.insert_slice";

/// The blocks of `host` that have an op for which `wanted` holds.
fn blocks_with(host: Op, wanted: impl Fn(Op) -> bool) -> Vec<Block> {
    let mut blocks = Vec::from_iter(host_ops(host, wanted).into_iter().map(Op::block));
    blocks.dedup();
    blocks
}

/// Whether the result of `op` is the memory of its first operand.
fn is_view(op: Op) -> bool {
    is_tensor_reshape(op) || op.is("tensor.concat")
}

/// The ops of `block` that read the memory of `tensor`, themselves or inside them.
fn readers(mut tensor: Value, block: Block) -> Vec<Op> {
    while let Some(view) = tensor.defining_op().filter(|&op| is_view(op)) {
        tensor = view.operand(0);
    }
    let (mut pending, mut readers) = (vec![tensor], Vec::new());
    while let Some(tensor) = pending.pop() {
        for (user, _) in tensor.each_use() {
            if is_view(user) {
                pending.push(user.result(0));
            } else if !user.is("tensor.dim") {
                readers.extend(in_block(user, block));
            }
        }
    }
    readers
}

/// The op of `block` that is `op`, or holds it.
fn in_block(op: Op, block: Block) -> Option<Op> {
    op.ancestors().find(|op| op.parent().is_some() && op.block() == block)
}
