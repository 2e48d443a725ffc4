//! Passes that turn the tensor ops of host functions into calls of dispatches.
//!
//! A dispatch is a kernel that is still a function on tensors. Its last arguments give only the
//! shapes of its results.

mod build;
mod form_dispatches;
mod fuse;
mod generalize;
mod resolve_sizes;
mod split_reductions;

pub use form_dispatches::form_dispatches;
pub use generalize::generalize;
use mtlc_ir::Op;
pub use resolve_sizes::resolve_sizes;
pub use split_reductions::split_reductions;

/// On a `linalg.generic`: its consumers compute its elements, and it is never stored.
const INLINE: &str = "mtlc.inline";
/// On a `linalg.generic`: it is the first of the two stages of a reduction.
pub const PARTIAL: &str = "mtlc.partial";
/// On a dispatch with reductions: for each result, 1 if it has an element for each term of the
/// reductions, and 0 if it has one for each of their results.
pub const PER_TERM: &str = "mtlc.per_term";

/// The host functions that have tensors.
fn tensor_hosts(module: Op) -> Vec<Op> {
    let has_tensors = |host: &Op| {
        let ops = host.descendants();
        let mut values =
            host.body().arguments().into_iter().chain(ops.iter().flat_map(|op| op.results()));
        values.any(|value| value.ty().is_tensor() || value.ty().is_unranked())
            || ops.iter().any(|op| op.dialect() == "linalg")
    };
    crate::conventions::hosts(module).into_iter().filter(has_tensors).collect()
}

/// The blocks of a host function, its own first, without those inside a `linalg.generic`.
fn host_blocks(host: Op) -> Vec<mtlc_ir::Block> {
    let mut blocks = host.blocks();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        blocks.extend(
            block.ops().into_iter().filter(|op| op.dialect() == "scf").flat_map(Op::blocks),
        );
        next += 1;
    }
    blocks
}
