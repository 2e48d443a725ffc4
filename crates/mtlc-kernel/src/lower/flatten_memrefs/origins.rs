//! Finds the roots that each memref chosen by control flow may lie in.

use std::collections::{BTreeSet, HashMap, HashSet};

use mtlc_ir::{Op, Result, Value};

use super::{is_memref, roots, view::View};

/// Where a memref may come from.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub roots: Vec<usize>,
    /// Whether a `memref.view` is on the way.
    pub is_shifted: bool,
}

/// The origin of each memref that an scf op among `ops` gives, as a result or to its regions.
/// `views` holds the memrefs that are roots.
pub(super) fn trace(ops: &[Op], views: &HashMap<Value, View>) -> Result<HashMap<Value, Origin>> {
    let mut origins = HashMap::new();
    for &op in ops.iter().filter(|op| op.dialect() == "scf") {
        for value in op.given_values().into_iter().filter(|value| is_memref(value.ty())) {
            origins.insert(value, trace_value(op, value, views)?);
        }
    }
    Ok(origins)
}

fn trace_value(owner: Op, start: Value, views: &HashMap<Value, View>) -> Result<Origin> {
    let is_loop = matches!(owner.name(), "scf.for" | "scf.while");
    let (mut found, mut is_shifted) = (BTreeSet::new(), false);
    let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(value) = pending.pop() {
        let Some(root) = views.get(&value) else {
            is_shifted |= value.defined_by("memref.view").is_some();
            pending.extend(sources(value).into_iter().filter(|&source| seen.insert(source)));
            continue;
        };
        found.extend(&root.roots);
        let allocation = value.defining_op().filter(|&op| roots::is_allocation(op));
        if let Some(allocation) = allocation.filter(|&op| is_loop && owner.contains(op)) {
            return Err(allocation
                .unsupported(
                    "this allocation outlives its iteration, but all iterations share its memory",
                )
                .help("allocate before the loop"));
        }
    }
    Ok(Origin { roots: found.into_iter().collect(), is_shifted })
}

/// The memrefs that `value` may be, or be a view of.
fn sources(value: Value) -> Vec<Value> {
    let number = value.number();
    let passed = |op: Op, region: usize, position: usize| {
        op.region(region).entry().map(|block| block.terminator().operand(position))
    };
    let sources = match (value.defining_op(), value.block().parent()) {
        (Some(op), _) => match op.name() {
            "arith.select" => vec![Some(op.operand(1)), Some(op.operand(2))],
            "scf.if" | "scf.index_switch" => {
                (0..op.regions().len()).map(|region| passed(op, region, number)).collect()
            }
            "scf.for" => vec![Some(op.body().argument(number + 1))],
            "scf.while" => vec![passed(op, 0, number + 1)],
            "memref.distinct_objects" => vec![Some(op.operand(number))],
            _ => vec![op.operands().first().copied()],
        },
        (None, Some(op)) => match op.name() {
            "scf.for" => vec![Some(op.operand(number + 2)), passed(op, 0, number - 1)],
            "scf.while" if value.block() == op.body() => {
                vec![Some(op.operand(number)), passed(op, 1, number)]
            }
            "scf.while" => vec![passed(op, 0, number + 1)],
            _ => Vec::new(),
        },
        (None, None) => Vec::new(),
    };
    sources.into_iter().flatten().filter(|source| is_memref(source.ty())).collect()
}
