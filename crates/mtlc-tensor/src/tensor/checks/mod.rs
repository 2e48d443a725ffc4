//! The checks that the source's own code needs: its assertions, the bounds of its lookups, and the
//! width of its `index` values. What mtlc writes for slices, pads and the like needs none of them,
//! because the host checks their sizes.

mod assertions;
mod deferred;
mod index_tensors;
mod lookups;
mod maps;

use std::collections::HashSet;

use mtlc_ir::{Builder, Compare, Op, Result, Value};
use mtlc_kernel::ranges::{Range, Ranges, widen_indices};

use super::build;
use crate::analysis::Generic;

/// An op on the host that needs a tensor only so that all checks behind it run.
pub const KEEP: &str = "bufferization.dealloc_tensor";

/// Adds the checks to `host`. The bodies of `written` are code from the source.
pub fn add_checks(host: Op, mut written: Vec<Op>) -> Result {
    written.iter().copied().for_each(assertions::lift_invariant);
    written.extend(deferred::move_to_device(host));
    written.iter().flat_map(|&op| Generic::of(op)).for_each(|generic| maps::check(&generic));

    let has_index = |op: Op| op.result_types().iter().any(|ty| ty.element().is_index());
    let is_plain = |op: Op| !has_index(op) && !matches!(op.name(), "cf.assert" | "scf.for");
    let uses_index = |op: Op| op.operands().iter().any(|value| value.ty().is_index());
    written.retain(|op| !op.descendants().into_iter().all(|op| is_plain(op) && !uses_index(op)));
    let mut seen: HashSet<Op> = written.iter().copied().collect();
    let mut converting = index_tensors::widen_if_needed(host)?;
    converting.retain(|op| seen.insert(*op));
    if written.is_empty() && converting.is_empty() {
        return Ok(());
    }

    host.context().load_dialect("cf");
    let ranges = Ranges::of(host);
    for generic in written.iter().flat_map(|&op| Generic::of(op)) {
        lookups::check(&generic, &ranges);
        assertions::make_checks(&generic, &ranges);
    }
    let ranges = Ranges::of(host);
    written.into_iter().chain(converting).for_each(|op| widen_indices(op, &ranges));
    Ok(())
}

/// The size of each loop of `generic`, computed on the host.
fn loop_sizes(generic: &Generic) -> Vec<Value> {
    (0..generic.loop_count).map(|dim| build::loop_size(generic, dim)).collect()
}

/// Has the host assert `condition`, unless `generic` has no iterations.
fn assert_if_it_runs(generic: &Generic, builder: Builder, condition: Value, message: &str) {
    let zero = builder.index(0);
    let sizes = loop_sizes(generic).into_iter().filter(|size| size.constant_int() < Some(1));
    let is_empty = sizes.map(|size| builder.compare(Compare::Eq, size, zero));
    let holds = is_empty.fold(condition, |a, b| builder.apply("arith.ori", &[a, b]));
    builder.assert(holds, message);
}

/// The indices that are sure to lie inside an axis of this size.
fn valid_indices(size: Option<i64>) -> Range {
    Range::new(0, i128::from(size.unwrap_or(0)) - 1)
}
