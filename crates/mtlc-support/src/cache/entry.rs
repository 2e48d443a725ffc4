//! The contents of cache entries, the compiler's and the CPU device's.
//!
//! Whatever is wrong with an entry, it is a miss: nothing here gives a reason.

use std::path::Path;

use serde::{Serialize, de::DeserializeOwned};

use crate::files;

/// The hash of all that can change an entry.
pub type Key = blake3::Hash;

/// The bytes in a [`checksum`].
pub const CHECKSUM_SIZE: usize = blake3::OUT_LEN;

/// As deep as a manifest may nest. The decoder recurses, and reserves memory at each level.
const MAX_DEPTH: usize = 128;

/// The bytes of an entry's file, unless it is too large or no regular file: a pipe would block.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| files::read_input(path).ok())?
}

/// Covers the key too, so an entry under another name does not pass.
pub fn checksum(key: Key, content: &[u8]) -> [u8; CHECKSUM_SIZE] {
    blake3::keyed_hash(key.as_bytes(), content).into()
}

/// The content of a file that ends with its [`checksum`].
pub fn unseal(key: Key, mut file: Vec<u8>) -> Option<Vec<u8>> {
    let stored = file.split_off(file.len().checked_sub(CHECKSUM_SIZE)?);
    (stored == checksum(key, &file)).then_some(file)
}

/// A value as the content of an entry.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    // With names, because the manifest's types leave out fields that are empty.
    rmp_serde::to_vec_named(value).map_err(|error| error.to_string())
}

/// The inverse of [`encode`].
pub fn decode<T: DeserializeOwned>(content: &[u8]) -> Option<T> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(content);
    decoder.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut decoder).ok()
}
