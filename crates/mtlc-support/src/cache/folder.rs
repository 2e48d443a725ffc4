//! Entries as files in a folder of bounded size, which any number of processes share.
//!
//! An entry appears by a rename and ends with a checksum, so a reader needs no lock.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::entry::{self, Key};

/// A file with one byte for each block in the folder. Writers append to it, which needs no lock,
/// and its length tells them the folder's size, which needs no scan. It may count too much.
const LEDGER: &str = "ledger";
/// The unit in which file systems commonly give out space.
const BLOCK: u64 = 4096;

/// One cache.
pub struct Folder {
    path: PathBuf,
    /// In blocks.
    limit: u64,
}

impl Folder {
    pub fn new(path: PathBuf, limit_in_bytes: u64) -> Self {
        Self { path, limit: limit_in_bytes / BLOCK }
    }

    /// The content of an entry that is there and whole.
    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        entry::unseal(key, self.read_file(&key.to_string())?)
    }

    /// Adds an entry, unless it would take over a quarter of the folder.
    pub fn write(&self, key: Key, content: &[u8]) -> io::Result<()> {
        self.write_file(&key.to_string(), &[content, &entry::checksum(key, content)])
    }

    pub(super) fn read_file(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path.join(name);
        let bytes = entry::read(&path)?;
        // This only guides eviction, and fails in a folder that is read-only.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(bytes)
    }

    /// `name` starts with a key, and any rest of it with a dot.
    pub(super) fn write_file(&self, name: &str, parts: &[&[u8]]) -> io::Result<()> {
        let blocks = parts.iter().map(|part| part.len() as u64).sum::<u64>().div_ceil(BLOCK);
        if blocks > self.limit / 4 {
            return Ok(());
        }
        let open = || File::options().append(true).create(true).open(self.path.join(LEDGER));
        let mut ledger =
            open().or_else(|_| fs::create_dir_all(&self.path).and_then(|()| open()))?;
        // First, so that what a killed process leaves behind is counted.
        ledger.write_all(&vec![0; blocks as usize])?;

        crate::cleanup::uninterrupted(|| {
            // Made here, not by tempfile, so that those who share the folder may read it.
            let mut file = tempfile::Builder::new()
                .prefix(&format!("{name}."))
                .make_in(&self.path, |path| File::create_new(path))?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            match file.persist(self.path.join(name)) {
                // Another process has evicted or cleared it already.
                Err(failure) if failure.error.kind() == io::ErrorKind::NotFound => Ok(()),
                renamed => renamed.map(drop).map_err(io::Error::from),
            }
        })?;
        if ledger.metadata()?.len() > self.limit {
            self.evict(&ledger)?;
        }
        Ok(())
    }

    /// The files in `folder` whose names start with a key. It may hold others.
    pub fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
        let entry = |file: fs::DirEntry| {
            Key::from_hex(file.file_name().to_str()?.split('.').next()?).ok()?;
            Some((file.path(), file.metadata().ok()?))
        };
        match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listing => Ok(listing?.flatten().filter_map(entry).collect()),
        }
    }

    /// Removes the entries that were used longest ago, until a quarter of the limit is free.
    fn evict(&self, ledger: &File) -> io::Result<()> {
        // Where a file system has no locks, two processes at worst do the same work.
        if let Err(fs::TryLockError::WouldBlock) = ledger.try_lock() {
            return Ok(());
        }
        let counted = ledger.metadata()?.len();
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = (Self::entries(&self.path)?.into_iter())
            .filter_map(|(path, it)| Some((it.modified().ok()?, it.len().div_ceil(BLOCK), path)))
            .collect();
        entries.sort();
        let mut kept: u64 = entries.iter().map(|(_, blocks, _)| blocks).sum();
        for (_, blocks, path) in entries {
            if kept <= self.limit - self.limit / 4 {
                break;
            }
            if fs::remove_file(path).is_ok() {
                kept -= blocks;
            }
        }
        let added_meanwhile = ledger.metadata()?.len().saturating_sub(counted);
        ledger.set_len(kept + added_meanwhile)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn key(number: u8) -> Key {
        blake3::hash(&[number])
    }

    #[test]
    fn eviction_keeps_what_was_used_last_and_files_of_others() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::new(temporary.path().to_owned(), 8 * BLOCK);
        let age = |name: &str, seconds: u8| {
            let file = File::options().append(true).create(true).open(folder.path.join(name));
            file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(seconds.into())).unwrap();
        };
        age("notes.txt", 0);
        let abandoned = format!("{}.abcdef", key(99));
        age(&abandoned, 0);
        for number in 0..8 {
            folder.write(key(number), b"entry").unwrap();
            age(&key(number).to_hex(), number + 1);
        }
        assert!(folder.read(key(0)).is_some());

        folder.write(key(8), b"entry").unwrap();
        let kept: Vec<u8> = (0..9).filter(|&number| folder.read(key(number)).is_some()).collect();
        assert_eq!(kept, [0, 4, 5, 6, 7, 8]);
        assert_eq!(fs::metadata(folder.path.join(LEDGER)).unwrap().len(), 6);
        assert!(folder.path.join("notes.txt").exists() && !folder.path.join(abandoned).exists());
    }

    #[test]
    fn an_entry_under_another_name_is_a_miss() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::new(temporary.path().to_owned(), 8 * BLOCK);
        folder.write(key(0), b"entry").unwrap();
        fs::copy(folder.path.join(key(0).to_string()), folder.path.join(key(1).to_string()))
            .unwrap();
        assert_eq!(folder.read(key(0)).unwrap(), b"entry");
        assert_eq!(folder.read(key(1)), None);
    }
}
