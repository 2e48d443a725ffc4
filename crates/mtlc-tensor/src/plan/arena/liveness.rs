//! When each temporary of a plan is needed.
//!
//! A temporary is the memory of one `allocate` step. It is live while a variable that may refer to
//! it may still be used.

use std::collections::HashSet;

use mtlc_format::plan::{Buffer, Function, Output, Step};
use mtlc_kernel::frames::Spans;

use crate::plan::liveness::Liveness;

/// The most temporaries that are followed into one variable. In a chain of branches, each result
/// may be any of those before it.
const MOST_TARGETS: usize = 32;

/// For each temporary, the points across which it is live: the steps for which `is_point` holds,
/// numbered in order. A temporary has none if it may become a result, or was not followed.
pub(super) fn lives(function: &Function, is_point: fn(&Step) -> bool) -> Vec<Option<Spans>> {
    let (mut temporaries, mut aliases) = (Vec::new(), Vec::new());
    super::walk(&function.steps, false, &mut |step, _| match *step {
        Step::Allocate { buffer, .. } => temporaries.push(buffer),
        Step::Alias { buffer, source } | Step::Borrow { buffer, source } => {
            aliases.push((source, buffer))
        }
        _ => {}
    });
    let results: HashSet<Buffer> = function.outputs().filter_map(Output::buffer).collect();
    let ended = Liveness::of(function, is_point).spans;

    let mut lives = vec![Some(Spans::default()); temporaries.len()];
    let targets = targets(&temporaries, &aliases);
    for (variable, targets) in (0..).map(Buffer).zip(&targets) {
        if targets.len() > MOST_TARGETS || results.contains(&variable) {
            targets.iter().for_each(|&number| lives[number] = None);
        }
    }
    for (variable, spans) in ended {
        for &number in targets.get(variable.0 as usize).into_iter().flatten() {
            if let Some(life) = &mut lives[number] {
                spans.iter().for_each(|span| life.insert(span));
            }
        }
    }
    lives
}

/// The temporaries that each variable may refer to at any time, by its number. Only the first few go
/// on from it. `aliases` are pairs of a source and a copy.
fn targets(temporaries: &[Buffer], aliases: &[(Buffer, Buffer)]) -> Vec<Vec<usize>> {
    let variables = aliases.iter().flat_map(|(source, copy)| [source, copy]).chain(temporaries);
    let count = variables.map(|variable| variable.0 as usize + 1).max().unwrap_or(0);
    let (mut copies, mut targets) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    aliases.iter().for_each(|&(source, copy)| copies[source.0 as usize].push(copy.0 as usize));
    for (number, first) in temporaries.iter().enumerate() {
        let mut pending = vec![first.0 as usize];
        while let Some(variable) = pending.pop() {
            if targets[variable].last() != Some(&number) {
                targets[variable].push(number);
                if targets[variable].len() <= MOST_TARGETS {
                    pending.extend(&copies[variable]);
                }
            }
        }
    }
    targets
}
