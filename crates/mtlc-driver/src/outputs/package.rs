//! The outputs for programs in C: a HAT package, and a header that embeds the executable.

use std::{
    ffi::OsStr,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use mtlc_format::manifest::Manifest;
use mtlc_hat::{Contents, FileNames, Library, Linker, Package, Weights};
use mtlc_support::files::{self, FileError};

use super::{Outputs, staged::Staged};
use crate::{Compilation, Error, weights::WeightsFile};

/// Those that are asked for. After [`open`](Self::open), [`stage_weights`](Self::stage_weights) and
/// [`build`](Self::build) may run at once, and [`stage`](Self::stage) ends the work.
pub struct ForC<'a> {
    outputs: &'a Outputs,
    library: Option<LibraryFile<'a>>,
}

struct LibraryFile<'a> {
    linker: Linker<'a>,
    path: PathBuf,
    file: File,
}

/// What needs the manifest.
#[derive(Default)]
pub struct Built {
    texts: Vec<(PathBuf, String)>,
    library: Option<Library>,
}

impl<'a> ForC<'a> {
    pub fn open(
        outputs: &'a Outputs,
        weights: Option<Weights<'a>>,
        staged: &mut Staged,
    ) -> Result<Self, Error> {
        for path in packages(outputs).chain(&outputs.c_header) {
            staged.create_folder_of(path)?;
        }
        let mut library = None;
        if let Some(hat) = &outputs.hat {
            let linker = Linker::find(weights).map_err(tool_failed)?;
            let path = hat.with_file_name(FileNames::new(package_name(hat)?).library);
            library = Some(LibraryFile { linker, file: staged.add_empty(&path)?, path });
        }
        Ok(Self { outputs, library })
    }

    /// The runtime library, if one is linked.
    pub fn runtime(&self) -> Option<&Path> {
        Some(self.library.as_ref()?.linker.runtime())
    }

    pub fn stage_weights(
        &self,
        weights: Option<&WeightsFile>,
        staged: &mut Staged,
    ) -> Result<(), Error> {
        for path in packages(self.outputs) {
            let name = FileNames::new(package_name(path)?).weights;
            staged.add_weights(&path.with_file_name(name), weights, &|_, _| {})?;
        }
        let Some(library) = &self.library else { return Ok(()) };
        library.linker.start_file(&library.file).map_err(|error| library.failed(error))
    }

    pub fn build(&self, compilation: &Compilation, manifest: &Manifest) -> Result<Built, Error> {
        let Outputs { c_prefix: prefix, c_header, hat, hat_source, .. } = self.outputs;
        let contents = Contents {
            executable: &compilation.products.executable,
            bytes: compilation.executable(),
            manifest,
            weights_size: compilation.products.weights.as_ref().map(WeightsFile::len),
            target: compilation.target,
            min_os: &compilation.min_os,
        };
        let mut built = Built::default();
        if let Some(path) = c_header {
            let stem = path.file_stem().filter(|_| !files::is_stream(path));
            let name = stem.map_or("kernels".into(), OsStr::to_string_lossy);
            built.texts.push((path.clone(), mtlc_hat::c_header(&name, prefix, contents)));
        }
        for (path, library) in [(hat, self.library.as_ref()), (hat_source, None)] {
            let Some(path) = path else { continue };
            let name = package_name(path)?;
            let package = Package::new(name, prefix, contents).map_err(Error::Usage)?;
            if let Some(library) = library {
                built.library = Some(library.linker.link(&package).map_err(tool_failed)?);
            }
            built.texts.push((path.with_file_name(FileNames::new(name).source), package.source));
            built.texts.push((path.clone(), package.hat));
        }
        Ok(built)
    }

    pub fn stage(&self, built: Built, staged: &mut Staged) -> Result<(), Error> {
        if let Some((library, linked)) = self.library.as_ref().zip(built.library) {
            let finished = library.linker.finish_file(&library.file, &linked);
            finished.map_err(|error| library.failed(error))?;
        }
        built.texts.iter().try_for_each(|(path, text)| staged.add(path, text.as_bytes()))
    }
}

impl LibraryFile<'_> {
    fn failed(&self, error: io::Error) -> Error {
        FileError { path: self.path.clone(), error }.into()
    }
}

pub fn check_names(outputs: &Outputs) -> Result<(), Error> {
    mtlc_hat::check_prefix(&outputs.c_prefix)
        .map_err(|problem| Error::Usage(format!("--c-prefix: {problem}")))?;
    packages(outputs).try_for_each(|path| package_name(path).map(drop))
}

/// The path of each `NAME.hat`.
fn packages(outputs: &Outputs) -> impl Iterator<Item = &PathBuf> {
    outputs.hat.iter().chain(&outputs.hat_source)
}

fn package_name(path: &Path) -> Result<&str, Error> {
    let name = path.file_name().and_then(OsStr::to_str).and_then(|name| name.strip_suffix(".hat"));
    name.filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::Usage(format!("a HAT package goes to DIR/NAME.hat, and not to {}", path.display()))
    })
}

fn tool_failed(error: mtlc_hat::Error) -> Error {
    Error::Tool(error.to_string())
}
