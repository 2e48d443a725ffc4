//! Ends each buffer's life as early as the plan's outermost steps allow.

use std::collections::HashSet;

use mtlc_format::plan::{Buffer, Output, Step};

/// `steps`, with a `Release` after the last one that mentions each buffer that is not a result.
pub(super) fn after_last_uses(steps: Vec<Step>, results: &[Output]) -> Vec<Step> {
    let result = |output: &Output| {
        if let Output::Array { buffer, .. } = output { Some(*buffer) } else { None }
    };
    let mut used_later: HashSet<Buffer> = results.iter().filter_map(result).collect();
    let mut reversed = Vec::new();
    for step in steps.into_iter().rev() {
        let mut mentioned = Vec::new();
        mentions(&step, &mut mentioned);
        mentioned.retain(|&buffer| used_later.insert(buffer));
        // What the last step leaves ends with the run.
        if !reversed.is_empty() && !matches!(step, Step::Release { .. }) {
            reversed.extend(mentioned.into_iter().rev().map(|buffer| Step::Release { buffer }));
        }
        reversed.push(step);
    }
    reversed.reverse();
    reversed
}

fn mentions(step: &Step, into: &mut Vec<Buffer>) {
    match step {
        Step::Let { .. } | Step::Assert { .. } => {}
        Step::Allocate { buffer, .. }
        | Step::Fill { buffer, .. }
        | Step::Literal { buffer, .. }
        | Step::Weight { buffer, .. }
        | Step::Release { buffer }
        | Step::Read { buffer, .. }
        | Step::Write { buffer, .. } => into.push(*buffer),
        Step::Alias { buffer: target, source } | Step::Copy { source, target, .. } => {
            into.extend([source, target])
        }
        Step::Multiply(product) => into.extend(product.buffers()),
        Step::Dispatch { bindings, .. } => into.extend(bindings),
        Step::If { .. } | Step::While { .. } | Step::Choose { .. } => {
            step.lists().flatten().for_each(|step| mentions(step, into));
        }
    }
}
