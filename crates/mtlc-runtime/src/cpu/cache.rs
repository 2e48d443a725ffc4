//! Compiled libraries, kept in a folder under the hash of what they were made from.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Past this many libraries, the older half is removed.
const CAPACITY: usize = 2048;

pub fn path(folder: &Path, key: &str) -> PathBuf {
    folder.join(key).with_extension("so")
}

/// Adds a copy of `object`, whole or not at all.
pub fn store(folder: &Path, key: &str, object: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut fs::File::open(object)?, &mut file)?;
    file.persist(path(folder, key))?;
    trim(folder, CAPACITY)
}

fn trim(folder: &Path, capacity: usize) -> io::Result<()> {
    // The folder is the caller's choice, and may hold other files.
    let is_ours = |name: &str| {
        name.strip_suffix(".so").is_some_and(|key| blake3::Hash::from_hex(key).is_ok())
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_ours))
        .collect();
    if entries.len() > capacity {
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
        entries.truncate(entries.len() - capacity / 2);
        entries.iter().try_for_each(|entry| fs::remove_file(entry.path()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn trimming_keeps_the_newest_libraries_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let library = |age: u64| path(folder.path(), &format!("{age:064x}"));
        for age in 0..5 {
            let time = UNIX_EPOCH + Duration::from_secs(100 - age);
            fs::File::create(library(age)).unwrap().set_modified(time).unwrap();
        }
        let other = folder.path().join("other.so");
        fs::File::create(&other).unwrap().set_modified(UNIX_EPOCH).unwrap();

        trim(folder.path(), 4).unwrap();
        assert_eq!(
            [0, 1, 2, 3, 4].map(|age| library(age).exists()),
            [true, true, false, false, false]
        );
        assert!(other.exists());
    }
}
