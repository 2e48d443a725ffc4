//! Which temporaries of a plan are needed at the same time.
//!
//! A temporary is the memory of one `allocate` step. It is live while a variable that may refer to
//! it may still be used.

use std::collections::{BTreeSet, HashMap};

use mtlc_format::plan::{Buffer, Function, Output, Step};
use mtlc_kernel::frames::{Arrays, Conflicts, Site};

/// Buffer variables, by their numbers.
type Variables = BTreeSet<u32>;

pub(super) struct Liveness {
    /// A temporary conflicts with itself if a loop allocates it again while it is live.
    pub conflicts: Conflicts,
    /// The temporaries that may become results.
    pub results: Arrays,
    /// One for each dispatch, in order.
    pub sites: Vec<Site>,
    /// What each variable may refer to, at any time.
    targets: HashMap<u32, Arrays>,
    /// The temporary of each `allocate` step's variable.
    numbers: HashMap<Buffer, usize>,
    /// The number of each list of steps, by its address.
    blocks: HashMap<*const Step, u64>,
}

impl Liveness {
    /// Temporary `n` is that of the step which allocates `temporaries[n]`.
    pub fn of(function: &Function, temporaries: &[Buffer]) -> Self {
        let mut liveness = Self {
            conflicts: Conflicts::new(temporaries.len()),
            results: Arrays::new(),
            sites: Vec::new(),
            targets: targets(&function.steps, temporaries),
            numbers: temporaries.iter().copied().zip(0..).collect(),
            blocks: HashMap::from([(function.steps.as_ptr(), 0)]),
        };
        super::walk(&function.steps, false, &mut |step, _| {
            for list in super::lists(step).into_iter().filter(|list| !list.is_empty()) {
                liveness.blocks.insert(list.as_ptr(), liveness.blocks.len() as u64);
            }
        });
        let variable = |output: &Output| match output {
            Output::Array { buffer, .. } => Some(buffer.0),
            Output::Scalar { .. } => None,
        };
        let results = function.results.iter().filter_map(variable).collect();
        liveness.results = liveness.referred_to(&results);
        liveness.live_before(&function.steps, results, true);
        liveness.sites.reverse();
        liveness
    }

    fn referred_to(&self, variables: &Variables) -> Arrays {
        variables
            .iter()
            .filter_map(|variable| self.targets.get(variable))
            .flatten()
            .copied()
            .collect()
    }

    /// The variables that are live before `steps`, if `live` are after them. Only the final visit
    /// records conflicts and sites.
    fn live_before(&mut self, steps: &[Step], mut live: Variables, is_final: bool) -> Variables {
        for step in steps.iter().rev() {
            match step {
                Step::Let { .. } | Step::Assert { .. } => {}
                Step::Allocate { buffer, .. } => {
                    live.remove(&buffer.0);
                    if is_final {
                        let others = self.referred_to(&live);
                        self.conflicts.add(&Arrays::from([self.numbers[buffer]]), &others);
                    }
                }
                Step::Literal { buffer, .. }
                | Step::Weight { buffer, .. }
                | Step::Release { buffer } => {
                    live.remove(&buffer.0);
                }
                Step::Alias { buffer, source } => {
                    // The source counts as used even if the alias is not. What a step uses then
                    // does not depend on what follows it, so a loop needs no search for a fixed point.
                    live.remove(&buffer.0);
                    live.insert(source.0);
                }
                Step::Fill { buffer, .. }
                | Step::Read { buffer, .. }
                | Step::Write { buffer, .. } => {
                    live.insert(buffer.0);
                }
                Step::Copy { source, target, .. } => live.extend([source.0, target.0]),
                Step::Dispatch { bindings, .. } => {
                    if is_final {
                        let block = self.blocks[&steps.as_ptr()];
                        self.sites.push(Site { block, live: self.referred_to(&live) });
                    }
                    live.extend(bindings.iter().map(|buffer| buffer.0));
                }
                Step::If { then, otherwise, .. } => {
                    let second = self.live_before(otherwise, live.clone(), is_final);
                    live = &self.live_before(then, live, is_final) | &second;
                }
                Step::While { before, body, .. } => {
                    // What the body passes through unchanged is live at the head already.
                    let mut at_test = &live | &self.live_before(body, Variables::new(), false);
                    live = self.live_before(before, at_test.clone(), false);
                    if is_final {
                        at_test.append(&mut self.live_before(body, live.clone(), true));
                        self.live_before(before, at_test, true);
                    }
                }
            }
        }
        live
    }
}

fn targets(steps: &[Step], temporaries: &[Buffer]) -> HashMap<u32, Arrays> {
    let mut aliases: HashMap<Buffer, Vec<Buffer>> = HashMap::new();
    super::walk(steps, false, &mut |step, _| {
        if let Step::Alias { buffer, source } = step {
            aliases.entry(*source).or_default().push(*buffer);
        }
    });
    let mut targets: HashMap<u32, Arrays> = HashMap::new();
    for (number, &first) in temporaries.iter().enumerate() {
        let mut pending = vec![first];
        while let Some(variable) = pending.pop() {
            if targets.entry(variable.0).or_default().insert(number) {
                pending.extend(aliases.get(&variable).into_iter().flatten());
            }
        }
    }
    targets
}
