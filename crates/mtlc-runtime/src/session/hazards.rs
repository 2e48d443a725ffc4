//! Finds the commands that must wait for earlier ones.

use std::ops::Range;

/// Each command is compared with all ranges since the last barrier, so past this many it gets one.
/// No GPU runs that many commands at once.
const MOST_RANGES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// Only by atomic operations whose order does not matter.
    Combine,
}

/// One command's use of some bytes.
#[derive(Clone)]
pub struct Access {
    /// Tells allocations apart.
    pub allocation: usize,
    pub bytes: Range<usize>,
    pub how: Use,
}

impl Access {
    pub fn conflicts(&self, other: &Self) -> bool {
        self.allocation == other.allocation
            && self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
            && (self.how != other.how || self.how == Use::Write)
    }
}

/// What the commands since the last barrier use.
#[derive(Default)]
pub struct Hazards(Vec<Access>);

impl Hazards {
    /// Adds a command, and says whether a barrier must come before it.
    pub fn add(&mut self, command: impl IntoIterator<Item = Access>) -> bool {
        let count = self.0.len();
        self.0.extend(command);
        let (earlier, own) = self.0.split_at(count);
        let must_wait = count > MOST_RANGES
            || own.iter().any(|one| earlier.iter().any(|other| one.conflicts(other)));
        if must_wait {
            self.0.drain(..count);
        }
        must_wait
    }

    pub fn uses(&self, allocation: usize) -> bool {
        self.0.iter().any(|access| access.allocation == allocation)
    }

    /// Forgets the commands, which a barrier or a wait has followed.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::{Use::*, *};

    fn access(allocation: usize, bytes: Range<usize>, how: Use) -> Access {
        Access { allocation, bytes, how }
    }

    #[test]
    fn only_reads_and_only_combinations_share_bytes() {
        for first in [Read, Write, Combine] {
            for second in [Read, Write, Combine] {
                let waits = |allocation, bytes| {
                    let mut hazards = Hazards::default();
                    assert!(!hazards.add([access(0, 4..8, first)]));
                    hazards.add([access(allocation, bytes, second)])
                };
                let may_share = matches!((first, second), (Read, Read) | (Combine, Combine));
                assert_eq!([waits(0, 0..5), waits(0, 7..9), waits(0, 0..99)], [!may_share; 3]);
                let apart = [waits(0, 0..4), waits(0, 8..9), waits(0, 5..5), waits(1, 4..8)];
                assert_eq!(apart, [false; 4]);
            }
        }
    }

    #[test]
    fn a_barrier_settles_what_came_before_it_and_not_the_command_after_it() {
        let mut hazards = Hazards::default();
        assert!(!hazards.add([access(0, 0..4, Write), access(0, 0..4, Read)]));
        assert!(!hazards.add([access(1, 0..4, Write)]));
        assert!(hazards.add([access(0, 0..4, Read), access(2, 0..4, Write)]));
        assert!(!hazards.add([access(1, 0..4, Read)]));
        assert!(hazards.add([access(2, 0..4, Read)]));
    }
}
