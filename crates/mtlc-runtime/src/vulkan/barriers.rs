//! Chooses the narrowest barrier that orders the commands on its two sides.
//!
//! Most stand between two kernels, and need not involve the units that copy or the caches of
//! uniform buffers. So a barrier is put off until the command after it is known.

use ash::vk::{self, AccessFlags as Accesses, PipelineStageFlags as Stages};

/// What a command is, or which commands a barrier orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Kernels that have storage buffers only.
    Kernels,
    Any,
    /// The host's reads too.
    Host,
}

impl Scope {
    /// The stages before and after a barrier, and their accesses.
    pub fn dependency(self) -> ([Stages; 2], vk::MemoryBarrier<'static>) {
        let (mut stages, mut writes, mut reads) =
            ([Stages::COMPUTE_SHADER; 2], Accesses::SHADER_WRITE, Accesses::SHADER_READ);
        if self != Self::Kernels {
            stages = stages.map(|own| own | Stages::TRANSFER);
            writes |= Accesses::TRANSFER_WRITE;
            reads |= Accesses::UNIFORM_READ | Accesses::TRANSFER_READ;
        }
        if self == Self::Host {
            stages[1] |= Stages::HOST;
            reads |= Accesses::HOST_READ;
        }
        (
            stages,
            vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(writes | reads),
        )
    }
}

#[derive(Default)]
pub struct Barriers {
    is_wanted: bool,
    /// Since the last barrier for any command: whether there was one for kernels only, and whether
    /// there was a command that such a one would not cover.
    was_narrowed: bool,
    has_others: bool,
}

impl Barriers {
    /// Makes later commands wait for the earlier ones.
    pub fn request(&mut self) {
        self.is_wanted = true;
    }

    /// Adds a command, and gives the barrier that must come before it.
    pub fn before(&mut self, command: Scope) -> Option<Scope> {
        let is_kernel = command == Scope::Kernels;
        let barrier = match command {
            Scope::Kernels => {
                self.is_wanted.then_some(if self.has_others { Scope::Any } else { command })
            }
            Scope::Any => (self.is_wanted || self.was_narrowed).then_some(command),
            Scope::Host => Some(command),
        };
        if let Some(barrier) = barrier {
            *self = Self { was_narrowed: barrier == Scope::Kernels, ..Self::default() };
        }
        self.has_others |= !is_kernel;
        barrier
    }
}

#[cfg(test)]
mod tests {
    use super::{Scope::*, *};

    /// Each sequence of six commands, with or without a request before each.
    #[test]
    fn commands_with_a_request_between_them_have_a_barrier_that_covers_both() {
        for bits in 0..1 << 12 {
            let is_set = |bit: usize| bits >> bit & 1 == 1;
            let commands = [0, 1, 2, 3, 4, 5].map(|at| if is_set(at) { Any } else { Kernels });
            let mut barriers = Barriers::default();
            let placed = [0, 1, 2, 3, 4, 5].map(|at| {
                if is_set(6 + at) {
                    barriers.request();
                }
                barriers.before(commands[at])
            });
            for (first, second) in (0..6).flat_map(|second| (0..second).map(move |it| (it, second)))
            {
                let are_kernels = [commands[first], commands[second]] == [Kernels; 2];
                let covers = |at: usize| placed[at].is_some_and(|it| it == Any || are_kernels);
                let mut between = first + 1..=second;
                assert!(!between.clone().any(|at| is_set(6 + at)) || between.any(covers), "{bits}");
            }
            if commands == [Kernels; 6] {
                assert_eq!(placed, [6, 7, 8, 9, 10, 11].map(|at| is_set(at).then_some(Kernels)));
            }
        }
    }
}
