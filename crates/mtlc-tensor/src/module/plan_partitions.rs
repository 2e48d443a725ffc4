//! `mtlc-plan-partitions`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mtlc_format::target::Partitioning;
use mtlc_interface::partition::{self, Member};
use mtlc_ir::{
    Attribute, Op, PassContext, Result,
    conventions::{KERNEL, OWNER, SAME_AS, SCHEDULE, uses_matrices},
    native::{self, DesignPartitions, Partition},
    symbols::Symbols,
};

/// The work of compiling a generated kernel, counted in hand-written ones.
const GENERATED_WEIGHT: usize = 4;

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
        reached.into_iter().map(Op::symbol)
    };
    let mut needs: BTreeMap<&str, Names<'_>> = groups
        .iter()
        .map(|(id, kernels)| (id.as_str(), kernels.iter().copied().flat_map(reach).collect()))
        .collect();

    let mut homes: HashMap<&str, &str> = HashMap::new();
    for (id, kernels) in &groups {
        homes.extend(kernels.iter().map(|&kernel| (kernel.symbol(), id.as_str())));
    }
    let mut pinned_helpers = Vec::new();
    for (&id, needed) in &needs {
        for helper in needed.iter().filter_map(|name| symbols.get(name)) {
            if homes.contains_key(helper.symbol()) {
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
            homes.insert(helper.symbol(), home);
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
            library_ordinal: 0,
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
    let mut members = Vec::new();
    let mut followers: HashMap<Op, Vec<Op>> = HashMap::new();
    for op in module.body().ops() {
        if !op.has_attr(KERNEL) && !op.is("spirv.module") {
            continue;
        }
        if let Some(original) = op.attr(SAME_AS).and_then(|symbol| symbols.get(symbol.as_str()?)) {
            followers.entry(original).or_default().push(op);
            continue;
        }
        let weight = if op.has_attr(SCHEDULE) { GENERATED_WEIGHT } else { 1 };
        members.push((op, Member { name: op.symbol(), weight, pin: pin(op)? }));
    }
    // A GPU without matrices could not compile a library that has one.
    let (with_matrices, members) = members.into_iter().partition(|(op, _)| uses_matrices(*op));
    let mut groups = partition::group(members, partitioning);
    for (mut id, kernels) in partition::group(with_matrices, partitioning) {
        if partitioning != Partitioning::Kernel {
            id.push_str(".matrices");
        }
        while groups.contains_key(&id) {
            id.push_str(".matrices");
        }
        groups.insert(id, kernels);
    }
    for kernels in groups.values_mut() {
        let same: Vec<Op> =
            kernels.iter().filter_map(|kernel| followers.remove(kernel)).flatten().collect();
        kernels.extend(same);
    }
    Ok(groups)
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
    let owner = kernel.attr(OWNER).or(kernel.attr(KERNEL));
    owner.and_then(Attribute::as_str).unwrap_or(kernel.symbol())
}
