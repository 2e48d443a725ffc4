//! `@FILE` on the command line, which stands for the arguments in that file.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use mtlc_driver::Error;

/// A command line without `@FILE`s.
#[derive(Default)]
pub struct Expanded {
    pub arguments: Vec<OsString>,
    /// The regular files that were read.
    pub files: Vec<PathBuf>,
    /// Why the first file that could not be expanded was not. The others still are, because they
    /// may say how to report it.
    pub error: Option<Error>,
}

/// Expands `arguments`, of which the first is the program. Nothing after `--` is expanded.
pub fn expand(mut arguments: impl Iterator<Item = OsString>) -> Expanded {
    let mut expanded = Expanded::default();
    expanded.arguments.extend(arguments.next());
    let mut is_literal = false;
    expanded.add(arguments.collect(), &mut Vec::new(), &mut is_literal);
    expanded
}

impl Expanded {
    /// `open` are the files whose arguments are being added.
    fn add(&mut self, arguments: Vec<OsString>, open: &mut Vec<PathBuf>, is_literal: &mut bool) {
        for argument in arguments {
            *is_literal |= argument == "--";
            let path = match argument.as_bytes() {
                [b'@', path @ ..] if !path.is_empty() && !*is_literal => {
                    PathBuf::from(OsString::from_vec(path.to_vec()))
                }
                _ => {
                    self.arguments.push(argument);
                    continue;
                }
            };
            let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
            let inner = if open.contains(&identity) {
                Err(Error::Usage(format!("the response file {} includes itself", path.display())))
            } else {
                read(&path)
            };
            match inner {
                Ok(inner) => {
                    self.files.extend(path.is_file().then_some(path));
                    open.push(identity);
                    self.add(inner, open, is_literal);
                    open.pop();
                }
                Err(error) => self.error = self.error.take().or(Some(error)),
            }
        }
    }
}

fn read(path: &Path) -> Result<Vec<OsString>, Error> {
    let mut text = mtlc_support::files::read_input(path)
        .map_err(|source| Error::Read { path: path.into(), source })?;
    let wrong = |problem| Error::Usage(format!("the response file {} {problem}", path.display()));
    if text.contains(&0) {
        return Err(wrong("is not text; save it as UTF-8"));
    }
    text.retain(|&byte| byte != b'\r');
    let words = shlex::bytes::split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
    let words = words.ok_or_else(|| wrong("ends inside quotes or after a backslash"))?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}
