//! The search for the files that a shader includes.

use std::path::{Path, PathBuf};

use mtlc_support::{
    Diagnostic, DiagnosticKind, Result,
    input::{Includes, InputFile},
};

use crate::File;

/// Finds and keeps the files that a shader includes.
pub(super) struct Finder<'a> {
    pub(super) input: &'a InputFile,
    pub(super) folders: &'a [PathBuf],
    pub(super) includes: &'a mut Includes,
}

impl Finder<'_> {
    /// The file that `#include` means by `name` in the file called `from`. One file always has one
    /// name.
    pub(super) fn find(&mut self, name: &str, from: &str) -> Result<File> {
        let error = |message| Diagnostic::new(DiagnosticKind::Invalid, None, message);
        let known = || [self.input].into_iter().chain(self.includes.files.iter());
        let includer = known().find(|file| file.name == from).unwrap_or(self.input);
        let beside = |path: &Path| path.parent().unwrap_or(Path::new("")).join(name);
        let (path, label) = [(beside(&includer.path), beside(Path::new(from)))]
            .into_iter()
            .chain(self.folders.iter().map(|folder| (folder.join(name), PathBuf::from(name))))
            .find(|(path, _)| {
                let is_file = path.is_file();
                self.includes.absent.extend((!is_file).then(|| path.clone()));
                is_file
            })
            .ok_or_else(|| {
                error(format!("cannot find `{name}`")).help("-I adds a folder to look in")
            })?;
        let real = path.canonicalize().ok();
        if let Some(file) =
            known().find(|file| file.is_file && file.path.canonicalize().ok() == real)
        {
            return Ok(File::new(&file.name, &file.bytes));
        }
        let mut file = InputFile::read(&path, &label.to_string_lossy())
            .map_err(|cause| error(format!("cannot read {}: {cause}", path.display())))?;
        while known().any(|other| other.name == file.name) {
            file.name.insert_str(0, "include/");
        }
        let text = File::new(&file.name, &file.bytes);
        self.includes.files.push(file);
        Ok(text)
    }
}
