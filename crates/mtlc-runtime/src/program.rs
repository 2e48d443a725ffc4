//! An executable with its manifest and weights, checked against each other.

use std::{
    borrow::Cow,
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use mtlc_format::{
    container,
    executable::Executable,
    loader,
    manifest::{self, Kernel, Manifest},
    paths,
    plan::{Function, Global, Parameter, Step},
    target::Container,
};
use mtlc_support::files;
use rustc_hash::FxHashMap;

use crate::{Error, log, weights::Weights};

/// Compiled code that belongs to no device yet.
pub struct Program {
    executable: Executable,
    manifest: Option<Manifest>,
    weights: Option<Weights>,
    spirv: Spirv,
    pub(crate) flushes_denormals: bool,
    /// The first pipeline of each name.
    indices: FxHashMap<String, usize>,
    /// The globals, by initializer and position, of which some plan reads an element.
    watched: HashSet<(String, usize)>,
    /// The hash of each library's code, once it is needed.
    library_hashes: Vec<OnceLock<blake3::Hash>>,
    /// That of the embedded sources, which a checked pipeline quotes.
    sources_hash: OnceLock<blake3::Hash>,
}

/// Where the kernels' SPIR-V is.
enum Spirv {
    /// In the files that the manifest names, relative to this folder.
    Files(PathBuf),
    /// One module for each kernel, or none at all.
    Modules(Vec<Vec<u32>>),
}

impl Program {
    /// Reads an executable, and the manifest and weights beside it if it has them. The executables
    /// of an IREE module are read as one. What happens to these files later changes nothing.
    pub fn open(path: &Path) -> Result<Self, Error> {
        log::trace(format_args!("reading {}", path.display()));
        let bytes = files::read_input(path).map_err(|error| Error::io("read", path, error))?;
        let executable = read_executable(&bytes)
            .map_err(|error| Error::Executable(format!("{}: {error}", path.display())))?;
        let manifest = Manifest::read_beside(path, &bytes)
            .map_err(|error| Error::Manifest(error.to_string()))?;
        let hash = manifest.as_ref().and_then(|manifest| manifest.weights_hash.as_deref());
        let weights =
            hash.map(|hash| Weights::open(&paths::weights_path(path), hash)).transpose()?;
        let spirv = Spirv::Files(path.parent().unwrap_or(path).into());
        Ok(Self { spirv, ..Self::checked(executable, manifest, weights)? })
    }

    /// Reads an executable that has no manifest.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::checked(read_executable(bytes)?, None, None)
    }

    /// Reads the contents of an executable's file, and of its manifest and weights if it has them.
    /// Weights that are owned, or embedded in the program, are not copied. Empty ones are none.
    pub fn from_memory(
        executable: &[u8],
        manifest: Option<&[u8]>,
        weights: Option<Cow<'static, [u8]>>,
    ) -> Result<Self, Error> {
        let (parsed, weights) = (read_executable(executable)?, weights.filter(|it| !it.is_empty()));
        let read = |json| Manifest::from_bytes(json, executable).map_err(|error| error.to_string());
        let manifest = manifest.map(read).transpose().map_err(Error::Manifest)?;
        let needed = manifest.as_ref().and_then(|manifest| manifest.weights_hash.clone());
        if needed != weights.as_deref().map(manifest::hash) {
            return Err(Error::Manifest(match weights {
                None => "the executable has weights, and none were given".into(),
                Some(_) if manifest.is_none() => "weights need their manifest".into(),
                Some(_) => "these weights belong to another executable".into(),
            }));
        }
        let weights = weights.map(Weights::new).transpose()?;
        Self::checked(parsed, manifest, weights)
    }

    /// Adds what the Vulkan device runs: a valid SPIR-V module for each kernel, in export order.
    pub fn with_spirv(self, modules: Vec<Vec<u32>>) -> Self {
        Self { spirv: Spirv::Modules(modules), ..self }
    }

    /// Whether the CPU device flushes denormals in exact mode too. A GPU does as it always does.
    #[doc(hidden)]
    pub fn with_flushed_denormals(self, flushes_denormals: bool) -> Self {
        Self { flushes_denormals, ..self }
    }

    /// The names that [`Module::call`](crate::Module::call) takes.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.plans().map(|function| function.name.as_str())
    }

    /// The names that [`Module::dispatch`](crate::Module::dispatch) takes, in export order.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let copies = self.manifest.as_ref().map(Manifest::checked_copies).unwrap_or_default();
        self.pipeline_names().filter(move |name| !copies.contains(name))
    }

    fn pipeline_names(&self) -> impl Iterator<Item = &str> {
        self.executable.pipelines.iter().map(|pipeline| pipeline.name.as_str())
    }

    /// The size of a kernel's threadgroups.
    pub fn threadgroup_size(&self, kernel: &str) -> Result<[u32; 3], Error> {
        Ok(self.executable.pipelines[self.kernel_index(kernel)?].threadgroup_size)
    }

    /// Whether there is a manifest, without which arguments have no types.
    pub fn has_manifest(&self) -> bool {
        self.manifest.is_some()
    }

    /// The pipeline that runs for the kernel at `index`, and the messages of its checks.
    pub(crate) fn with_checks(&self, index: usize) -> Result<(usize, &[String]), Error> {
        match self.signature(index).and_then(|kernel| kernel.checked.as_ref()) {
            Some(copy) => Ok((self.kernel_index(&copy.kernel)?, &copy.faults)),
            None => Ok((index, &[])),
        }
    }

    pub(crate) fn checked(
        mut executable: Executable,
        manifest: Option<Manifest>,
        weights: Option<Weights>,
    ) -> Result<Self, Error> {
        for pipeline in executable.pipelines.iter_mut().filter(|found| found.name.is_empty()) {
            pipeline.name.clone_from(&pipeline.entry_point);
        }
        if let Some(violation) = loader::violations(&executable, Container::Bare).first() {
            return Err(Error::Executable(format!("the executable would not load: {violation}")));
        }
        let library_hashes = vec![OnceLock::new(); executable.libraries.len()];
        let spirv = Spirv::Modules(Vec::new());
        let names = executable.pipelines.iter().map(|pipeline| pipeline.name.clone());
        let program = Self {
            indices: names.enumerate().map(|(index, name)| (name, index)).rev().collect(),
            watched: manifest.iter().flat_map(|it| &it.functions).flat_map(watched_by).collect(),
            executable,
            manifest,
            weights,
            spirv,
            flushes_denormals: false,
            library_hashes,
            sources_hash: OnceLock::new(),
        };
        if let Some(manifest) = &program.manifest
            && !program.pipeline_names().eq(manifest.kernels.iter().map(|kernel| &kernel.name))
        {
            return Err(Error::Manifest("the manifest's kernels are not the executable's".into()));
        }
        Ok(program)
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = &Function> {
        self.manifest.iter().flat_map(|manifest| &manifest.functions)
    }

    pub(crate) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    pub(crate) fn executable(&self) -> &Executable {
        &self.executable
    }

    pub(crate) fn function(&self, name: &str) -> Result<&Function, Error> {
        let found = self.plans().find(|function| function.name == name);
        found.ok_or_else(|| Error::NotFound { kind: "function", name: name.into() })
    }

    pub(crate) fn initializer(&self, name: &str) -> Result<&Function, Error> {
        let found = self.manifest.iter().flat_map(|it| &it.initializers).find(|it| it.name == name);
        found.ok_or_else(|| Error::Manifest(format!("the manifest has no initializer `{name}`")))
    }

    /// Whether the host needs elements of the global at `position` among those of `initializer`.
    pub(crate) fn is_watched(&self, initializer: &str, position: usize) -> bool {
        !self.watched.is_empty() && self.watched.contains(&(initializer.into(), position))
    }

    /// The index of a kernel's pipeline.
    pub(crate) fn kernel_index(&self, name: &str) -> Result<usize, Error> {
        let found = self.indices.get(name).copied();
        found.ok_or_else(|| Error::NotFound { kind: "kernel", name: name.into() })
    }

    /// What the manifest, if there is one, says of the pipeline at `index`.
    pub(crate) fn signature(&self, index: usize) -> Option<&Kernel> {
        Some(&self.manifest.as_ref()?.kernels[index])
    }

    /// What it says of all of them.
    pub(crate) fn signatures(&self) -> &[Kernel] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.kernels)
    }

    /// A hash of the pipeline at `index`, its signature, its library and the sources.
    pub(crate) fn fingerprint(&self, index: usize) -> blake3::Hash {
        let pipeline = &self.executable.pipelines[index];
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.library_hash(pipeline.library_ordinal).as_bytes());
        let sources = self.sources_hash.get_or_init(|| {
            let files = self.executable.source_files.iter();
            let files = Vec::from_iter(files.map(|file| (&file.path, blake3::hash(&file.content))));
            blake3::hash(format!("{files:?}").as_bytes())
        });
        hasher.update(sources.as_bytes()).update(&[self.flushes_denormals.into()]);
        hasher.update(format!("{:?}", (pipeline, self.signature(index))).as_bytes()).finalize()
    }

    pub(crate) fn library_hash(&self, ordinal: u32) -> blake3::Hash {
        *self.library_hashes[ordinal as usize].get_or_init(|| {
            let library = &self.executable.libraries[ordinal as usize];
            let source = library.source.as_ref();
            let source = source.map(|msl| (msl.version, blake3::hash(msl.code.as_bytes())));
            let metallib = library.metallib.as_deref().map(blake3::hash);
            blake3::hash(format!("{source:?} {metallib:?}").as_bytes())
        })
    }

    /// The SPIR-V of the pipeline at `index`.
    pub(crate) fn spirv(&self, index: usize) -> Result<Vec<u32>, Error> {
        let missing = || {
            Error::Unsupported(format!(
                "the Vulkan device runs SPIR-V, and kernel `{}` has none; \
                 compile with `--emit spirv=DIR`",
                self.executable.pipelines[index].name
            ))
        };
        let pipeline = &self.executable.pipelines[index];
        let library = self.executable.libraries.get(pipeline.library_ordinal as usize);
        let source = library.and_then(|library| library.source.as_ref());
        if source.is_some_and(|source| mtlc_msl_syntax::is_hand_written(&source.code)) {
            return Err(Error::Unsupported(format!(
                "the Vulkan device runs SPIR-V, and kernel `{}` is hand-written Metal; \
                 use the CPU device",
                pipeline.name
            )));
        }
        let folder = match &self.spirv {
            Spirv::Modules(modules) => {
                let words = modules.get(index).ok_or_else(missing)?;
                let hash = || {
                    manifest::hash(&Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())))
                };
                let wanted = self.signature(index).and_then(|kernel| kernel.spirv_hash.as_ref());
                if wanted.is_some_and(|wanted| *wanted != hash()) {
                    return Err(Error::Manifest(format!(
                        "SPIR-V module {index} is not that of kernel `{}`",
                        self.executable.pipelines[index].name
                    )));
                }
                return Ok(words.clone());
            }
            Spirv::Files(folder) => folder,
        };
        let kernel = self.signature(index).ok_or_else(missing)?;
        let path = folder.join(kernel.spirv.as_ref().ok_or_else(missing)?);
        let bytes = fs::read(&path).map_err(|error| Error::io("read", &path, error))?;
        if kernel.spirv_hash.as_ref().is_some_and(|hash| *hash != manifest::hash(&bytes)) {
            return Err(Error::Manifest(format!(
                "{}: this SPIR-V belongs to another executable; compile again, \
                 with a folder for each executable",
                path.display()
            )));
        }
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    /// Gives a tensor of the weights to `upload`. Once that succeeds, the tensor may be gone.
    pub(crate) fn hand_over_weight<T>(
        &self,
        name: &str,
        upload: impl FnOnce(&[u8]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let found = self.weights.as_ref().and_then(|weights| weights.hand_over(name, upload));
        found.ok_or_else(|| Error::Manifest(format!("the weights have no tensor `{name}`")))?
    }
}

