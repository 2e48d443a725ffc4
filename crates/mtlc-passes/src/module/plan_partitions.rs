//! `mtlc-plan-partitions`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mtlc_format::target::Partitioning;
use mtlc_ir::{
    Attribute, Op, Result,
    native::{self, DesignPartitions, Partition},
};

use crate::{
    PassContext,
    conventions::{KERNEL, OWNER, SCHEDULE},
    symbols::Symbols,
};

/// The most work in one automatic partition, counted in hand-written kernels. Each partition costs
/// two runs of Apple's tools, and is compiled by one worker.
const CAPACITY: usize = 16;
/// The work of compiling a generated kernel.
const GENERATED_WEIGHT: usize = 4;
/// The id of the partition that holds all kernels, and the stem of those that it splits into.
const PRIMARY: &str = "primary";

/// Groups the kernels into partitions and records them as `native.design_partitions`. A helper
/// belongs to the first partition that needs it, unless it is pinned, and the others import it.
///
/// Names alone decide, so reordering the input changes nothing and editing a kernel moves no other.
pub fn plan_partitions(module: Op, context: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    let mut groups: BTreeMap<String, Vec<Op>> = BTreeMap::new();
    let mut free = Vec::new();
    for op in
        module.body().ops().into_iter().filter(|op| op.has_attr(KERNEL) || op.is("spirv.module"))
    {
        match (pin(op), context.options.partitioning) {
            (Some(id), _) => groups.entry(id.to_owned()).or_default().push(op),
            (None, Partitioning::Kernel) => {
                groups.entry(format!("kernel.{}", name(op))).or_default().push(op)
            }
            (None, Partitioning::Module) => groups.entry(PRIMARY.to_owned()).or_default().push(op),
            (None, _) => free.push((op, blake3::hash(name(op).as_bytes()))),
        }
    }
    split(free, String::new(), &mut groups);

    let needs: BTreeMap<&str, BTreeSet<&str>> = groups
        .iter()
        .map(|(id, kernels)| {
            (
                id.as_str(),
                kernels
                    .iter()
                    .flat_map(|&kernel| symbols.reachable_from(kernel))
                    .map(name)
                    .collect(),
            )
        })
        .collect();
    let mut homes: HashMap<&str, &str> = HashMap::new();
    for (id, kernels) in &groups {
        homes.extend(kernels.iter().map(|&kernel| (name(kernel), id.as_str())));
    }
    for (&id, needed) in &needs {
        for helper in needed.iter().filter_map(|name| symbols.get(name)) {
            homes.entry(name(helper)).or_insert_with(|| match pin(helper) {
                Some(pinned) if groups.contains_key(pinned) => pinned,
                Some(pinned) => {
                    context.warnings.push(helper.warning(format!(
                        "partition `{pinned}` has no kernel, so this helper goes to `{id}`"
                    )));
                    id
                }
                None => id,
            });
        }
    }

    let mut members: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    let mut exports: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for (&id, needed) in &needs {
        for &symbol in needed {
            members.entry(homes[symbol]).or_default().insert(symbol);
            if homes[symbol] != id {
                exports.entry(homes[symbol]).or_default().insert(symbol);
            }
        }
    }
    let list = |names: Option<&BTreeSet<&str>>| {
        names.into_iter().flatten().map(|&name| name.to_owned()).collect()
    };
    let partitions = groups.iter().map(|(id, kernels)| {
        let imports: BTreeSet<&str> =
            needs[id.as_str()].iter().copied().filter(|symbol| homes[symbol] != id).collect();
        Partition {
            id: id.clone(),
            owners: list(Some(&kernels.iter().map(|&kernel| owner(kernel)).collect())),
            members: list(members.get(id.as_str())),
            dependencies: list(Some(&imports.iter().map(|symbol| homes[symbol]).collect())),
            imports: list(Some(&imports)),
            exports: list(exports.get(id.as_str())),
        }
    });
    let design = DesignPartitions::of(module)
        .map_or_else(|| context.options.design.clone(), |earlier| earlier.design);
    DesignPartitions { design, partitions: partitions.collect() }.attach(module);
    Ok(())
}

/// Halves a group by the next bit of its names' hashes until it fits.
fn split(kernels: Vec<(Op, blake3::Hash)>, bits: String, groups: &mut BTreeMap<String, Vec<Op>>) {
    let weight =
        |(kernel, _): &(Op, _)| if kernel.has_attr(SCHEDULE) { GENERATED_WEIGHT } else { 1 };
    if kernels.iter().map(weight).sum::<usize>() > CAPACITY {
        let bit = bits.len();
        let (ones, zeros) = kernels
            .into_iter()
            .partition(|(_, hash)| hash.as_bytes()[bit / 8] >> (bit % 8) & 1 == 1);
        split(zeros, format!("{bits}0"), groups);
        split(ones, format!("{bits}1"), groups);
    } else if !kernels.is_empty() {
        let id = if bits.is_empty() { PRIMARY.to_owned() } else { format!("{PRIMARY}.{bits}") };
        groups.entry(id).or_default().extend(kernels.into_iter().map(|(kernel, _)| kernel));
    }
}

fn name(op: Op) -> &'static str {
    op.symbol_name().unwrap_or_default()
}

fn pin(op: Op) -> Option<&'static str> {
    op.attr(native::PARTITION).and_then(Attribute::as_str)
}

fn owner(kernel: Op) -> &'static str {
    kernel.attr(OWNER).or(kernel.attr(KERNEL)).and_then(Attribute::as_str).unwrap_or(name(kernel))
}
