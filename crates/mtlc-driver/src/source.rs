//! Input files.

use std::path::{self, Component, Path, PathBuf};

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
    let files = sources.iter_mut().map(|source| &mut source.file);
    let mut files: Vec<_> = files.filter(|file| file.is_file).collect();
    let paths = |form: fn(&Path) -> PathBuf| Vec::from_iter(files.iter().map(|it| form(&it.path)));
    // A build system may reach its sources through links, whose targets differ between checkouts. So
    // links are followed only where the paths do not say how the files lie to each other.
    let mut names = from_common_folder(&paths(absolute));
    let goes_up = |name: &PathBuf| name.components().any(|part| part == Component::ParentDir);
    let is_mixed = files.windows(2).any(|it| it[0].path.is_absolute() != it[1].path.is_absolute());
    if is_mixed || names.iter().any(goes_up) {
        names = from_common_folder(&paths(in_real_folder));
    }
    for (file, name) in files.iter_mut().zip(names) {
        file.name = name.to_string_lossy().into_owned();
    }
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn in_real_folder(path: &Path) -> PathBuf {
    let path = absolute(path);
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, file)| folder.join(file))
}

/// Each of `paths` from the folder that holds them all.
fn from_common_folder(paths: &[PathBuf]) -> Vec<PathBuf> {
    let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
    let root = paths.first().and_then(|first| first.ancestors().skip(1).find(holds_all));
    let root = root.unwrap_or(Path::new(""));
    paths.iter().map(|path| path.strip_prefix(root).unwrap_or(path).to_owned()).collect()
}

/// A file whose contents no message or output quotes.
pub(crate) fn unread(path: &Path) -> InputFile {
    InputFile { path: path.to_owned(), is_file: true, name: String::new(), bytes: Vec::new() }
}