fn watched_by(function: &Function) -> impl Iterator<Item = (String, usize)> {
    let steps = function.all_steps().take_while(|_| !function.globals.is_empty());
    let read =
        |step: &Step| if let Step::Read { buffer, .. } = *step { Some(buffer) } else { None };
    let read: HashSet<_> = steps.filter_map(read).collect();
    let is_read = move |global: &&Global| matches!(global.parameter, Parameter::Array { buffer, .. } if read.contains(&buffer));
    function.globals.iter().filter(is_read).map(|it| (it.initializer.clone(), it.position))
}

fn read_executable(bytes: &[u8]) -> Result<Executable, Error> {
    let all =
        container::find_executables(bytes).map_err(|error| Error::Executable(error.to_string()))?;
    let mut merged = Executable::default();
    for Executable { mut pipelines, libraries, source_files } in
        all.into_iter().map(|found| found.executable)
    {
        for pipeline in &mut pipelines {
            // An ordinal that is out of range must not come to name the next executable's library.
            pipeline.library_ordinal = match pipeline.library_ordinal as usize {
                ordinal if ordinal < libraries.len() => (merged.libraries.len() + ordinal) as u32,
                _ => u32::MAX,
            };
        }
        merged.pipelines.extend(pipelines);
        merged.libraries.extend(libraries);
        merged.source_files.extend(source_files);
    }
    Ok(merged)
}
