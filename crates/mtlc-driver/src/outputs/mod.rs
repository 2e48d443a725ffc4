//! Writing a compilation's files, all of them or none.

mod declared;
mod depfile;
mod package;
mod staged;

use std::{
    io::Write,
    path::{Component, Path, PathBuf},
};

use mtlc_format::{manifest, paths};
use mtlc_hat::Weights;
use mtlc_support::{
    files::{self, FileError},
    parallel,
};

use self::{package::ForC, staged::Staged};
use crate::{Compilation, Error};

/// Where the files of a compilation go.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// The manifest and the weights go beside it. A stream such as `/dev/stdout` has room for
    /// neither, and is refused if there is a function.
    pub executable: PathBuf,
    /// A file for the partitioned IR. It needs [`Options::keep_ir`](crate::Options::keep_ir).
    pub ir: Option<PathBuf>,
    /// A folder for each kernel's SPIR-V.
    pub spirv: Option<PathBuf>,
    /// A folder for each library's MSL.
    pub msl: Option<PathBuf>,
    /// A folder for each library's metallib and symbols.
    pub metallib: Option<PathBuf>,
    /// `DIR/NAME.hat`, for a HAT package. Its library, source and weights go beside it.
    pub hat: Option<PathBuf>,
    /// The same without the library, for which no C compiler is needed.
    pub hat_source: Option<PathBuf>,
    /// A file for a C header that embeds the executable.
    pub c_header: Option<PathBuf>,
    /// What each name in those three starts with.
    pub c_prefix: String,
    /// A file that names the inputs and what they include, in Make's syntax.
    pub depfile: Option<PathBuf>,
    /// More files that the outputs depend on, such as response files. The depfile names them, and
    /// no output may replace one.
    pub dependencies: Vec<PathBuf>,
    /// A file with one path on each line. Nothing is written if the outputs depend on any other.
    pub declared_inputs: Option<PathBuf>,
}

impl Outputs {
    /// Only the executable, with its manifest and weights.
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        Self {
            executable: executable.into(),
            ir: None,
            spirv: None,
            msl: None,
            metallib: None,
            hat: None,
            hat_source: None,
            c_header: None,
            c_prefix: String::new(),
            depfile: None,
            dependencies: Vec::new(),
            declared_inputs: None,
        }
    }

    /// Reports what would stop [`Compilation::write`] and shows before compiling, such as a folder
    /// that does not exist.
    pub fn check(&self) -> Result<(), Error> {
        package::check_names(self)?;
        let for_c = [&self.hat, &self.hat_source, &self.c_header].into_iter().flatten();
        let folders = [&self.spirv, &self.msl, &self.metallib].into_iter().flatten();
        let made = for_c.flat_map(|file| file.parent()).chain(folders.map(PathBuf::as_path));
        let made = Vec::from_iter(made.flat_map(std::path::absolute));
        // These two may go into a folder that is made for another output.
        let later = [&self.ir, &self.depfile].into_iter().flatten().filter(|file| {
            let file = std::path::absolute(file).unwrap_or_default();
            !file.parent().is_some_and(|folder| made.iter().any(|it| it.starts_with(folder)))
        });
        for path in later.chain([&self.executable]).filter(|path| !files::is_stream(path)) {
            files::resolve(path).map_err(|error| FileError { path: path.clone(), error })?;
        }
        Ok(())
    }
}

/// What the manifest says of one kernel's `.spv` file.
struct SpirvFile {
    ordinal: usize,
    path: Option<String>,
    hash: String,
}

impl Compilation {
    /// Writes the files. After a failure, files that existed are as they were.
    pub fn write(&self, outputs: &Outputs) -> Result<(), Error> {
        self.write_with_progress(outputs, |_, _| {})
    }

