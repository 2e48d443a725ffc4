//! `mtlc-plan-partitions`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mtlc_format::target::Partitioning;
use mtlc_ir::{
    Attribute, Op, Result,
    native::{self, DesignPartitions, Partition},
};

use crate::{
    PassContext,
    conventions::{KERNEL, OWNER, SAME_AS, SCHEDULE},
    symbols::Symbols,
};

/// The most work in one automatic partition, counted in hand-written kernels. Each partition costs
/// two runs of Apple's tools, and is compiled by one worker.
const CAPACITY: usize = 16;
/// The work of compiling a generated kernel.
const GENERATED_WEIGHT: usize = 4;
/// The id of the partition that holds all kernels, and the stem of those that it splits into.
const PRIMARY: &str = "primary";

/// The kernels of each partition, by its id.
type Groups = BTreeMap<String, Vec<Op>>;
type Names<'a> = BTreeSet<&'a str>;

/// Groups the kernels into partitions and records them as `native.design_partitions`. A helper
/// belongs to the first partition that needs it, unless it is pinned, and the others import it.
///
/// Names alone decide, so reordering the input changes nothing and editing a kernel moves no other.
/// The exception is a kernel that is the same as another, which goes where that one does.
pub fn plan_partitions(module: Op, context: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    let groups = group_kernels(module, &symbols, context.options.partitioning)?;
    let reach = |op: Op| {
        let reached = symbols.reachable_from(op);
        // A kernel that a kernel calls must stay in the partition, for the error about that call.
        reached[1..].iter().for_each(|callee| callee.remove_attr(SAME_AS));
        reached.into_iter().map(name)
    };
    let mut needs: BTreeMap<&str, Names<'_>> = groups
        .iter()
        .map(|(id, kernels)| (id.as_str(), kernels.iter().copied().flat_map(reach).collect()))
        .collect();

    let mut homes: HashMap<&str, &str> = HashMap::new();
    for (id, kernels) in &groups {
        homes.extend(kernels.iter().map(|&kernel| (name(kernel), id.as_str())));
    }
    let mut pinned_helpers = Vec::new();
    for (&id, needed) in &needs {
        for helper in needed.iter().filter_map(|name| symbols.get(name)) {
            if homes.contains_key(name(helper)) {
                continue;
            }
            let home = match pin(helper)? {
                Some(pinned) if groups.contains_key(pinned) => {
                    pinned_helpers.push((pinned, helper));
                    pinned
                }
                Some(pinned) => {
                    context.warnings.push(helper.warning(format!(
                        "partition `{pinned}` has no kernel, so this helper goes to `{id}`"
                    )));
                    id
                }
                None => id,
            };
            homes.insert(name(helper), home);
        }
    }
    // A partition needs what a pinned member calls, even if none of its kernels calls that member.
    for (id, helper) in pinned_helpers {
        needs.entry(id).or_default().extend(reach(helper));
    }

    let mut exports: HashMap<&str, Names<'_>> = HashMap::new();
    for (&id, needed) in &needs {
        for &symbol in needed.iter().filter(|&symbol| homes[symbol] != id) {
            exports.entry(homes[symbol]).or_default().insert(symbol);
        }
    }
    let list = |names: Names<'_>| names.into_iter().map(str::to_owned).collect();
    let partitions = groups.iter().map(|(id, kernels)| {
        let (members, imports): (Names<'_>, Names<'_>) =
            needs[id.as_str()].iter().partition(|&symbol| homes[symbol] == id);
        Partition {
            id: id.clone(),
            owners: list(kernels.iter().map(|&kernel| owner(kernel)).collect()),
            members: list(members),
            dependencies: list(imports.iter().map(|symbol| homes[symbol]).collect()),
            imports: list(imports),
            exports: list(exports.remove(id.as_str()).unwrap_or_default()),
        }
    });
    let design = DesignPartitions::of(module)
        .map_or_else(|| context.options.design.clone(), |earlier| earlier.design);
    DesignPartitions { design, partitions: partitions.collect() }.attach(module);
    Ok(())
}

fn group_kernels(module: Op, symbols: &Symbols, partitioning: Partitioning) -> Result<Groups> {
    let (mut groups, mut free) = (Groups::new(), Vec::new());
    let mut followers: HashMap<Op, Vec<Op>> = HashMap::new();
    for op in module.body().ops() {
        if !op.has_attr(KERNEL) && !op.is("spirv.module") {
            continue;
        }
        if let Some(original) = op.attr(SAME_AS).and_then(|symbol| symbols.get(symbol.as_str()?)) {
            followers.entry(original).or_default().push(op);
            continue;
        }
        let id = match (pin(op)?, partitioning) {
            (Some(id), _) => id.to_owned(),
            (None, Partitioning::Kernel) => format!("kernel.{}", name(op)),
            (None, Partitioning::Module) => PRIMARY.to_owned(),
            (None, _) => {
                free.push((op, blake3::hash(name(op).as_bytes())));
                continue;
            }
        };
        groups.entry(id).or_default().push(op);
    }
    split(free, String::new(), &mut groups);
    for kernels in groups.values_mut() {
        let same: Vec<Op> =
            kernels.iter().filter_map(|kernel| followers.remove(kernel)).flatten().collect();
        kernels.extend(same);
    }
    Ok(groups)
}

/// Halves a group by the next bit of its names' hashes until it fits.
fn split(kernels: Vec<(Op, blake3::Hash)>, bits: String, groups: &mut Groups) {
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

fn pin(op: Op) -> Result<Option<&'static str>> {
    let id = |pin: Attribute| {
        pin.as_str().filter(|id| !id.is_empty()).ok_or_else(|| {
            op.invalid(format!("`{}` must be a partition's id, unlike {pin}", native::PARTITION))
                .help("write a string that is not empty")
        })
    };
    op.attr(native::PARTITION).map(id).transpose()
}

fn owner(kernel: Op) -> &'static str {
    kernel.attr(OWNER).or(kernel.attr(KERNEL)).and_then(Attribute::as_str).unwrap_or(name(kernel))
}
