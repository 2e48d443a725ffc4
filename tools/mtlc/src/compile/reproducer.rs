//! An archive with what it takes to repeat an internal error.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs, io,
    path::{self, Component, Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
};

use mtlc_commands::signals;
use mtlc_driver::{Diagnostic, Error, Remark};
use mtlc_support::files;
use tar::EntryType;

use crate::{console, response};

/// A larger input is left out.
const MAX_INPUT_BYTES: u64 = 256 << 20;
/// Standard input is copied before anything has gone wrong, so less of it is kept.
const MAX_STDIN_BYTES: usize = 16 << 20;

static STDIN: OnceLock<Vec<u8>> = OnceLock::new();
/// The files that the compilation has read besides its inputs.
static INCLUDED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Keeps what was read from standard input, which cannot be read again.
pub fn keep_stdin(bytes: &[u8]) {
    if bytes.len() <= MAX_STDIN_BYTES {
        STDIN.get_or_init(|| bytes.to_vec());
    }
}

/// Runs a compilation of `inputs`. An internal error gets a reproducer, and a crash is reported as
/// one before the process ends.
pub fn guard<T>(
    inputs: &[PathBuf],
    include_folders: &[PathBuf],
    compile: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    files::list_inputs_in(&INCLUDED);
    let named = Named { inputs: inputs.to_vec(), include_folders: include_folders.to_vec() };
    let owned = named.clone();
    let report = move |signal: &str| {
        console::report(&attach(&Error::Internal(format!("mtlc crashed with {signal}")), &owned));
    };
    signals::reporting_crashes(report, compile).map_err(|error| match error.diagnostic().kind {
        "internal" => Error::Rejected(attach(&error, &named).into()),
        _ => error,
    })
}

/// The paths on the command line.
#[derive(Clone)]
struct Named {
    inputs: Vec<PathBuf>,
    include_folders: Vec<PathBuf>,
}

fn attach(error: &Error, named: &Named) -> Diagnostic {
    let mut message = error.diagnostic();
    let note = match write(&message.rendered, named) {
        Ok(path) => format!("the inputs and the command are saved in {}", path.display()),
        Err(error) => format!("cannot save a reproducer in {}: {error}", env::temp_dir().display()),
    };
    message.rendered += &format!("note: {note}\n");
    let mut remark = Remark::default();
    remark.message = note;
    message.notes.push(remark);
    message
}

/// The files keep their places relative to each other, so that each `#include` finds the same one.
fn write(error: &str, Named { inputs, include_folders }: &Named) -> io::Result<PathBuf> {
    let file = tempfile::Builder::new().prefix("mtlc-crash-").suffix(".tar").tempfile()?;
    let mut archive = tar::Builder::new(file);
    let mut add = |name: &Path, kind: EntryType, bytes: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_mode(if kind.is_dir() { 0o755 } else { 0o644 });
        archive.append_data(&mut header, Path::new("mtlc-crash").join(name), bytes)
    };

    let included = INCLUDED.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let files: BTreeSet<_> = inputs.iter().chain(&included).filter(|path| *path != "-").collect();
    // Standard input includes from the current folder.
    let current = inputs.iter().any(|input| input == "-").then(|| PathBuf::from("."));
    let folders: Vec<_> = current.iter().chain(include_folders).collect();
    let beside = files.iter().map(|file| file.join(".."));
    let root = common_folder(beside.chain(folders.iter().map(PathBuf::from)));
    let saved = |path: &Path| {
        let path = absolute(path);
        Path::new("files").join(path.strip_prefix(&root).unwrap_or(&path))
    };

    let mut arguments = response::expand(env::args_os()).arguments.split_off(1);
    let mut script = format!("# mtlc {} said:\n", env!("CARGO_PKG_VERSION"));
    script.extend(error.lines().flat_map(|line| ["# ", line, "\n"]));
    for file in files {
        let is_small = |file: fs::Metadata| file.is_file() && file.len() <= MAX_INPUT_BYTES;
        if fs::metadata(file).is_ok_and(is_small) {
            add(&saved(file), EntryType::Regular, &fs::read(file)?)?;
            let uses = arguments.iter_mut().filter(|argument| *argument == file.as_os_str());
            uses.for_each(|argument| *argument = saved(file).into());
        } else {
            script += &format!("# Not saved, being too large or a stream: {file:?}\n");
        }
    }
    // These come first, so they are searched before the folders that they stand for.
    for folder in folders.iter().rev().map(|folder| saved(folder)) {
        add(&folder, EntryType::Directory, &[])?;
        arguments.splice(1..1, ["-I".into(), folder.into()]);
    }
    let mut redirection = "";
    if let Some(bytes) = STDIN.get() {
        add(Path::new("stdin"), EntryType::Regular, bytes)?;
        redirection = " < stdin";
    } else if current.is_some() {
        script += "# Not saved, being too large: standard input\n";
    }
    let arguments: Vec<String> = arguments.iter().map(quote).collect();
    script += &format!("cd \"$(dirname \"$0\")\" && mtlc {}{redirection}\n", arguments.join(" "));
    add(Path::new("reproduce.sh"), EntryType::Regular, script.as_bytes())?;
    Ok(archive.into_inner()?.keep()?.1)
}

/// The innermost folder that holds all of `folders`.
fn common_folder(folders: impl Iterator<Item = PathBuf>) -> PathBuf {
    let common = folders.map(|folder| absolute(&folder)).reduce(|a, b| {
        a.components().zip(b.components()).map_while(|(a, b)| (a == b).then_some(a)).collect()
    });
    common.unwrap_or_default()
}

/// Without `..`, which an archive cannot hold. Links are not followed.
fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

fn quote(argument: &OsString) -> String {
    // An argument has no NUL, the one character that cannot be quoted.
    shlex::try_quote(&argument.to_string_lossy()).unwrap_or_default().into_owned()
}
