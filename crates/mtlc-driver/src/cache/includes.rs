//! Entries that hold only while the files that a compilation included stay as they were.

use std::{
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use mtlc_support::input::{Includes, InputFile};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Cache, Key};

#[derive(Serialize, Deserialize)]
struct Conditions {
    /// The path, the name and the hash of each included file.
    files: Vec<(PathBuf, String, [u8; 32])>,
    absent: Vec<PathBuf>,
}

impl Cache<'_> {
    /// The value stored under `key` and its included files, if each search would find the same
    /// file now, with the same bytes.
    pub fn load_with_includes<T: DeserializeOwned>(&self, key: Key) -> Option<(T, Vec<InputFile>)> {
        let (Conditions { files, absent }, value) = self.load(key)?;
        if absent.iter().any(|path| path.is_file()) {
            return None;
        }
        let files = files.iter().map(|(path, name, hash)| {
            let file = path.is_file().then(|| InputFile::read(path, name))?.ok()?;
            (blake3::hash(&file.bytes) == *hash).then_some(file)
        });
        Some((value, files.collect::<Option<_>>()?))
    }

    /// Stores `value`, unless an included file has changed since the compilation's `start`: clang
    /// may then have read other bytes than those that are hashed here.
    pub fn store_with_includes(
        &self,
        key: Key,
        value: &impl Serialize,
        includes: &Includes,
        start: SystemTime,
    ) {
        let is_settled = |file: &InputFile| {
            file.path.metadata().is_ok_and(|found| {
                let changed = Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
                found.is_file() && UNIX_EPOCH + changed < start
            })
        };
        let paths = includes.files.iter().map(|file| &file.path).chain(&includes.absent);
        // The format of entries holds only paths that are UTF-8.
        let are_text = paths.into_iter().all(|path| path.to_str().is_some());
        // The others lie inside an input, which the key covers.
        let files = includes.files.iter().filter(|file| file.is_file);
        if includes.is_incomplete || !are_text || !files.clone().all(is_settled) {
            return;
        }
        let files =
            files.map(|it| (it.path.clone(), it.name.clone(), blake3::hash(&it.bytes).into()));
        let conditions = Conditions { files: files.collect(), absent: includes.absent.clone() };
        self.store(key, &(conditions, value));
    }
}
