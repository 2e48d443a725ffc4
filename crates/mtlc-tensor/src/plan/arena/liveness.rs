//! When each temporary of a plan is needed.
//!
//! A temporary is the memory of one `allocate` step. It is live while a variable that may refer to
//! it may still be used.

use std::collections::{HashMap, HashSet};

use mtlc_format::plan::{Buffer, Function, Output, Step};
use mtlc_kernel::frames::Spans;

/// The most temporaries that are followed into one variable. In a chain of branches, each result
/// may be any of those before it.
const MOST_TARGETS: usize = 32;

/// For each temporary, the points across which it is live: the steps for which `is_point` holds,
/// numbered in order. A temporary has none if it may become a result, or was not followed.
pub(super) fn lives(function: &Function, is_point: fn(&Step) -> bool) -> Vec<Option<Spans>> {
    let (mut temporaries, mut points) = (Vec::new(), 0);
    let mut aliases = Vec::new();
    super::walk(&function.steps, false, &mut |step, _| {
        points += u64::from(is_point(step));
        match *step {
            Step::Allocate { buffer, .. } => temporaries.push(buffer),
            Step::Alias { buffer, source } => aliases.push((source, buffer)),
            _ => {}
        }
    });
    let variable = |output: &Output| match *output {
        Output::Array { buffer, .. } => Some(buffer),
        Output::Scalar { .. } => None,
    };
    let results: HashSet<Buffer> = function.results.iter().filter_map(variable).collect();
    let (live, ended, journal) = Default::default();
    let mut walk = Walk { is_point, points, live, ended, journal };
    results.iter().for_each(|&result| walk.set(result, true));
    walk.steps(&function.steps, true);
    for variable in walk.live.keys().copied().collect::<Vec<_>>() {
        walk.set(variable, false);
    }

    let mut lives = vec![Some(Spans::default()); temporaries.len()];
    let targets = targets(&temporaries, &aliases);
    for (variable, targets) in (0..).map(Buffer).zip(&targets) {
        if targets.len() > MOST_TARGETS || results.contains(&variable) {
            targets.iter().for_each(|&number| lives[number] = None);
        }
    }
    for (variable, spans) in walk.ended {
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

/// Goes through a plan backwards.
struct Walk {
    is_point: fn(&Step) -> bool,
    /// How many points lie before this place.
    points: u64,
    /// The variables that are live here, each with the point before which that ends.
    live: HashMap<Buffer, u64>,
    /// The later points across which each variable is live.
    ended: HashMap<Buffer, Spans>,
    /// The variables that have changed between live and dead, in order.
    journal: Vec<Buffer>,
}

impl Walk {
    fn set(&mut self, variable: Buffer, is_live: bool) {
        if self.live.contains_key(&variable) != is_live {
            self.journal.push(variable);
            match self.live.remove(&variable) {
                Some(end) => self.ended.entry(variable).or_default().insert(self.points..end),
                None => _ = self.live.insert(variable, self.points),
            }
        }
    }

    /// Only the final visit of a step passes a point.
    fn steps(&mut self, steps: &[Step], is_final: bool) {
        for step in steps.iter().rev() {
            if let Step::Allocate { buffer, .. }
            | Step::Literal { buffer, .. }
            | Step::Weight { buffer, .. }
            | Step::Release { buffer }
            | Step::Alias { buffer, .. } = *step
            {
                self.set(buffer, false);
            }
            self.points -= u64::from(is_final && (self.is_point)(step));
            match step {
                // The source counts as used even if the alias is not. What a step uses then does
                // not depend on what follows it, so a loop needs no search for a fixed point.
                Step::Alias { source: buffer, .. }
                | Step::Fill { buffer, .. }
                | Step::Read { buffer, .. }
                | Step::Write { buffer, .. } => self.set(*buffer, true),
                Step::Multiply(product) => {
                    product.buffers().into_iter().for_each(|buffer| self.set(buffer, true));
                }
                Step::Copy { source, target, .. } => {
                    [source, target].into_iter().for_each(|&buffer| self.set(buffer, true));
                }
                Step::Dispatch { bindings, .. } => {
                    bindings.iter().for_each(|&buffer| self.set(buffer, true));
                }
                Step::If { .. } | Step::Choose { .. } => {
                    self.one_of(&Vec::from_iter(step.lists()), is_final);
                }
                Step::While { before, body, .. } => {
                    let go_round = |walk: &mut Self| {
                        if is_final {
                            // The whole loop follows its body.
                            walk.steps(std::slice::from_ref(step), false);
                        }
                        walk.steps(body, is_final);
                    };
                    self.either(go_round, |_| {});
                    self.steps(before, is_final);
                }
                Step::Let { .. }
                | Step::Assert { .. }
                | Step::Allocate { .. }
                | Step::Literal { .. }
                | Step::Weight { .. }
                | Step::Release { .. } => {}
            }
        }
    }

    fn one_of(&mut self, arms: &[&[Step]], is_final: bool) {
        match arms {
            [] => {}
            [only] => self.steps(only, is_final),
            [first, rest @ ..] => {
                self.either(|walk| walk.one_of(rest, is_final), |walk| walk.steps(first, is_final));
            }
        }
    }

    /// Leaves live what is so after either path. It looks only at the variables that they change.
    fn either(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let (first, second) = (self.changes(first), self.changes(second));
        for &variable in first.union(&second) {
            let is_killed = self.live.contains_key(&variable)
                && first.contains(&variable)
                && second.contains(&variable);
            self.set(variable, !is_killed);
        }
    }

    /// Follows `path` and undoes it. Gives the variables that it turned from live to dead, or back.
    fn changes(&mut self, path: impl FnOnce(&mut Self)) -> HashSet<Buffer> {
        let (start, mut changed) = (self.journal.len(), HashSet::new());
        path(self);
        for variable in self.journal.split_off(start) {
            if !changed.remove(&variable) {
                changed.insert(variable);
            }
        }
        changed.iter().for_each(|&variable| self.set(variable, !self.live.contains_key(&variable)));
        self.journal.truncate(start);
        changed
    }
}
