//! Builds pipelines, and keeps their machine code in binary archives.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use dispatch2::DispatchData;
use mtlc_format::executable::{MslSource, Pipeline as PipelineInfo};
use mtlc_support::{cache::libraries, cleanup::TempFolder};
use objc2::rc::Retained;
use objc2_foundation::{NSArray, NSError, NSString, NSURL};
use objc2_metal::{
    MTLArgumentEncoder, MTLBinaryArchive, MTLBinaryArchiveDescriptor, MTLCompileOptions,
    MTLComputePipelineDescriptor, MTLComputePipelineState, MTLDevice, MTLFunction, MTLFunctionType,
    MTLLanguageVersion, MTLLibrary, MTLPipelineOption,
};

use super::{
    gpu::{Gpu, Object},
    rules::{self, Built},
};
use crate::{Error, MetalFailure, Program, backend::Pipeline, log, sync::lock};

/// Where the ABI puts the argument buffer and the constants.
pub const ARGUMENTS_INDEX: usize = 0;
pub const CONSTANTS_INDEX: usize = 3;
/// Past this many libraries, all are forgotten. Pipelines do not need them.
const MOST_LIBRARIES: usize = 256;

pub struct MetalPipeline {
    pub info: PipelineInfo,
    pub state: Object<dyn MTLComputePipelineState>,
    /// Absent if the kernel has no bindings.
    pub arguments: Option<Mutex<ArgumentEncoder>>,
}

impl Pipeline for MetalPipeline {}

/// Writes the argument buffers of one kernel.
pub struct ArgumentEncoder(pub Object<dyn MTLArgumentEncoder>);

// SAFETY: An encoder belongs to no thread; it must only be used by one at a time.
unsafe impl Send for ArgumentEncoder {}

/// The hash of a library's code, and whether it has fast math.
type LibraryKey = (blake3::Hash, bool);

pub struct Compiler {
    gpu: Arc<Gpu>,
    archives: Option<PathBuf>,
    libraries: Mutex<HashMap<LibraryKey, Object<dyn MTLLibrary>>>,
}

impl Compiler {
    pub fn new(gpu: Arc<Gpu>, archives: Option<PathBuf>) -> Self {
        Self { gpu, archives, libraries: Mutex::default() }
    }

    pub fn build(&self, program: &Program, index: usize) -> Result<MetalPipeline, Error> {
        let info = &program.executable().pipelines[index];
        let unsupported = |why: &str| Error::Unsupported(format!("kernel `{}` {why}", info.name));
        let source = &program.executable().libraries[info.library_ordinal as usize].source;
        let requires = program.signature(index).map(|it| it.requires.clone()).unwrap_or_default();
        if let Some(refusal) = self.gpu.abilities.refusal(requires.simd_width, source.as_ref()) {
            return Err(unsupported(refusal));
        }

        let library = self.library(program, index)?;
        let function = library.newFunctionWithName(&NSString::from_str(&info.entry_point));
        // Metal ends the process at a pipeline for a function that fails either test.
        let function = function
            .filter(|function| function.functionType() == MTLFunctionType::Kernel)
            .ok_or_else(|| {
                let PipelineInfo { library_ordinal: ordinal, entry_point: name, .. } = info;
                Error::Executable(format!("library {ordinal} has no kernel function `{name}`"))
            })?;
        if function.functionConstantsDictionary().count() > 0 {
            return Err(unsupported("has function constants, for which MTL1 has no values"));
        }

        let descriptor = MTLComputePipelineDescriptor::new();
        descriptor.setLabel(Some(&NSString::from_str(&info.name)));
        descriptor.setComputeFunction(Some(&function));
        descriptor.setMaxTotalThreadsPerThreadgroup(rules::declared_threads(info) as usize);
        let threads: u32 = info.threadgroup_size.iter().product();
        if info.threadgroup_size_aligned && self.gpu.abilities.apple7 && threads.is_multiple_of(32)
        {
            // SAFETY: This family's SIMD groups are of 32, and dispatches use no other size.
            unsafe { descriptor.setThreadGroupSizeIsMultipleOfThreadExecutionWidth(true) };
        }
        let state = self.state(&descriptor, &info.name, program.fingerprint(index))?;
        let built = Built {
            simd_width: state.threadExecutionWidth(),
            most_threads: state.maxTotalThreadsPerThreadgroup(),
        };
        if let Some(refusal) = built.refusal(threads, &requires) {
            return Err(unsupported(&refusal));
        }

        let arguments = (!info.immutable_bindings.is_empty()).then(|| {
            // SAFETY: By the ABI, a kernel with bindings has an argument buffer at this index.
            let encoder = unsafe { function.newArgumentEncoderWithBufferIndex(ARGUMENTS_INDEX) };
            Mutex::new(ArgumentEncoder(encoder))
        });
        Ok(MetalPipeline { info: info.clone(), state, arguments })
    }

