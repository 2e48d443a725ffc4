//! Which variant of a dispatch runs, and so which kernels are built.

use std::{collections::BTreeSet, time::Instant};

use mtlc_format::plan::{Step, Variant};

use super::Run;
use crate::{Error, Module, sync::lock};

/// The variants whose kernels to build.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// Those that the device alone decides on. The others wait until a call has their sizes.
    Certain,
    /// All that some sizes would choose.
    Possible,
}

impl Module {
    /// Compiles the kernels that `steps` are certain to need, unless an earlier call has. They are
    /// a list of the module's program.
    pub(super) fn prepare_once(&self, steps: &[Step]) -> Result<(), Error> {
        let (prepared, address) = (&self.shared.prepared, steps.as_ptr().addr());
        if !lock(prepared).contains(&address) {
            self.prepare_steps(steps, Wanted::Certain)?;
            lock(prepared).insert(address);
        }
        Ok(())
    }

    /// Compiles the kernels that `steps` may dispatch.
    pub(super) fn prepare_steps(&self, steps: &[Step], wanted: Wanted) -> Result<(), Error> {
        let (mut pending, mut kernels) = (Vec::from_iter(steps), BTreeSet::new());
        while let Some(step) = pending.pop() {
            match step {
                Step::Dispatch { kernel, .. } => {
                    kernels.insert(self.program().kernel_index(kernel)?);
                }
                Step::Choose { variants, otherwise } => {
                    let lists = self.possible_variants(variants, otherwise);
                    if lists.len() == 1 || wanted == Wanted::Possible {
                        pending.extend(lists.into_iter().flatten());
                    }
                }
                _ => pending.extend(step.lists().flatten()),
            }
        }
        self.prepare(kernels)
    }

    /// The steps of each variant that some sizes would choose on this device.
    fn possible_variants<'a>(
        &self,
        variants: &'a [Variant],
        otherwise: &'a [Step],
    ) -> Vec<&'a [Step]> {
        let mut lists = Vec::new();
        for variant in variants.iter().filter(|variant| self.suits_device(variant)) {
            lists.push(&variant.steps[..]);
            let is_conditional = |step: &Step| matches!(step, Step::Multiply(_));
            if variant.conditions.is_empty() && !variant.steps.iter().any(is_conditional) {
                return lists;
            }
        }
        lists.push(otherwise);
        lists
    }

    fn suits_device(&self, variant: &Variant) -> bool {
        variant.gpu.as_ref().is_none_or(|gpu| gpu == self.device().name())
            && self.can_run_all(&variant.steps)
    }

    pub(super) fn can_run_all(&self, steps: &[Step]) -> bool {
        let can_run = |step: &Step| match step {
            Step::Dispatch { kernel, .. } => {
                self.program().kernel_index(kernel).is_ok_and(|index| self.can_run(index))
            }
            Step::Multiply(_) => self.device().backend().has_mps(),
            _ => true,
        };
        steps.iter().all(can_run)
    }
}

impl<'a> Run<'a> {
    /// The steps that suit this call, with their kernels built.
    pub(super) fn choose(
        &mut self,
        variants: &'a [Variant],
        otherwise: &'a [Step],
    ) -> Result<&'a [Step], Error> {
        let mut chosen = otherwise;
        for variant in variants {
            if self.suits_sizes(variant)? && self.module.suits_device(variant) {
                chosen = &variant.steps;
                break;
            }
        }
        // A time limit is on running, not on building.
        let start = self.deadline.map(|_| Instant::now());
        self.module.prepare_once(chosen)?;
        self.deadline =
            self.deadline.zip(start).and_then(|(at, start)| at.checked_add(start.elapsed()));
        #[cfg(feature = "internal")]
        self.hold_contest(variants, chosen)?;
        Ok(chosen)
    }

    fn suits_sizes(&self, variant: &Variant) -> Result<bool, Error> {
        for condition in &variant.conditions {
            if self.integer(condition)? == 0 {
                return Ok(false);
            }
        }
        for step in &variant.steps {
            if matches!(step, Step::Multiply(product) if self.is_empty(product)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
