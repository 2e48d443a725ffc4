//! Results of earlier compilations, found by the hash of all that they were made from.
//!
//! There are two kinds of entry: one partition's library, and all products of a compilation.
//! docs/reference/cache.md describes both.

mod includes;
mod key;

use std::{path::PathBuf, sync::OnceLock};

use mtlc_support::cache::{Folder, entry};
use serde::{Serialize, de::DeserializeOwned};

pub use self::key::{Key, KeyBuilder, clang_identity};
use crate::{Options, timing::Timing};

/// The cache as one compilation uses it. None of its failures fails that compilation.
pub struct Cache<'a> {
    folder: Folder,
    path: PathBuf,
    build: &'static [u8],
    timing: &'a Timing,
    /// Why the first entry that could not be written was not.
    failure: OnceLock<String>,
}

impl<'a> Cache<'a> {
    /// The cache that `options` ask for, or the note that says why it cannot be used. This touches
    /// no file.
    pub fn open(options: &Options, timing: &'a Timing) -> Result<Option<Self>, String> {
        let Some(path) = options.cache_folder.clone() else { return Ok(None) };
        // The linker's hash of the program or shared library that holds this code. MLIR and
        // SPIRV-Cross are in the same file, so it covers them as well.
        let build = buildid::build_id().ok_or(
            "nothing is cached, because this program has no build id; link it with -Wl,--build-id",
        )?;
        let folder = Folder::new(path.clone(), options.cache_limit);
        Ok(Some(Self { folder, path, build, timing, failure: OnceLock::new() }))
    }

    /// Starts the key of an entry of one `kind`.
    pub fn key(&self, kind: &str) -> KeyBuilder {
        let mut key = KeyBuilder::default();
        key.bytes(self.build).bytes(kind);
        key
    }

    /// The value stored under `key`, if it is there and whole.
    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        self.timing.measure("read the cache", || entry::decode(&self.folder.read(key)?))
    }

    /// Stores `value` under `key`, if it can.
    pub fn store(&self, key: Key, value: &impl Serialize) {
        let write =
            || self.folder.write(key, &entry::encode(value)?).map_err(|error| error.to_string());
        if self.failure.get().is_none()
            && let Err(error) = self.timing.measure("write the cache", write)
        {
            self.failure.get_or_init(|| error);
        }
    }

    /// The note that says why entries were not stored, if any was not.
    pub fn into_note(self) -> Option<String> {
        let (path, error) = (self.path.display(), self.failure.into_inner()?);
        Some(format!("cannot write the cache in {path}: {error}; pass --cache-dir or --no-cache"))
    }
}
