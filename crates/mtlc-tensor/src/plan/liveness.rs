//! Where each variable of a plan that refers to memory may still be used.

use std::collections::{HashMap, HashSet};

use mtlc_format::plan::{Buffer, Function, Output, Step};
use mtlc_kernel::frames::Spans;

pub(super) struct Liveness {
    /// The points across which each variable is live.
    pub spans: HashMap<Buffer, Spans>,
    /// For each step, the variables that it mentions and that are dead after it.
    pub last_uses: HashMap<*const Step, Vec<Buffer>>,
}

impl Liveness {
    /// The points are the steps for which `is_point` holds, numbered in order.
    pub fn of(function: &Function, is_point: fn(&Step) -> bool) -> Self {
        let points = function.all_steps().filter(|step| is_point(step)).count() as u64;
        let (live, ended, journal, last_uses) = Default::default();
        let mut walk = Walk { is_point, points, live, ended, journal, last_uses };
        function.outputs().filter_map(Output::buffer).for_each(|result| walk.set(result, true));
        walk.steps(&function.steps, true);
        for variable in walk.live.keys().copied().collect::<Vec<_>>() {
            walk.set(variable, false);
        }
        Self { spans: walk.ended, last_uses: walk.last_uses }
    }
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
    last_uses: HashMap<*const Step, Vec<Buffer>>,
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
            let (start, mut unused) = (self.journal.len(), None);
            if let Step::Allocate { buffer, .. }
            | Step::Literal { buffer, .. }
            | Step::Weight { buffer, .. }
            | Step::Release { buffer }
            | Step::Borrow { buffer, .. }
            | Step::Alias { buffer, .. } = *step
            {
                unused = Some(buffer).filter(|buffer| !self.live.contains_key(buffer));
                self.set(buffer, false);
            }
            self.points -= u64::from(is_final && (self.is_point)(step));
            match step {
                // The source counts as used even if the alias is not. What a step uses then does
                // not depend on what follows it, so a loop needs no search for a fixed point.
                Step::Alias { source: buffer, .. }
                | Step::Borrow { source: buffer, .. }
                | Step::Update { buffer, .. }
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
            if is_final {
                let changed = changed(&self.journal[start..]).into_iter();
                let last =
                    changed.filter(|variable| self.live.contains_key(variable)).chain(unused);
                self.last_uses.insert(step, last.collect());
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
        let in_both: HashSet<&Buffer> = HashSet::from_iter(&first);
        let in_both: HashSet<&Buffer> = second.iter().filter(|it| in_both.contains(it)).collect();
        let killed: HashSet<_> =
            in_both.into_iter().filter(|it| self.live.contains_key(it)).collect();
        first
            .iter()
            .chain(&second)
            .for_each(|variable| self.set(*variable, !killed.contains(variable)));
    }

    /// Follows `path` and undoes it. Gives the variables that it turned from live to dead, or back.
    fn changes(&mut self, path: impl FnOnce(&mut Self)) -> Vec<Buffer> {
        let start = self.journal.len();
        path(self);
        let changed = changed(&self.journal[start..]);
        changed.iter().for_each(|&variable| self.set(variable, !self.live.contains_key(&variable)));
        self.journal.truncate(start);
        changed
    }
}

/// The variables that `journal` has an odd number of times, in order.
fn changed(journal: &[Buffer]) -> Vec<Buffer> {
    let mut odd = HashSet::new();
    journal.iter().for_each(|variable| _ = odd.remove(variable) || odd.insert(variable));
    journal.iter().filter(|variable| odd.remove(variable)).copied().collect()
}
