//! A bound on the work of one analysis.

use std::cell::Cell;

pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    pub fn spend(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps));
    }

    /// Nothing once it is spent.
    pub fn check(&self) -> Option<()> {
        (self.0.get() > 0).then_some(())
    }
}
