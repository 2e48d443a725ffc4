//! Finds writes to read-only bindings. Hand-written code can cast `const` away, and nobody would
//! read such a write back.

use crate::memory::Guarded;

/// Each binding that a dispatch must not change, with its position and a hash of its bytes.
pub struct ReadOnly<'a>(Vec<(usize, &'a Guarded, blake3::Hash)>);

impl<'a> ReadOnly<'a> {
    /// Those of `bindings` that share no byte with one of `written`. No kernel may be writing them.
    pub fn of(bindings: &[&'a Guarded], written: &[&Guarded]) -> Self {
        let is_apart = |(_, memory): &(usize, &Guarded)| {
            let (own, mut others) = (memory.addresses(), written.iter().map(|it| it.addresses()));
            !others.any(|other| other.start < own.end && own.start < other.end)
        };
        let apart = bindings.iter().copied().enumerate().filter(is_apart);
        Self(apart.map(|(binding, memory)| (binding, memory, hash(memory))).collect())
    }

    /// The position of the first that has changed since.
    pub fn find_changed(&self) -> Option<usize> {
        self.0.iter().find(|(_, memory, before)| hash(memory) != *before).map(|found| found.0)
    }
}

fn hash(memory: &Guarded) -> blake3::Hash {
    // SAFETY: The bytes are mapped and initialised, and nothing writes them meanwhile.
    blake3::hash(unsafe { std::slice::from_raw_parts(memory.start(), memory.size()) })
}
