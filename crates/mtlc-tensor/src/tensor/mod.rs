//! Passes that turn the tensor ops of host functions into calls of dispatches.
//!
//! A dispatch is a kernel that is still a function on tensors. Its last arguments give only the
//! shapes of its results.

pub mod build;
mod checks;
mod find_attention;
mod fit_operands;
mod form_dispatches;
mod fuse;
mod generalize;
mod hoist_weights;
mod host_elements;
mod legalize_elements;
mod lift_memrefs;
mod orderings;
mod peel_reductions;
mod ranks;
mod resolve_sizes;
mod size_arithmetic;
mod state;
mod tosa;
mod updates;

pub use find_attention::find_attention;
pub use fit_operands::fit_operands;
pub use form_dispatches::form_dispatches;
pub use generalize::generalize;
pub use hoist_weights::hoist_weights;
pub use legalize_elements::legalize_elements;
pub use lift_memrefs::lift_memrefs;
use std::iter::successors;

use mtlc_ir::{
    Block, Op, Value,
    conventions::{FINISHED, hosts},
    shaped::before_reshapes,
};
pub use peel_reductions::peel_reductions;
pub use resolve_sizes::resolve_sizes;
pub use state::keep_state;
pub use tosa::lower_tosa;
pub use updates::{place_updates, prepare_updates};

use crate::analysis::limits;

/// The host functions that have tensors, and have not been through these passes.
fn tensor_hosts(module: Op) -> Vec<Op> {
    let is_tensor = |value: Value| value.ty().is_tensor() || value.ty().is_unranked();
    let has_tensors = |host: &Op| {
        let makes_one = |op: Op| {
            matches!(op.dialect(), "linalg" | "tm_tensor")
                || op.results().into_iter().any(is_tensor)
        };
        host.body().arguments().into_iter().any(is_tensor)
            || host.descendants().into_iter().any(makes_one)
    };
    hosts(module).into_iter().filter(|host| !host.has_attr(FINISHED)).filter(has_tensors).collect()
}

/// The blocks of a host function, its own first, without those inside a `linalg.generic`. `visit`
/// sees their ops in the same walk, since a long function does not fit in the processor's caches.
fn walk_host(host: Op, mut visit: impl FnMut(Op)) -> Vec<Block> {
    let mut blocks = host.blocks();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        for op in successors(block.first_op(), |op| op.next()) {
            if op.dialect() == "scf" {
                blocks.extend(op.blocks());
            }
            visit(op);
        }
        next += 1;
    }
    blocks
}

fn host_blocks(host: Op) -> Vec<Block> {
    walk_host(host, |_| {})
}

/// The `wanted` ops of those blocks, each after those that it uses.
fn host_ops(host: Op, wanted: impl Fn(Op) -> bool) -> Vec<Op> {
    let mut ops = Vec::new();
    walk_host(host, |op| ops.extend(wanted(op).then_some(op)));
    ops
}

fn generics(host: Op) -> Vec<Op> {
    host_ops(host, |op| op.is("linalg.generic"))
}
