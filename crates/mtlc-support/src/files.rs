//! Reading inputs of bounded size, and writing files whole or not at all.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
};

use crate::cleanup::{self, Kind, Temporary};

/// The most bytes in an input that is a regular file.
const MAX_FILE_BYTES: u64 = 16 << 30;
/// The most bytes in any other input, whose size shows only as it is read.
const MAX_STREAM_BYTES: u64 = 2 << 30;

static WATCHED_INPUTS: OnceLock<&Mutex<Vec<PathBuf>>> = OnceLock::new();

/// Whether `path` is a device, a pipe or an open descriptor, such as `/dev/null` or `/dev/stdout`.
/// It is written to and never replaced, and nothing belongs beside it.
pub fn is_stream(path: &Path) -> bool {
    // These are links, and lead to a regular file when the shell redirects to one.
    const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    DESCRIPTORS.iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Has [`read_input`] add each regular file to `list` from now on, so that a command knows them even
/// if it crashes. A process has one such list.
pub fn list_inputs_in(list: &'static Mutex<Vec<PathBuf>>) {
    WATCHED_INPUTS.get_or_init(|| list);
}

/// The bytes of an input, with room for one more. One that is over the limit, or too large for the
/// memory, is an error.
pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let found = file.metadata()?;
    if !found.is_file() {
        return read_stream(file);
    }
    if let Some(list) = WATCHED_INPUTS.get() {
        list.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
    }
    if found.len() > MAX_FILE_BYTES {
        let (size, limit) = (found.len(), MAX_FILE_BYTES >> 30);
        return Err(io::Error::other(format!("it has {size} bytes, and the limit is {limit} GiB")));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(found.len() as usize + 1)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

/// Like [`read_input`], for a pipe or a device, which may never end.
pub fn read_stream(mut stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.by_ref().take(MAX_STREAM_BYTES - 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MAX_STREAM_BYTES - 1 && stream.read(&mut [0])? > 0 {
        let limit = MAX_STREAM_BYTES >> 30;
        return Err(io::Error::other(format!(
            "a stream must be shorter than {limit} GiB; put the input in a file"
        )));
    }
    Ok(bytes)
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
    /// The innermost first. They come after `changes`, so as to be empty when they are dropped.
    new_folders: Vec<Temporary>,
}

#[derive(Debug)]
struct Change {
    /// As the caller spelled it.
    path: PathBuf,
    /// The file that `path` leads to.
    target: PathBuf,
    /// `None` removes the target.
    content: Option<Temporary>,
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
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            writer.flush()
        };
        self.stage(path, fill).map_err(|error| FileError { path: path.into(), error })
    }

    /// Adds an empty file, for the caller to fill before the commit.
    pub fn add_empty(&mut self, path: &Path) -> Result<File, FileError> {
        self.stage(path, File::try_clone).map_err(|error| FileError { path: path.into(), error })
    }

    /// Makes a folder and those around it. They stay only if a file is committed in them.
    pub fn create_folder(&mut self, path: &Path) -> Result<(), FileError> {
        let missing: Vec<&Path> =
            path.ancestors().take_while(|folder| *folder != "" && !folder.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            let create = || fs::create_dir_all(folder).map(|()| ((), folder.to_owned()));
            let ((), folder) = Temporary::new(Kind::EmptyFolder, create)
                .map_err(|error| FileError { path: path.into(), error })?;
            self.new_folders.insert(0, folder);
        }
        Ok(())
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
        for (path, content) in &self.streams {
            let mut content: &File = content;
            let copied = content
                .rewind()
                .and_then(|()| File::options().append(true).open(path))
                .and_then(|mut stream| io::copy(&mut content, &mut stream));
            copied.map_err(|error| FileError { path: path.clone(), error })?;
        }
        cleanup::uninterrupted(|| {
            let mut done = Vec::new();
            for Change { path, target, content } in &self.changes {
                match replace(target, content.as_ref()) {
                    Ok(earlier) => done.push((target.as_path(), earlier)),
                    Err(error) => {
                        return Err(FileError { path: path.clone(), error: undo(done, error) });
                    }
                }
            }
            Ok(())
        })
    }

    fn stage<T>(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        if is_stream(path) {
            let content = tempfile::tempfile()?;
            let filled = fill(&content)?;
            self.streams.push((path.into(), content));
            return Ok(filled);
        }
        let target = resolve(path)?;
        if self.targets.contains(&target) {
            return Err(io::Error::other("two outputs have this path"));
        }
        // Made here, not by tempfile, to get the permissions of any new file.
        let (file, content) = beside(&target, |path| File::create_new(path))?;
        if let Ok(earlier) = fs::metadata(&target) {
            file.set_permissions(earlier.permissions())?;
        }
        let filled = fill(&file)?;
        self.targets.insert(target.clone());
        self.changes.push(Change { path: path.into(), target, content: Some(content) });
        Ok(filled)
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
) -> io::Result<(F, Temporary)> {
    let folder = target.parent().unwrap_or(target);
    Temporary::new(Kind::File, || {
        Ok(tempfile::Builder::new().prefix(".mtlc-").make_in(folder, create)?.keep()?)
    })
}

/// Replaces or removes `target`, and returns what it held before.
fn replace(target: &Path, content: Option<&Temporary>) -> io::Result<Option<Temporary>> {
    let keep = |copy: &Path| match fs::hard_link(target, copy) {
        // Some file systems have no hard links.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            fs::copy(target, copy).map(drop).inspect_err(|_| _ = fs::remove_file(copy))
        }
        linked => linked,
    };
    let earlier = target.is_file().then(|| beside(target, keep)).transpose()?;
    match content {
        Some(content) => fs::rename(content.path(), target)?,
        None => fs::remove_file(target)?,
    }
    Ok(earlier.map(|((), copy)| copy))
}

/// Takes back the changes made before `error`, and adds to it any that cannot be.
fn undo(done: Vec<(&Path, Option<Temporary>)>, mut error: io::Error) -> io::Error {
    for (target, earlier) in done {
        let undone = match earlier {
            Some(earlier) => fs::rename(earlier.path(), target),
            None => fs::remove_file(target),
        };
        if let Err(cause) = undone {
            let message = format!("{error}; and cannot restore {}: {cause}", target.display());
            error = io::Error::new(error.kind(), message);
        }
    }
    error
}
