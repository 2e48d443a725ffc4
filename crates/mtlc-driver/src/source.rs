//! Input files.

use std::path::{self, Path};

use mtlc_onnx::Bytes;
use mtlc_support::input::InputFile;

use crate::{Error, Language};

/// One input.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) file: InputFile,
    pub(crate) language: Language,
    /// The contents of a model, in place of the file's bytes. They are mapped and not read.
    pub(crate) mapped: Option<Bytes>,
}

impl Source {
    /// Reads a file, in the language of its extension, or else in MLIR.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_as(&path, Language::of(path.as_ref()).unwrap_or_default())
    }

    /// Reads a file in `language`, whatever its extension. A model is mapped, and must not be
    /// rewritten until its [`Compilation`](crate::Compilation) is dropped.
    pub fn read_as(path: impl AsRef<Path>, language: Language) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |source| Error::Read { path: path.to_owned(), source };
        if language != Language::Onnx {
            return Ok(Self {
                file: InputFile::read(path, "").map_err(failed)?,
                language,
                mapped: None,
            });
        }
        let mapped = Some(mtlc_onnx::map(path).map_err(failed)?);
        Ok(Self { file: unread(path), language, mapped })
    }

    /// An input that is not a file. Messages call it `name`. It is MLIR until
    /// [`in_language`](Self::in_language) says otherwise.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { file: InputFile::new(name, bytes.into()), language: Language::Mlir, mapped: None }
    }

    /// The same input, to be read as `language`.
    pub fn in_language(self, language: Language) -> Self {
        Self { language, ..self }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.mapped.as_deref().unwrap_or(&self.file.bytes)
    }
}

/// Gives each file its [`InputFile::name`].
pub(crate) fn name_files(sources: &mut [Source]) {
    let absolute = |source: &InputFile| {
        let path = path::absolute(&source.path).unwrap_or_else(|_| source.path.clone());
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        folder
            .zip(path.file_name())
            .map_or_else(|| path.clone(), |(folder, file)| folder.join(file))
    };
    let mut files: Vec<_> = sources
        .iter_mut()
        .map(|source| &mut source.file)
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

/// A file whose contents no message or output quotes.
pub(crate) fn unread(path: &Path) -> InputFile {
    InputFile { path: path.to_owned(), is_file: true, name: String::new(), bytes: Vec::new() }
}
