//! Entries that another program opens by their path: the devices' compiled libraries.
//!
//! Such a file cannot end with a checksum, so that lies beside it. Loading a truncated one would crash.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Folder, entry};

/// The most bytes that one device's libraries take.
const LIMIT: u64 = 1 << 30;

/// The file of the library called `name`, a key and an extension, if it is there and whole.
pub fn find(path: &Path, name: &str) -> Option<PathBuf> {
    let folder = Folder::new(path.to_owned(), LIMIT);
    let stored = folder.read_file(&checksum_name(name))?;
    (stored == checksum(name, &folder.read_file(name)?)).then(|| path.join(name))
}

/// Adds a copy of `object`. Files are replaced by renaming, since others may have them loaded.
pub fn store(path: &Path, name: &str, object: &Path) -> io::Result<()> {
    let (folder, object) = (Folder::new(path.to_owned(), LIMIT), fs::read(object)?);
    folder.write_file(&checksum_name(name), &[&checksum(name, &object)])?;
    folder.write_file(name, &[&object])
}

fn checksum_name(name: &str) -> String {
    Path::new(name).with_extension("hash").display().to_string()
}

fn checksum(name: &str, object: &[u8]) -> [u8; entry::CHECKSUM_SIZE] {
    entry::checksum(blake3::hash(name.as_bytes()), object)
}

#[cfg(test)]
mod tests {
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
}
