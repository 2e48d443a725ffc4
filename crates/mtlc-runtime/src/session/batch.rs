//! Decides where one command buffer ends and the next begins.

use crate::backend::BatchLimits;

/// The first command buffer after a wait is short, so that the device starts while the host
/// encodes. Each later one is twice as long, since committing has a cost too.
const FIRST_COMMANDS: usize = 8;

/// The commands that have not been committed.
pub struct Batch {
    commands: usize,
    bytes: usize,
    /// With this many, it ends at the next barrier, which parts nothing that could overlap.
    enough: usize,
}

impl Default for Batch {
    fn default() -> Self {
        Self { commands: 0, bytes: 0, enough: FIRST_COMMANDS }
    }
}

impl Batch {
    /// Adds a command that works on `bytes`, and says whether to commit those before it.
    pub fn add(&mut self, bytes: usize, follows_barrier: bool, limits: BatchLimits) -> bool {
        let is_full = self.commands >= limits.commands
            || (follows_barrier && self.commands >= self.enough)
            || (self.commands > 0 && self.bytes.saturating_add(bytes) > limits.bytes);
        if is_full {
            *self = Self { enough: (2 * self.enough).min(limits.commands), ..Self::default() };
        }
        self.commands += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        is_full
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands before which a command buffer ends.
    fn ends(count: usize, bytes: usize, follows_barrier: bool) -> Vec<usize> {
        let (mut batch, limits) = (Batch::default(), BatchLimits { commands: 40, bytes: 1000 });
        (0..count).filter(|_| batch.add(bytes, follows_barrier, limits)).collect()
    }

    #[test]
    fn command_buffers_grow_up_to_either_limit() {
        assert_eq!(ends(140, 1, true), [8, 24, 56, 96, 136]);
        assert_eq!(ends(100, 1, false), [40, 80]);
        assert_eq!(ends(10, 300, false), [3, 6, 9]);
        assert_eq!(ends(3, 5000, true), [1, 2]);
    }
}
