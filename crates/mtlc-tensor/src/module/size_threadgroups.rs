//! `mtlc-size-threadgroups`.

use std::collections::HashMap;

use mtlc_ir::{
    Attribute, Op, PassContext, Result,
    conventions::{
        FINISHED, KERNEL, SCHEDULE, THREADGROUP_SIZE, export_name, functions, kernels,
        set_threadgroup_size,
    },
    symbols::Symbols,
};

use super::launch::Launch;

/// A threadgroup size, and who asks for it.
struct Claim {
    size: Vec<i64>,
    op: Op,
    source: &'static str,
}

/// Gives each kernel of the source its threadgroup size. The kernel's attribute, its launches and
/// `--threadgroup-size KERNEL=...` must agree; the flag without a name serves kernels that have none
/// of these.
pub fn size_threadgroups(module: Op, context: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    let mut launches: HashMap<Op, Vec<Claim>> = HashMap::new();
    // Not only hosts: a function that gets no plan still says how its kernels are launched.
    let mut launching = functions(module);
    launching.retain(|function| {
        !function.has_attr(KERNEL)
            && !function.has_attr(FINISHED)
            && function.descendants().into_iter().any(|op| op.is("gpu.launch"))
    });
    // A launch's size may be arithmetic on constants.
    launching.iter().copied().for_each(mtlc_ir::upstream::simplify);
    for op in launching.into_iter().flat_map(Op::descendants) {
        if let Some(launch) = Launch::of(op)
            && let Some(kernel) = symbols.referenced_by(launch.call)
            && let Some(size) =
                launch.threadgroup_size.iter().map(|size| size.constant_int()).collect()
        {
            launches.entry(kernel).or_default().push(Claim { size, op, source: "a launch" });
        }
    }
    for kernel in kernels(module).into_iter().filter(|kernel| !kernel.has_attr(SCHEDULE)) {
        let name = export_name(kernel);
        let claim =
            |source, size: Option<Vec<i64>>| size.map(|size| Claim { size, op: kernel, source });
        let flag = |size: Option<[u32; 3]>| {
            claim("--threadgroup-size", size.map(|size| size.map(i64::from).into()))
        };
        let mut claims =
            claim("its attribute", kernel.attr(THREADGROUP_SIZE).and_then(Attribute::as_ints))
                .into_iter()
                .chain(launches.remove(&kernel).unwrap_or_default())
                .chain(flag(context.options.threadgroup_size_of(name)));
        let Some(first) =
            claims.next().or_else(|| flag(context.options.default_threadgroup_size)).or_else(
                || claim("default", (!tells_threads_apart(kernel, &symbols)).then(|| vec![1; 3])),
            )
        else {
            return Err(kernel.invalid(format!("kernel `{name}` has no threadgroup size")).help(format!(
                "give it `known_block_size = array<i32: X, Y, Z>`, or pass --threadgroup-size {name}=X,Y,Z"
            )));
        };
        if let Some(other) = claims.find(|other| other.size != first.size) {
            let message = format!(
                "kernel `{name}` gets the threadgroup size {} from {}, but {} from {}",
                spell(&other.size),
                other.source,
                spell(&first.size),
                first.source,
            );
            return Err(other.op.invalid(message).help("MTL1 stores one size for each kernel"));
        }
        set_threadgroup_size(kernel, check(&first, context.options.target.max_threads())?);
    }
    Ok(())
}

/// Whether the kernel could do anything useful with more than one thread in a group.
fn tells_threads_apart(kernel: Op, symbols: &Symbols) -> bool {
    let mut ops = symbols.reachable_from(kernel).into_iter().flat_map(Op::descendants);
    ops.any(|op| {
        op.dialect() == "gpu" && !matches!(op.name(), "gpu.block_id" | "gpu.grid_dim")
            || op.name().contains("atomic")
    })
}

fn check(claim: &Claim, limit: u32) -> Result<[u32; 3]> {
    let size = spell(&claim.size);
    let [x @ (1..), y @ (1..), z @ (1..)] = claim.size[..] else {
        return Err(claim
            .op
            .invalid(format!("a threadgroup size is three positive numbers, unlike {size}")));
    };
    let threads = x.saturating_mul(y).saturating_mul(z);
    if threads > limit.into() {
        return Err(claim
            .op
            .over_limit(format!(
                "a threadgroup of {size} has {threads} threads, and Metal's limit is {limit}"
            ))
            .help("use more threadgroups of fewer threads"));
    }
    Ok([x, y, z].map(|size| size as u32))
}

fn spell(size: &[i64]) -> String {
    size.iter().map(i64::to_string).collect::<Vec<_>>().join("x")
}
