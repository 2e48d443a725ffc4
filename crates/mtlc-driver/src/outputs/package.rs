//! The outputs for programs in C: a HAT package, and a header that embeds the executable.

use std::{
    ffi::OsStr,
    io::Write,
    path::{Path, PathBuf},
};

use mtlc_format::manifest::Argument;
use mtlc_hat::{Contents, Linker, Package};
use mtlc_support::{files, parallel};

use super::{Outputs, Staged};
use crate::{Compilation, Error};

impl Compilation {
    /// Stages those that `outputs` asks for. Gives the runtime library, if one was linked.
    pub(super) fn stage_for_c(
        &self,
        outputs: &Outputs,
        staged: &mut Staged,
    ) -> Result<Option<PathBuf>, Error> {
        let prefix = &outputs.c_prefix;
        mtlc_hat::check_prefix(prefix)
            .map_err(|problem| Error::Usage(format!("--c-prefix: {problem}")))?;
        if [&outputs.c_header, &outputs.hat, &outputs.hat_source].iter().all(|it| it.is_none()) {
            return Ok(None);
        }
        let manifest = &self.manifest_with_hashes();
        let weights = self.products.weights.as_ref();
        let write_weights =
            |file: &mut dyn Write| weights.map_or(Ok(()), |it| it.write(file, &|_, _| {}));
        let contents = Contents {
            executable: &self.products.executable,
            bytes: self.executable(),
            manifest,
            weights_size: weights.map(|it| it.len()),
            target: self.target,
            min_os: &self.min_os,
        };
        if let Some(path) = &outputs.c_header {
            let stem = path.file_stem().filter(|_| !files::is_stream(path));
            let name = stem.map_or("kernels".into(), OsStr::to_string_lossy);
            staged.create_folder_of(path)?;
            staged.add(path, mtlc_hat::c_header(&name, prefix, contents).as_bytes())?;
        }
        let mut runtime = None;
        for (path, has_library) in [(&outputs.hat, true), (&outputs.hat_source, false)] {
            let Some(path) = path else { continue };
            if let Some(kernel) =
                manifest.kernels.iter().find(|it| it.arguments.iter().any(is_image))
            {
                return Err(Error::Usage(format!(
                    "kernel `{}` takes an image, which a HAT package has no type for; call it \
                     through the C API, or leave it out with --kernel",
                    kernel.name
                )));
            }
            let package = Package::new(package_name(path)?, prefix, contents);
            staged.create_folder_of(path)?;
            staged.add(&path.with_file_name(&package.source_file), package.source.as_bytes())?;
            let failed = |error: mtlc_hat::Error| Error::Tool(error.to_string());
            let linker = has_library.then(Linker::find).transpose().map_err(failed)?;
            let link = || linker.as_ref().map(|linker| linker.link(&package, &write_weights));
            let weights_path = path.with_file_name(&package.weights_file);
            // The C compiler works while the weights are copied.
            let copy = || match weights {
                Some(_) => staged.add_with(&weights_path, write_weights),
                None => {
                    staged.files.remove(&weights_path);
                    Ok(())
                }
            };
            let (copied, library) = parallel::join(copy, link);
            copied?;
            if let Some((linker, library)) = linker.zip(library.transpose().map_err(failed)?) {
                let write = |file: &mut dyn Write| library.write(file, &write_weights);
                staged.add_with(&path.with_file_name(&package.library_file), write)?;
                runtime = Some(linker.runtime().to_owned());
            }
            staged.add(path, package.hat.as_bytes())?;
        }
        Ok(runtime)
    }
}

fn is_image(argument: &Argument) -> bool {
    matches!(argument, Argument::Image(_))
}

fn package_name(path: &Path) -> Result<&str, Error> {
    let name = path.file_name().and_then(OsStr::to_str).and_then(|name| name.strip_suffix(".hat"));
    name.filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::Usage(format!("a HAT package goes to DIR/NAME.hat, and not to {}", path.display()))
    })
}
