//! Where the time of a compilation goes.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use mtlc_ir::{Diagnostic, DiagnosticKind, Op, PassContext, Result, pass::Pass};
use mtlc_support::outside;

/// The time spent in each stage, summed over workers, in order of first use.
#[derive(Default)]
pub struct Timing(Mutex<Vec<(&'static str, Duration)>>);

impl Timing {
    /// Runs `work` and charges its time to `stage`, but for that in [`outside`] code.
    pub fn measure<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let elapsed = start.elapsed();
        let outside = outside::take();
        let own = elapsed.saturating_sub(outside.values().sum());
        let mut stages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (stage, time) in [(stage, own)].into_iter().chain(outside) {
            match stages.iter_mut().find(|(name, _)| *name == stage) {
                Some((_, total)) => *total += time,
                None => stages.push((stage, time)),
            }
        }
        result
    }

    /// Runs `passes` on `module`, and charges each its time.
    pub fn run_passes(&self, passes: &[Pass], module: Op, context: &mut PassContext<'_>) -> Result {
        passes.iter().try_for_each(|pass| self.measure(pass.flag, || (pass.run)(module, context)))
    }

    /// Runs MLIR's verifier on what passes have made.
    pub fn verify(&self, op: Op) -> Result {
        let verified = self.measure("verify", || op.verify());
        verified.map_err(|error| Diagnostic { kind: DiagnosticKind::Internal, ..error })
    }

    /// Each stage and its time.
    pub fn into_stages(self) -> Vec<(&'static str, Duration)> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
