//! The files that a compilation reads.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{Position, files};

/// An input, or a file that one includes.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// As the user wrote it. Messages use this.
    pub path: PathBuf,
    pub is_file: bool,
    /// The path from the folder that holds all inputs. Outputs use this, so that they do not depend
    /// on where the build runs.
    pub name: String,
    /// Without a byte order mark.
    pub bytes: Vec<u8>,
}

impl InputFile {
    /// Reads the file at `path`, which outputs call `name`.
    pub fn read(path: &Path, name: &str) -> io::Result<Self> {
        let bytes = files::read_input(path)?;
        Ok(Self { path: path.to_owned(), is_file: true, ..Self::new(name, bytes) })
    }

    /// An input that is not a file.
    pub fn new(name: &str, mut bytes: Vec<u8>) -> Self {
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        Self { path: name.into(), is_file: false, name: name.to_owned(), bytes }
    }

    /// A line of a text, counted from 1, without its newline.
    pub fn line(&self, number: u32) -> Option<&[u8]> {
        let index = (number as usize).checked_sub(1).filter(|_| !self.is_bytecode())?;
        let starts = memchr::memchr_iter(b'\n', &self.bytes).map(|newline| newline + 1);
        let rest = &self.bytes[[0].into_iter().chain(starts).nth(index)?..];
        Some(&rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())])
    }

    /// Whether this is MLIR's bytecode.
    pub fn is_bytecode(&self) -> bool {
        self.bytes.starts_with(b"ML\xefR")
    }

    /// The place of a message about the file as a whole.
    pub fn position(&self) -> Position {
        Position { file: self.name.clone(), line: 0, column: 0 }
    }
}

/// All that decides a compilation's result beside its inputs and options.
#[derive(Debug, Default)]
pub struct Includes {
    /// The files that were included.
    pub files: Vec<InputFile>,
    /// Where a search found nothing. A file that appears there may be included in place of another.
    pub absent: Vec<PathBuf>,
    /// Whether the result may depend on more than these, such as the date.
    pub is_incomplete: bool,
}
