//! The names of entries.

use std::fmt::Debug;

pub use mtlc_support::cache::entry::Key;

/// What tells the clang that would run from any other.
pub fn clang_identity() -> Option<impl Debug> {
    let clang = mtlc_support::clang::find().ok()?.canonicalize().ok()?;
    let found = clang.metadata().ok()?;
    Some((clang, found.len(), found.modified().ok()?))
}

/// A sequence of parts. Different sequences give different keys.
#[derive(Default)]
pub struct KeyBuilder(blake3::Hasher);

impl KeyBuilder {
    pub fn bytes(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes()).update(part);
        self
    }

    /// Adds a value whose `Debug` is derived, so that a field that it gains later is covered too.
    pub fn fields(&mut self, part: impl Debug) -> &mut Self {
        self.bytes(format!("{part:?}"))
    }

    pub fn finish(&self) -> Key {
        self.0.finalize()
    }
}
