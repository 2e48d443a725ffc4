//! Holds a compilation to the inputs that a build system knows of.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use mtlc_support::files;

use crate::Error;

/// Refuses the first of the files that were `read` which no line of `list` names.
pub fn check<'a>(list: &Path, mut read: impl Iterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let text =
        files::read_input(list).map_err(|source| Error::Read { path: list.into(), source })?;
    let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).split(|&it| it == b'\n');
    let paths = lines.map(|line| OsStr::from_bytes(line.strip_suffix(b"\r").unwrap_or(line)));
    let declared: HashSet<_> = paths.flat_map(fs::canonicalize).collect();
    let is_declared = |path: &Path| path.canonicalize().is_ok_and(|path| declared.contains(&path));
    read.find(|path| !is_declared(path)).map_or(Ok(()), |path| {
        let cause = "it is not a declared input; add it to the inputs of the build rule";
        Err(Error::Read { path: path.clone(), source: io::Error::other(cause) })
    })
}