    fn library(&self, program: &Program, index: usize) -> Result<Object<dyn MTLLibrary>, Error> {
        let ordinal = program.executable().pipelines[index].library_ordinal;
        let has_fast_math = rules::has_fast_math(program.signature(index));
        let (mut libraries, key) =
            (lock(&self.libraries), (program.library_hash(ordinal), has_fast_math));
        if let Some(library) = libraries.get(&key) {
            return Ok(library.clone());
        }
        let device = &self.gpu.device;
        let load = |bytes: &[u8]| {
            device.newLibraryWithData_error(&DispatchData::from_bytes(bytes)).map_err(describe)
        };
        let compile = |source: &MslSource| {
            let options = MTLCompileOptions::new();
            if source.version != 0 {
                options.setLanguageVersion(MTLLanguageVersion(source.version as usize));
            }
            #[allow(deprecated, reason = "`setMathMode` needs macOS 15")]
            options.setFastMathEnabled(has_fast_math);
            let code = NSString::from_str(&source.code);
            device.newLibraryWithSource_options_error(&code, Some(&options)).map_err(describe)
        };
        let stored = &program.executable().libraries[ordinal as usize];
        let library = rules::load_library(ordinal, stored, self.gpu.abilities, load, compile)?;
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
        descriptor: &MTLComputePipelineDescriptor,
        name: &str,
        fingerprint: blake3::Hash,
    ) -> Result<Object<dyn MTLComputePipelineState>, Error> {
        let device = &self.gpu.device;
        let create = |option| {
            device
                .newComputePipelineStateWithDescriptor_options_reflection_error(
                    descriptor, option, None,
                )
                .map_err(describe)
        };
        let cache = self.archives.as_deref();
        let key = blake3::keyed_hash(fingerprint.as_bytes(), device.name().to_string().as_bytes());
        let key = format!("{key}.metallib");

        if let Some(path) = cache.and_then(|cache| libraries::find(cache, &key)) {
            let found = self.archive(Some(&path)).and_then(|archive| {
                descriptor.setBinaryArchives(Some(&NSArray::from_retained_slice(&[archive])));
                create(MTLPipelineOption::FailOnBinaryArchiveMiss)
            });
            match found {
                Ok(state) => {
                    log::trace(format_args!("took `{name}` from {}", path.display()));
                    return Ok(state);
                }
                Err(cause) => log::trace(format_args!("cannot use {}: {cause}", path.display())),
            }
            descriptor.setBinaryArchives(None);
        }
        let state = create(MTLPipelineOption::empty()).map_err(|message| Error::Metal {
            action: format!("build kernel `{name}`"),
            failure: MetalFailure::Compile,
            message,
        })?;
        // An archive that cannot be written costs only the time to compile again.
        if let Some(Err(cause)) = cache.map(|cache| self.store(descriptor, cache, &key)) {
            log::trace(format_args!("cannot archive `{name}`: {cause}"));
        }
        Ok(state)
    }

    fn store(
        &self,
        descriptor: &MTLComputePipelineDescriptor,
        cache: &Path,
        key: &str,
    ) -> Result<(), String> {
        let archive = self.archive(None)?;
        archive.addComputePipelineFunctionsWithDescriptor_error(descriptor).map_err(describe)?;
        let folder = TempFolder::new("mtlc-metal-").map_err(|error| error.to_string())?;
        let path = folder.path().join("archive.metallib");
        archive.serializeToURL_error(&*url(&path)?).map_err(describe)?;
        libraries::store(cache, key, &path).map_err(|error| error.to_string())
    }

    /// The archive in this file, or an empty one.
    fn archive(&self, path: Option<&Path>) -> Result<Object<dyn MTLBinaryArchive>, String> {
        let descriptor = MTLBinaryArchiveDescriptor::new();
        descriptor.setUrl(path.map(url).transpose()?.as_deref());
        self.gpu.device.newBinaryArchiveWithDescriptor_error(&descriptor).map_err(describe)
    }
}

fn url(path: &Path) -> Result<Retained<NSURL>, String> {
    NSURL::from_file_path(path).ok_or_else(|| format!("{} has no URL", path.display()))
}

pub fn describe(error: Retained<NSError>) -> String {
    error.localizedDescription().to_string()
}
