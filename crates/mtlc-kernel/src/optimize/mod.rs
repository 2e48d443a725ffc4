//! Passes that make a hand-written kernel faster. Schedules write theirs in the form that these give.

mod addresses;
mod choose;
mod loads;
mod promote;
mod turns;
mod unroll;

pub use addresses::share_addresses;
pub use loads::delay_loads;
use mtlc_ir::{Op, PassContext, Result, conventions, upstream};

use crate::integers::Evaluator;

/// `mtlc-promote-arrays`: unrolls constant loops that ask for it or that index private arrays, turns
/// those arrays into values, and removes the branches that constants decide. Memrefs must be flat.
///
/// Other loops keep their hints, for the GPU's compiler.
pub fn promote_arrays(kernel: Op, _: &mut PassContext<'_>) -> Result {
    if kernel.has_attr(conventions::SCHEDULE) {
        return Ok(());
    }
    let index_width = if conventions::has_narrow_indices(kernel) { 32 } else { 64 };
    let evaluator = Evaluator { index_width };
    let mut has_changed = false;
    // An array may hold the indices into another.
    for _ in 0..3 {
        choose::mark_loops(kernel, evaluator);
        has_changed |= unroll::fold(kernel, evaluator);
        if !promote::promote(kernel) {
            break;
        }
        has_changed = true;
    }
    if has_changed {
        upstream::simplify(kernel);
    }
    Ok(())
}

fn is_loop(op: Op) -> bool {
    matches!(op.name(), "scf.for" | "scf.while")
}
