//! What a launch plan does to its arguments.

use std::collections::{HashMap, HashSet};

use crate::{
    executable::Executable,
    manifest::Kernel,
    plan::{Buffer, Function, Parameter, Step},
};

/// For each parameter of `function`, whether some step may write its memory.
pub fn written_parameters(function: &Function, executable: &Executable) -> Vec<bool> {
    let pipelines = executable.pipelines.iter();
    let immutable: HashMap<_, _> =
        pipelines.map(|pipeline| (&pipeline.name, &pipeline.immutable_bindings)).collect();
    let mut sources: HashMap<Buffer, Vec<Buffer>> = HashMap::new();
    let (mut pending, mut updated) = (Vec::new(), Vec::new());
    for step in function.all_steps() {
        match step {
            Step::Alias { buffer, source } => sources.entry(*buffer).or_default().push(*source),
            Step::Update { buffer, .. } => updated.push(buffer),
            Step::Fill { buffer, .. }
            | Step::Write { buffer, .. }
            | Step::Copy { target: buffer, .. } => pending.push(*buffer),
            Step::Multiply(product) => pending.push(product.result),
            Step::Dispatch { kernel, bindings, .. } => {
                let flags = immutable.get(kernel).into_iter().copied().flatten();
                let written = bindings.iter().zip(flags).filter(|(_, immutable)| !**immutable);
                pending.extend(written.map(|(buffer, _)| buffer));
            }
            _ => {}
        }
    }
    // An update overwrites a memref only if it has borrowed it, and a copy to it then follows.
    updated.into_iter().for_each(|buffer| _ = sources.remove(buffer));
    let mut written = HashSet::new();
    while let Some(buffer) = pending.pop() {
        written.insert(buffer);
        pending.extend(sources.remove(&buffer).unwrap_or_default());
    }
    let is_written = |parameter: &Parameter| matches!(parameter, Parameter::Array { buffer, mutable: true, .. } if written.contains(buffer));
    function.parameters.iter().map(is_written).collect()
}

/// Whether `function` reads and writes memory in the order of its source, so that it is right even
/// if two of its memrefs are one. linalg ops on memrefs are fused as if no two were: they become
/// generated kernels, whose results are copied back later.
pub fn keeps_order(function: &Function, kernels: &[Kernel]) -> bool {
    let generated = kernels.iter().filter(|kernel| kernel.schedule.is_some());
    let generated: HashSet<_> = generated.map(|kernel| &kernel.name).collect();
    function.all_steps().all(|step| match step {
        Step::Dispatch { kernel, .. } => !generated.contains(kernel),
        Step::Copy { .. } | Step::Multiply(_) => false,
        _ => true,
    })
}
