//! What must not outlive the process: temporary files and folders, and child processes.
//!
//! Destructors remove them in the ordinary course. They are also listed here, so that a command
//! that a signal ends can call [`abandon_work`]. Nothing in this module handles a signal.

use std::{
    collections::BTreeMap,
    fs, io, mem,
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard, PoisonError, RwLock,
        atomic::{AtomicBool, Ordering},
    },
};

/// Whether each child leads a process group.
pub(crate) static OWN_GROUPS: AtomicBool = AtomicBool::new(false);
/// Held for reading by work that must not be cut short.
static GATE: RwLock<()> = RwLock::new(());
static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { paths: BTreeMap::new(), children: Vec::new() });

pub(crate) struct Leftovers {
    /// Numbered in the order of their creation.
    paths: BTreeMap<u64, (PathBuf, Kind)>,
    /// Those that have not been waited for.
    pub children: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    File,
    /// A folder, with all that is in it.
    Tree,
    /// A folder, unless something has been put in it.
    EmptyFolder,
}

pub(crate) fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, which is brief and does not call this again. [`abandon_work`] waits for its end.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _gate = GATE.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Kills the children and removes the temporary files. The process must then end: any thread that
/// would make more of either waits for ever.
pub fn abandon_work() {
    let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
    let leftovers = leftovers();
    leftovers.children.iter().for_each(|&child| kill_and_wait(child));
    leftovers.paths.values().rev().for_each(|(path, kind)| remove(path, *kind));
    mem::forget((gate, leftovers));
}

/// A path that is removed on drop.
#[derive(Debug)]
pub(crate) struct Temporary {
    number: u64,
    path: PathBuf,
}

impl Temporary {
    /// Takes charge of the path that `create` makes.
    pub fn new<T>(
        kind: Kind,
        create: impl FnOnce() -> io::Result<(T, PathBuf)>,
    ) -> io::Result<(T, Self)> {
        let mut leftovers = leftovers();
        let (made, path) = create()?;
        let number = leftovers.paths.last_key_value().map_or(0, |(last, _)| last + 1);
        leftovers.paths.insert(number, (path.clone(), kind));
        Ok((made, Self { number, path }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let paths = &mut leftovers().paths;
        if let Some((path, kind)) = paths.remove(&self.number) {
            remove(&path, kind);
        }
    }
}

/// A new folder among the system's temporary files, removed on drop.
#[derive(Debug)]
pub struct TempFolder(Temporary);

impl TempFolder {
    /// Its name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        let create = || Ok(((), tempfile::Builder::new().prefix(prefix).tempdir()?.keep()));
        Temporary::new(Kind::Tree, create).map(|((), folder)| Self(folder))
    }

    /// It is absolute.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

fn remove(path: &Path, kind: Kind) {
    match kind {
        Kind::File => _ = fs::remove_file(path),
        Kind::EmptyFolder => _ = fs::remove_dir(path),
        // A process that has just been killed may still add a file.
        Kind::Tree => _ = (0..3).any(|_| fs::remove_dir_all(path).is_ok()),
    }
}

pub(crate) fn kill_group(leader: u32) {
    #[cfg(unix)]
    if OWN_GROUPS.load(Ordering::Relaxed) {
        // SAFETY: The call touches no memory. The group is the one made for this child.
        unsafe { libc::killpg(leader.cast_signed(), libc::SIGKILL) };
    }
}

/// Ends a child that another thread is waiting for.
fn kill_and_wait(child: u32) {
    kill_group(child);
    #[cfg(unix)]
    // SAFETY: The status may be null. No one has waited for the child, so the id is still its own.
    unsafe {
        libc::kill(child.cast_signed(), libc::SIGKILL);
        libc::waitpid(child.cast_signed(), std::ptr::null_mut(), 0);
    }
}
