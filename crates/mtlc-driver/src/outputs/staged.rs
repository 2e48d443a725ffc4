//! The files of one `write`, none of which may be an input or another of them.

use std::{
    collections::HashSet,
    fs::File,
    path::{Path, PathBuf},
};

use mtlc_support::files::{self, FileSet};

use crate::{Error, weights::WeightsFile};

pub struct Staged {
    files: FileSet,
    inputs: HashSet<PathBuf>,
    targets: HashSet<PathBuf>,
}

impl Staged {
    pub fn new<'a>(inputs: impl Iterator<Item = &'a PathBuf>) -> Self {
        let inputs = inputs.flat_map(|path| files::resolve(path)).collect();
        Self { files: FileSet::new(), inputs, targets: HashSet::new() }
    }

    /// The folder is removed again unless the files are written.
    pub fn create_folder(&mut self, folder: &Path) -> Result<(), Error> {
        Ok(self.files.create_folder(folder)?)
    }

    pub fn create_folder_of(&mut self, file: &Path) -> Result<(), Error> {
        let folder = file.parent().filter(|_| !files::is_stream(file));
        folder.map_or(Ok(()), |folder| self.create_folder(folder))
    }

    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        self.claim(path)?;
        Ok(self.files.add(path, bytes)?)
    }

    /// Adds a file for the caller to fill.
    pub fn add_empty(&mut self, path: &Path) -> Result<File, Error> {
        self.claim(path)?;
        Ok(self.files.add_empty(path)?)
    }

    /// Without weights, removes those of an earlier compilation.
    pub fn add_weights(
        &mut self,
        path: &Path,
        weights: Option<&WeightsFile>,
        progress: &dyn Fn(usize, usize),
    ) -> Result<(), Error> {
        let Some(weights) = weights else {
            self.files.remove(path);
            return Ok(());
        };
        self.claim(path)?;
        Ok(self.files.add_with(path, |file| weights.write(file, progress))?)
    }

    pub fn commit(self) -> Result<(), Error> {
        Ok(self.files.commit()?)
    }

    fn claim(&mut self, path: &Path) -> Result<(), Error> {
        let Some(target) = files::resolve(path).ok().filter(|_| !files::is_stream(path)) else {
            return Ok(());
        };
        if self.inputs.contains(&target) {
            Err(Error::Usage(format!("{} is both an input and an output", path.display())))
        } else if !self.targets.insert(target) {
            Err(Error::Usage(format!("two outputs go to {}", path.display())))
        } else {
            Ok(())
        }
    }
}
