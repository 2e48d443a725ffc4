//! Reading and writing whole files.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{FileTypeExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use mtlc_support::files::{self, FileSet};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            fs::write(folder.path(name), content).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A set that writes `new` to each of `names`.
    fn set(&self, names: &[&str]) -> FileSet {
        let mut set = FileSet::new();
        for name in names {
            set.add(&self.path(name), b"new").unwrap();
        }
        set
    }

    /// Everything in the folder, as `name=content`.
    fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(|entry| {
            let entry = entry.unwrap();
            let content = fs::read_to_string(entry.path()).unwrap_or_else(|_| "?".into());
            format!("{}={content}", entry.file_name().display())
        });
        let mut listing: Vec<_> = entries.collect();
        listing.sort();
        listing
    }
}

#[test]
fn a_commit_creates_replaces_and_removes() {
    let folder = Folder::with(&[("a", "old"), ("stale", "old")]);
    let mut set = folder.set(&["a", "b"]);
    set.remove(&folder.path("stale"));
    set.remove(&folder.path("absent"));
    set.commit().unwrap();
    assert_eq!(folder.listing(), ["a=new", "b=new"]);
}

#[test]
fn a_failed_writer_leaves_nothing() {
    let folder = Folder::with(&[("a", "old")]);
    let mut set = folder.set(&["a"]);
    let failed = set.add_with(&folder.path("b"), |file| {
        file.write_all(&[0; 100_000])?;
        Err(io::Error::other("no space"))
    });
    let expected = format!("cannot write {}: no space", folder.path("b").display());
    assert_eq!(failed.unwrap_err().to_string(), expected);
    drop(set);
    assert_eq!(folder.listing(), ["a=old"]);
}

#[test]
fn a_failed_rename_undoes_the_earlier_ones() {
    let folder = Folder::with(&[("a", "old"), ("stale", "old")]);
    let mut set = folder.set(&["a", "b"]);
    set.remove(&folder.path("stale"));
    set.add(&folder.path("c"), b"new").unwrap();
    fs::create_dir(folder.path("c")).unwrap();
    assert_eq!(set.commit().unwrap_err().path, folder.path("c"));
    assert_eq!(folder.listing(), ["a=old", "c=?", "stale=old"]);
}

#[test]
fn bad_targets_are_refused_before_the_commit() {
    let folder = Folder::with(&[]);
    symlink("loop", folder.path("loop")).unwrap();
    symlink("a", folder.path("alias")).unwrap();
    let mut set = folder.set(&["a"]);
    let mut cause = |name| set.add(&folder.path(name), b"").unwrap_err().error.to_string();
    assert_eq!(cause("."), "it is a folder");
    assert_eq!(cause("absent/"), "it is a folder");
    assert_eq!(cause("absent/k"), "its folder does not exist");
    assert_eq!(cause("loop"), "its symbolic links form a loop");
    assert_eq!(cause("alias"), "two outputs have this path");
}

#[test]
fn permissions_are_those_of_a_plain_write() {
    let folder = Folder::with(&[("plain", ""), ("kept", "")]);
    fs::set_permissions(folder.path("kept"), Permissions::from_mode(0o750)).unwrap();
    folder.set(&["fresh", "kept"]).commit().unwrap();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("fresh"), mode("kept")), (mode("plain"), 0o750));
}

#[test]
fn links_are_followed_even_when_they_dangle() {
    let folder = Folder::with(&[("a", "old")]);
    symlink("a", folder.path("to-a")).unwrap();
    symlink("b", folder.path("to-b")).unwrap();
    folder.set(&["to-a", "to-b"]).commit().unwrap();
    assert_eq!(folder.listing(), ["a=new", "b=new", "to-a=new", "to-b=new"]);
    assert!(folder.path("to-a").is_symlink() && folder.path("to-b").is_symlink());
}

#[test]
fn a_pipe_is_written_to_and_not_replaced() {
    let folder = Folder::with(&[]);
    let pipe = folder.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!(files::is_stream(&pipe) && files::is_stream(Path::new("/dev/null")));
    let set = folder.set(&["pipe"]);
    let received = thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read(&pipe));
        set.commit().unwrap();
        reader.join().unwrap().unwrap()
    });
    assert_eq!(received, b"new");
    assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
}
