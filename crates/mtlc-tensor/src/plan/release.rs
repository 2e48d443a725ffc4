//! Ends each variable's reference to memory right after its last use. That frees the memory, or lets
//! an update through the one variable that is left be made in place.

use std::{collections::HashMap, ptr};

use mtlc_format::plan::{Buffer, Function, Step};

use super::liveness::Liveness;

/// Adds the `Release` steps to `function`, which has none.
pub(super) fn after_last_uses(function: &mut Function) {
    let mut last_uses = Liveness::of(function, |_| false).last_uses;
    add_releases(&mut function.steps, &mut last_uses);
    // What the last step leaves ends with the run.
    while function.steps.pop_if(|step| matches!(step, Step::Release { .. })).is_some() {}
}

fn add_releases(steps: &mut Vec<Step>, last_uses: &mut HashMap<*const Step, Vec<Buffer>>) {
    let ended = Vec::from_iter(steps.iter().map(|step| last_uses.remove(&ptr::from_ref(step))));
    for (mut step, ended) in std::mem::take(steps).into_iter().zip(ended) {
        let ended = ended.unwrap_or_default();
        match &mut step {
            Step::If { then: first, otherwise: second, .. }
            | Step::While { before: first, body: second, .. } => {
                add_releases(first, last_uses);
                add_releases(second, last_uses);
            }
            // No variant updates anything, so each need release only what is its own.
            Step::Choose { variants, otherwise } => {
                for list in variants.iter_mut().map(|it| &mut it.steps).chain([otherwise]) {
                    add_releases(list, last_uses);
                    list.retain(
                        |it| !matches!(it, Step::Release { buffer } if ended.contains(buffer)),
                    );
                }
            }
            _ => {}
        }
        steps.push(step);
        steps.extend(ended.into_iter().map(|buffer| Step::Release { buffer }));
    }
}
