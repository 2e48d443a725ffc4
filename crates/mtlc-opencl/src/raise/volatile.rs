//! Metal's atomics have 32 bits, so a wider or misaligned `volatile` scalar is moved in parts.

use std::collections::{BTreeSet, HashMap, HashSet};

use mtlc_ir::Result;

use super::{
    flat::{Action, Body, Id, Step},
    llvm::Space,
    pointers::Origins,
    refusals,
};

/// The most bytes that one atomic access moves.
pub const MAX_UNIT: u64 = 4;

/// Refuses a decision by such a scalar in memory that the kernel writes. That is how one work-item
/// waits for another, and it could go on with half of the new value.
pub fn check(body: &Body, origins: &Origins) -> Result {
    let objects = |step: &Step| origins.get(body, step.operands[0]).objects;
    let is_split = |step: &&Step| {
        matches!(step.action, Action::Load(how)
            if how.is_volatile && body.ty(step.results[0]).size() > how.alignment.min(MAX_UNIT))
    };
    let loads: Vec<&Step> = body.steps().filter(is_split).collect();
    if loads.is_empty() {
        return Ok(());
    }
    let writes = body.steps().filter(|step| step.is_access() && step.has_effect());
    let mut written: BTreeSet<usize> = writes.flat_map(objects).collect();
    written.retain(|&object| body.objects[object].space != Space::Private);
    let deciding = deciding_values(body);
    let torn = loads.into_iter().find(|load| {
        load.results.iter().any(|it| deciding.contains(it)) && !objects(load).is_disjoint(&written)
    });
    torn.map_or(Ok(()), |load| Err(refusals::split_volatile(load.location)))
}

/// The values from which a branch or a comparison is computed.
fn deciding_values(body: &Body) -> HashSet<Id> {
    let (mut inputs, mut pending) = (HashMap::<Id, Vec<Id>>::new(), Vec::new());
    for block in &body.blocks {
        for phi in &block.phis {
            inputs.insert(phi.result, phi.incoming.iter().map(|&(_, value)| value).collect());
        }
        for step in &block.steps {
            inputs.extend(step.results.iter().map(|&result| (result, step.operands.clone())));
            if matches!(step.action, Action::Compare(_) | Action::CompareFloats(_)) {
                pending.extend(&step.operands);
            }
        }
        pending.extend(block.exit.selector);
    }
    let mut deciding = HashSet::new();
    while let Some(value) = pending.pop() {
        deciding.insert(value);
        pending.extend(inputs.remove(&value).unwrap_or_default());
    }
    deciding
}
