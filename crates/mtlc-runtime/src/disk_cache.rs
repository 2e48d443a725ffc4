//! Compiled libraries, kept in a folder under the hash of what they were made from. A key is that
//! hash and an extension.
//!
//! Beside each is the checksum of its contents, because loading a truncated one would crash.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use mtlc_format::entry;

/// Past this many libraries, the older half is removed.
const CAPACITY: usize = 2048;

/// The file of the library with this key, if it is there and whole.
pub fn find(folder: &Path, key: &str) -> Option<PathBuf> {
    let path = folder.join(key);
    let stored = entry::read(&path.with_extension("hash"))?;
    (stored == checksum(key, &entry::read(&path)?)).then_some(path)
}

fn checksum(key: &str, object: &[u8]) -> [u8; entry::CHECKSUM_SIZE] {
    entry::checksum(blake3::hash(key.as_bytes()), object)
}

/// Adds a copy of `object`. Files are replaced by renaming, since others may have them loaded.
pub fn store(folder: &Path, key: &str, object: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let (path, object) = (folder.join(key), fs::read(object)?);
    let hash = checksum(key, &object);
    for (path, bytes) in [(path.with_extension("hash"), hash.as_slice()), (path, &object)] {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
    }
    trim(folder, CAPACITY)
}

fn trim(folder: &Path, capacity: usize) -> io::Result<()> {
    // The folder is the caller's choice, and may hold other files.
    let is_ours = |name: &str| {
        name.split_once('.')
            .is_some_and(|(hash, end)| end != "hash" && blake3::Hash::from_hex(hash).is_ok())
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_ours))
        .collect();
    if entries.len() > capacity {
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
        entries.truncate(entries.len() - capacity / 2);
        for library in entries.iter().map(fs::DirEntry::path) {
            fs::remove_file(&library)?;
            fs::remove_file(library.with_extension("hash"))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn only_a_whole_library_under_its_own_name_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, object) = (folder.path(), folder.path().join("object"));
        fs::write(&object, b"code").unwrap();
        store(folder, "a.so", &object).unwrap();
        assert_eq!(find(folder, "a.so"), Some(folder.join("a.so")));

        for extension in ["so", "hash"] {
            let file = folder.join("a").with_extension(extension);
            let whole = fs::read(&file).unwrap();
            for position in 0..whole.len() {
                let mut altered = whole.clone();
                altered[position] ^= 1;
                for damaged in [&altered, &whole[..position]] {
                    fs::write(&file, damaged).unwrap();
                    assert_eq!(find(folder, "a.so"), None);
                }
            }
            fs::write(&file, &whole).unwrap();
            fs::write(folder.join("b").with_extension(extension), whole).unwrap();
        }
        assert_eq!(find(folder, "b.so"), None);
    }

    #[test]
    fn trimming_keeps_the_newest_libraries_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let library = |age: u64| folder.path().join(format!("{age:064x}.so"));
        for age in 0..5 {
            let time = UNIX_EPOCH + Duration::from_secs(100 - age);
            fs::File::create(library(age)).unwrap().set_modified(time).unwrap();
            fs::File::create(library(age).with_extension("hash")).unwrap();
        }
        let other = folder.path().join("other.so");
        fs::File::create(&other).unwrap().set_modified(UNIX_EPOCH).unwrap();

        trim(folder.path(), 4).unwrap();
        assert_eq!(
            [0, 1, 2, 3, 4].map(|age| library(age).exists()),
            [true, true, false, false, false]
        );
        assert!(other.exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
    }
}
