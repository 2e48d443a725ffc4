//! Input files.

use std::path::{self, Path, PathBuf};

use crate::{Error, Language};

/// One input.
#[derive(Clone, Debug)]
pub struct Source {
    /// As the user wrote it. Messages use this.
    pub(crate) path: PathBuf,
    pub(crate) is_file: bool,
    /// The path from the folder that holds all inputs. Outputs use this, so that they do not depend
    /// on where the build runs.
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
    pub(crate) language: Language,
}

impl Source {
    /// Reads a file, in the language of its extension, or else in MLIR.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // The parser appends a byte, for which this leaves room.
        let bytes = mtlc_format::files::read_input(path)
            .map_err(|source| Error::Read { path: path.to_owned(), source })?;
        let language = Language::of(path).unwrap_or_default();
        Ok(Self { path: path.to_owned(), is_file: true, language, ..Self::new("", bytes) })
    }

    /// An input that is not a file. Messages call it `name`. It is MLIR until
    /// [`in_language`](Self::in_language) says otherwise.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        Self {
            path: name.into(),
            is_file: false,
            name: name.to_owned(),
            bytes,
            language: Language::Mlir,
        }
    }

    /// The same input, to be read as `language`.
    pub fn in_language(self, language: Language) -> Self {
        Self { language, ..self }
    }

    /// A line of a text, counted from 1, without its newline.
    pub(crate) fn line(&self, number: u32) -> Option<&[u8]> {
        let index = (number as usize).checked_sub(1).filter(|_| !self.is_bytecode())?;
        let starts = memchr::memchr_iter(b'\n', &self.bytes).map(|newline| newline + 1);
        let rest = &self.bytes[[0].into_iter().chain(starts).nth(index)?..];
        Some(&rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())])
    }

    pub(crate) fn is_bytecode(&self) -> bool {
        self.bytes.starts_with(b"ML\xefR")
    }

    pub(crate) fn is_utf16(&self) -> bool {
        self.bytes.starts_with(b"\xff\xfe") || self.bytes.starts_with(b"\xfe\xff")
    }
}

/// Gives each file its [`Source::name`].
pub(crate) fn name_files(sources: &mut [Source]) {
    let absolute = |source: &Source| {
        let path = path::absolute(&source.path).unwrap_or_else(|_| source.path.clone());
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        folder
            .zip(path.file_name())
            .map_or_else(|| path.clone(), |(folder, file)| folder.join(file))
    };
    let mut files: Vec<_> = sources
        .iter_mut()
        .filter(|source| source.is_file)
        .map(|source| (absolute(source), source))
        .collect();
    let Some((first, _)) = files.first() else { return };
    let holds_all = |folder: &&Path| files.iter().all(|(path, _)| path.starts_with(folder));
    let root = first.ancestors().skip(1).find(holds_all).unwrap_or(Path::new("")).to_owned();
    for (path, source) in &mut files {
        source.name = path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned();
    }
}
