//! Builds pipelines, and keeps their machine code in binary archives.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use mtlc_format::executable::{MslSource, Pipeline as PipelineInfo};
use mtlc_support::{cache::libraries, cleanup::TempFolder};

use super::{
    api::{Api, Failure, Settings},
    gpu::Gpu,
    rules,
};
use crate::{Error, MetalFailure, Program, backend::Pipeline, log, sync::lock};

/// Where the ABI puts the argument buffer and the constants.
pub const ARGUMENTS_INDEX: usize = 0;
pub const CONSTANTS_INDEX: usize = 3;
/// Past this many libraries, all are forgotten. Pipelines do not need them.
const MOST_LIBRARIES: usize = 256;

pub struct MetalPipeline<A: Api> {
    pub info: PipelineInfo,
    pub state: A::Pipeline,
    /// Writes the kernel's argument buffers. Absent if it has no bindings.
    pub arguments: Option<Mutex<A::ArgumentEncoder>>,
}

impl<A: Api> Pipeline for MetalPipeline<A> {}

/// The hash of a library's code, and whether it has fast math.
type LibraryKey = (blake3::Hash, bool);

pub struct Compiler<A: Api> {
    gpu: Arc<Gpu<A>>,
    archives: Option<PathBuf>,
    libraries: Mutex<HashMap<LibraryKey, A::Library>>,
}

impl<A: Api> Compiler<A> {
    pub fn new(gpu: Arc<Gpu<A>>, archives: Option<PathBuf>) -> Self {
        Self { gpu, archives, libraries: Mutex::default() }
    }

    pub fn build(&self, program: &Program, index: usize) -> Result<MetalPipeline<A>, Error> {
        let info = &program.executable().pipelines[index];
        let unsupported = |why: &str| Error::Unsupported(format!("kernel `{}` {why}", info.name));
        let source = &program.executable().libraries[info.library_ordinal as usize].source;
        let requires = program.signature(index).map(|it| it.requires.clone()).unwrap_or_default();
        if let Some(refusal) = self.gpu.abilities.refusal(requires.simd_width, source.as_ref()) {
            return Err(unsupported(refusal));
        }

        // Metal ends the process at a pipeline for a function that fails either test.
        let function = A::function(&self.library(program, index)?, &info.entry_point)
            .filter(|function| A::function_facts(function).is_kernel)
            .ok_or_else(|| {
                let PipelineInfo { library_ordinal: ordinal, entry_point: name, .. } = info;
                Error::Executable(format!("library {ordinal} has no kernel function `{name}`"))
            })?;
        if A::function_facts(&function).has_constants {
            return Err(unsupported("has function constants, for which MTL1 has no values"));
        }

        let threads: u32 = info.threadgroup_size.iter().product();
        let settings = Settings {
            label: &info.name,
            most_threads: rules::declared_threads(info) as usize,
            has_whole_simd_groups: info.threadgroup_size_aligned
                && self.gpu.abilities.apple7
                && threads.is_multiple_of(32),
            origin: (program.executable(), index),
        };
        // SAFETY: That family's SIMD groups are of 32, and dispatches use no other size.
        let describe = || unsafe { A::new_descriptor(&function, settings) };
        let state = self.state(describe, &info.name, program.fingerprint(index))?;
        if let Some(refusal) =
            rules::pipeline_refusal(A::pipeline_facts(&state), threads, &requires)
        {
            return Err(unsupported(&refusal));
        }

        let arguments = (!info.immutable_bindings.is_empty()).then(|| {
            // SAFETY: By the ABI, a kernel with bindings has an argument buffer at this index.
            Mutex::new(unsafe { A::new_argument_encoder(&function, ARGUMENTS_INDEX) })
        });
        Ok(MetalPipeline { info: info.clone(), state, arguments })
    }

    fn library(&self, program: &Program, index: usize) -> Result<A::Library, Error> {
        let ordinal = program.executable().pipelines[index].library_ordinal;
        let has_fast_math = rules::has_fast_math(program.signature(index));
        let (mut libraries, key) =
            (lock(&self.libraries), (program.library_hash(ordinal), has_fast_math));
        if let Some(library) = libraries.get(&key) {
            return Ok(library.clone());
        }
        let Gpu { api, abilities, .. } = &*self.gpu;
        let load = |bytes: &[u8]| api.load_library(bytes).map_err(message);
        let compile = |source: &MslSource| {
            let version = if source.version == 0 { abilities.language } else { source.version };
            api.compile_library(&source.code, version, has_fast_math).map_err(message)
        };
        let stored = &program.executable().libraries[ordinal as usize];
        let library = rules::load_library(ordinal, stored, *abilities, load, compile)?;
        if libraries.len() == MOST_LIBRARIES {
            libraries.clear();
        }
        libraries.insert(key, library.clone());
        Ok(library)
    }

    /// Takes the machine code from an archive if Metal accepts that, as it may not after an update
    /// of the system. Otherwise compiles, and writes the archive anew.
    fn state(
        &self,
        describe: impl Fn() -> A::Descriptor,
        name: &str,
        fingerprint: blake3::Hash,
    ) -> Result<A::Pipeline, Error> {
        let (api, cache) = (&self.gpu.api, self.archives.as_deref());
        let key = blake3::keyed_hash(fingerprint.as_bytes(), self.gpu.facts.name.as_bytes());
        let key = format!("{key}.metallib");

        if let Some(path) = cache.and_then(|cache| libraries::find(cache, &key)) {
            let archive = api.open_archive(Some(&path));
            match archive.and_then(|it| api.unarchive_pipeline(&describe(), it)).map_err(message) {
                Ok(state) => {
                    log::trace(format_args!("took `{name}` from {}", path.display()));
                    return Ok(state);
                }
                Err(cause) => log::trace(format_args!("cannot use {}: {cause}", path.display())),
            }
        }
        let descriptor = describe();
        let state = api.new_pipeline(&descriptor).map_err(|failure| Error::Metal {
            action: format!("build kernel `{name}`"),
            failure: MetalFailure::Compile,
            message: failure.message,
        })?;
        // An archive that cannot be written costs only the time to compile again.
        if let Some(Err(cause)) = cache.map(|cache| self.store(&descriptor, cache, &key)) {
            log::trace(format_args!("cannot archive `{name}`: {cause}"));
        }
        Ok(state)
    }

    fn store(&self, descriptor: &A::Descriptor, cache: &Path, key: &str) -> Result<(), String> {
        let archive = self.gpu.api.open_archive(None).map_err(message)?;
        A::add_to_archive(&archive, descriptor).map_err(message)?;
        let folder = TempFolder::new("mtlc-metal-").map_err(|error| error.to_string())?;
        let path = folder.path().join("archive.metallib");
        A::save_archive(&archive, &path).map_err(message)?;
        libraries::store(cache, key, &path).map_err(|error| error.to_string())
    }
}

fn message(failure: Failure) -> String {
    failure.message
}