    /// Like [`write`](Self::write), and tells `progress` how many bytes of the weights are written and
    /// how many there are.
    pub fn write_with_progress(
        &self,
        outputs: &Outputs,
        progress: impl Fn(usize, usize),
    ) -> Result<(), Error> {
        let others = self.included_files.iter().chain(&outputs.dependencies);
        let inputs = self.input_files.iter().chain(others.clone());
        if let Some(list) = &outputs.declared_inputs {
            declared::check(list, inputs.clone())?;
        }
        outputs.check()?;
        let mut staged = Staged::new(inputs.chain(&outputs.declared_inputs));
        let path = &outputs.executable;
        self.check_stream(path)?;

        staged.add(path, self.executable())?;
        let spirv_files = self.stage_spirv(outputs, &mut staged)?;
        let weights = self.products.weights.as_ref();
        let copy = |file: &mut dyn Write| weights.map_or(Ok(()), |it| it.write(file, &|_, _| {}));
        let copy = weights.map(|weights| Weights { size: weights.len(), write: &copy });
        let for_c = ForC::open(outputs, copy, &mut staged)?;
        let mut stage_weights = || {
            if !files::is_stream(path) {
                staged.add_weights(&paths::weights_path(path), weights, &progress)?;
            }
            for_c.stage_weights(weights, &mut staged)
        };
        let describe = || {
            let manifest = self.manifest_with_hashes();
            for_c.build(self, &manifest).map(|built| (manifest, built))
        };
        // While the weights are copied, another thread hashes them and then runs the C compiler.
        let (outcome, described) = match weights {
            Some(weights) if weights.is_large() => parallel::join(stage_weights, describe),
            _ => (stage_weights(), describe()),
        };
        outcome?;
        let (mut manifest, built) = described?;
        for_c.stage(built, &mut staged)?;
        for SpirvFile { ordinal, path, hash } in spirv_files {
            let kernel = &mut manifest.kernels[ordinal];
            (kernel.spirv, kernel.spirv_hash) = (path, Some(hash));
        }
        if let Some(ir_path) = &outputs.ir {
            let ir = self
                .products
                .ir
                .as_ref()
                .ok_or_else(|| Error::Usage("the IR was not kept".to_owned()))?;
            staged.add(ir_path, ir.as_bytes())?;
        }
        self.stage_libraries(outputs, &mut staged)?;
        if let Some(file) = &outputs.depfile {
            let runtime = for_c.runtime().map(Path::to_owned);
            staged.add(file, &depfile::text(path, &self.input_files, others.chain(&runtime))?)?;
        }
        if !files::is_stream(path) {
            staged.add(&paths::manifest_path(path), manifest.to_json().as_bytes())?;
        }
        staged.commit()
    }

    /// Refuses a stream for an executable that is incomplete without the files beside it.
    fn check_stream(&self, path: &Path) -> Result<(), Error> {
        let Some(function) = self.products.manifest.functions.first() else { return Ok(()) };
        if !files::is_stream(path) || path == "/dev/null" {
            return Ok(());
        }
        let parts = match self.products.weights {
            Some(_) => "a launch plan and the input has weights, which go into files",
            None => "a launch plan, which goes into a file",
        };
        Err(Error::Usage(format!(
            "function `{}` has {parts} beside the executable, and {} is a stream; write the \
             executable to a file, or choose kernels of the source alone with --kernel",
            function.name,
            path.display()
        )))
    }

    fn stage_spirv(&self, outputs: &Outputs, staged: &mut Staged) -> Result<Vec<SpirvFile>, Error> {
        let Some(folder) = &outputs.spirv else { return Ok(Vec::new()) };
        staged.create_folder(folder)?;
        let pipelines = self.products.executable.pipelines.iter().zip(self.spirv()?).enumerate();
        let mut files = Vec::new();
        for (ordinal, (pipeline, bytes)) in pipelines.filter(|(_, (_, bytes))| !bytes.is_empty()) {
            // The ordinal keeps `a` and `A` apart where file names have no case.
            let file = folder.join(format!("{ordinal}-{:.64}.spv", pipeline.entry_point));
            staged.add(&file, &bytes)?;
            let path = relative_to_folder_of(&outputs.executable, &file);
            files.push(SpirvFile { ordinal, path, hash: manifest::hash(&bytes) });
        }
        Ok(files)
    }

    fn stage_libraries(&self, outputs: &Outputs, staged: &mut Staged) -> Result<(), Error> {
        for (library, name) in
            self.products.executable.libraries.iter().zip(&self.products.library_names)
        {
            let msl = library.source.as_ref().map(|source| source.code.as_bytes());
            let parts = [
                (&outputs.msl, "metal", msl, true),
                (&outputs.metallib, "metallib", library.metallib.as_deref(), true),
                (&outputs.metallib, "metallibsym", library.metallibsym.as_deref(), false),
            ];
            for (folder, extension, bytes, is_required) in parts {
                let Some(folder) = folder else { continue };
                if let Some(bytes) = bytes {
                    staged.create_folder(folder)?;
                    staged.add(&folder.join(format!("{name}.{extension}")), bytes)?;
                } else if is_required {
                    return Err(Error::Usage(format!(
                        "with these options the executable holds no .{extension} file to emit"
                    )));
                }
            }
        }
        Ok(())
    }
}

/// The way from the folder that holds `anchor` to `file`, with forward slashes.
fn relative_to_folder_of(anchor: &Path, file: &Path) -> Option<String> {
    let (anchor, file) =
        (files::resolve(&paths::manifest_path(anchor)).ok()?, files::resolve(file).ok()?);
    let folder = anchor.parent()?;
    let common = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(common).map(|_| Component::ParentDir);
    let steps: Vec<_> = up
        .chain(file.components().skip(common))
        .map(|step| step.as_os_str().to_string_lossy())
        .collect();
    Some(steps.join("/"))
}
