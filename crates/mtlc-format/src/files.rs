//! The names of an executable's companion files, and writing files whole or not at all.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempPath};

/// `OUT.mtl1.json` for `OUT.mtl1`.
pub fn manifest_path(executable: &Path) -> PathBuf {
    executable.with_added_extension("json")
}

/// `OUT.mtl1.safetensors` for `OUT.mtl1`.
pub fn weights_path(executable: &Path) -> PathBuf {
    executable.with_added_extension("safetensors")
}

/// Whether `path` is a device, a pipe or an open descriptor, such as `/dev/null` or `/dev/stdout`.
/// It is written to and never replaced, and nothing belongs beside it.
pub fn is_stream(path: &Path) -> bool {
    // These are links, and lead to a regular file when the shell redirects to one.
    const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    DESCRIPTORS.iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {error}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub error: io::Error,
}

/// Files that appear together at [`commit`](Self::commit). Until then, their content is in
/// temporary files, which dropping the set removes.
///
/// A symbolic link is followed and stays a link. A file that is replaced keeps its permissions.
#[derive(Debug, Default)]
pub struct FileSet {
    streams: Vec<(PathBuf, File)>,
    changes: Vec<Change>,
    targets: HashSet<PathBuf>,
}

#[derive(Debug)]
struct Change {
    /// As the caller spelled it.
    path: PathBuf,
    /// The file that `path` leads to.
    target: PathBuf,
    /// `None` removes the target.
    content: Option<TempPath>,
}

impl FileSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file that holds `bytes`. Its folder must exist.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
        self.add_with(path, |file| file.write_all(bytes))
    }

    /// Adds a file that holds what `write` writes, which it does at once.
    pub fn add_with(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), FileError> {
        self.stage(path, write).map_err(|error| FileError { path: path.into(), error })
    }

    /// Has the commit remove the file at `path`, if there is one: a companion of an earlier output
    /// that the new one lacks.
    pub fn remove(&mut self, path: &Path) {
        if path.is_file() {
            self.changes.push(Change { path: path.into(), target: path.into(), content: None });
        }
    }

    /// Puts every file in its place. After a failure, all regular files are as they were.
    pub fn commit(self) -> Result<(), FileError> {
        // Streams go first: they are the likeliest to fail, and cannot be taken back.
        for (path, mut content) in self.streams {
            let copied = content
                .rewind()
                .and_then(|()| File::options().append(true).open(&path))
                .and_then(|mut stream| io::copy(&mut content, &mut stream));
            copied.map_err(|error| FileError { path, error })?;
        }
        let mut done = Vec::new();
        for Change { path, target, content } in self.changes {
            match replace(&target, content) {
                Ok(earlier) => done.push((target, earlier)),
                Err(error) => return Err(FileError { path, error: undo(done, error) }),
            }
        }
        Ok(())
    }

    fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            writer.flush()
        };
        if is_stream(path) {
            let content = tempfile::tempfile()?;
            fill(&content)?;
            self.streams.push((path.into(), content));
            return Ok(());
        }
        let target = resolve(path)?;
        if self.targets.contains(&target) {
            return Err(io::Error::other("two outputs have this path"));
        }
        // Made here, not by tempfile, to get the permissions of any new file.
        let content = beside(&target, |path| File::create_new(path))?;
        if let Ok(earlier) = fs::metadata(&target) {
            content.as_file().set_permissions(earlier.permissions())?;
        }
        fill(content.as_file())?;
        self.targets.insert(target.clone());
        let content = Some(content.into_temp_path());
        self.changes.push(Change { path: path.into(), target, content });
        Ok(())
    }
}

/// The file that writing to `path` would change, without links in its path. It need not exist.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    /// Linux's bound on a chain of links.
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let names_folder =
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
        else {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"));
        };
        let folder = folder.canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
            _ => error,
        })?;
        if !path.is_symlink() {
            return Ok(folder.join(name));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Has `create` make a temporary file in the folder of `target`, so that a rename is atomic.
fn beside<F>(
    target: &Path,
    create: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".mtlc-").make_in(folder, create)
}

/// Replaces or removes `target`, and returns what it held before.
fn replace(target: &Path, content: Option<TempPath>) -> io::Result<Option<TempPath>> {
    let keep = |copy: &Path| match fs::hard_link(target, copy) {
        // Some file systems have no hard links.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            fs::copy(target, copy).map(drop)
        }
        linked => linked,
    };
    let earlier = target.is_file().then(|| beside(target, keep)).transpose()?;
    match content {
        Some(content) => content.persist(target)?,
        None => fs::remove_file(target)?,
    }
    Ok(earlier.map(NamedTempFile::into_temp_path))
}

/// Takes back the changes made before `error`, and adds to it any that cannot be.
fn undo(done: Vec<(PathBuf, Option<TempPath>)>, mut error: io::Error) -> io::Error {
    for (target, earlier) in done {
        let undone = match earlier {
            Some(earlier) => earlier.persist(&target).map_err(io::Error::from),
            None => fs::remove_file(&target),
        };
        if let Err(cause) = undone {
            let message = format!("{error}; and cannot restore {}: {cause}", target.display());
            error = io::Error::new(error.kind(), message);
        }
    }
    error
}
