//! The options of one compilation.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

use mtlc_format::{
    image::{Format, Sampler},
    opencl_program::KnownPointer,
    target::Target,
    tuning::Steering,
};
use mtlc_ir::pass;

use crate::{
    Container, Error, GpuFamily, Language, MathMode, MslVersion, Partitioning, Platform, Tuning,
};

/// The flags of `mtlc compile`, other than its outputs. Start from `Options::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub platform: Platform,
    /// Such as `14.2`. By default, the first release that loads the MSL version.
    pub min_os: Option<String>,
    /// By default 3.0, or the platform's first version if that is later; and 3.2 for a memory fence or
    /// a coherent buffer.
    pub msl_version: Option<MslVersion>,
    pub gpu_family: GpuFamily,
    pub math: MathMode,
    pub metallib: Metallib,
    pub container: Container,
    pub partitioning: Partitioning,
    /// 1 adds each kernel's location, 2 Metal's symbols and a source map, 3 the sources and their stages.
    pub debug_level: u8,
    /// The number of workers; by default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Threadgroup sizes by kernel name.
    pub threadgroup_sizes: Vec<(String, [u32; 3])>,
    /// The threadgroup size of kernels that get none in another way.
    pub default_threadgroup_size: Option<[u32; 3]>,
    /// If not empty, the only kernels and functions to compile.
    pub kernels: Vec<String>,
    /// Macros for OpenCL C, GLSL and Metal, each `NAME` or `NAME=V`.
    pub defines: Vec<String>,
    /// Where `#include` looks, after the folder of the including file.
    pub include_folders: Vec<PathBuf>,
    /// OpenCL's build options, such as `-cl-std=CL3.0` and `-cl-mad-enable`.
    /// `-cl-fast-relaxed-math` gives inputs in OpenCL C fast math, whatever [`math`](Self::math) is.
    pub opencl_flags: Vec<String>,
    /// The bytes behind `__local` and `threadgroup` pointer arguments: each entry has the kernel, the argument's name
    /// or position, and the size.
    pub local_memory: Vec<(String, String, u32)>,
    /// For the OpenCL platform: the arguments that are null, or point into another's buffer.
    #[doc(hidden)]
    pub known_pointers: Vec<KnownPointer>,
    /// For the OpenCL platform: what is passed by value lies in one more buffer.
    #[doc(hidden)]
    pub values_in_buffer: bool,
    /// Values for specialization and function constants, by name or id.
    pub specializations: Vec<(String, String)>,
    /// The only formats that images will have. A key is `[KERNEL.]ARGUMENT`, by name or by place.
    pub image_formats: Vec<(String, Format)>,
    /// Likewise the only values that samplers will have.
    pub samplers: Vec<(String, Sampler)>,
    /// Values for symbolic sizes of ONNX models. An axis without a name is `INPUT:AXIS`.
    pub dims: Vec<(String, u64)>,
    /// Lets axes of ONNX models differ although they have one name.
    pub ignore_dim_names: bool,
    /// Inputs of ONNX models that are state, each with the output that is its next value. A `*`
    /// stands for the same text in both.
    pub state: Vec<(String, String)>,
    /// Lets symbolic links lead a model's external data out of its folder.
    pub follow_data_links: bool,
    /// Names the parameters of functions in the manifest as MLIR's text does.
    pub argument_names: bool,
    /// Narrows every f64 to f32, in arguments and results too.
    pub demote_f64: bool,
    /// The schedules that `mtlc tune` chose.
    pub tuning: Option<Tuning>,
    /// For `mtlc tune` and the fuzzer. Its entries come after those of `tuning`.
    #[doc(hidden)]
    pub steering: Steering,
    /// Keeps the IR for [`Outputs::ir`](crate::Outputs::ir).
    pub keep_ir: bool,
    /// Where results are kept for later compilations: by default, `mtlc/compiler` in the user's
    /// cache folder. `None` turns the cache off.
    pub cache_folder: Option<PathBuf>,
    /// The most bytes that the cache may take; by default, 1 GiB.
    pub cache_limit: u64,
    /// Saves the time of freeing MLIR's memory, for a process that ends after one compilation.
    pub leak_memory: bool,
}

/// Whether libraries are precompiled with Apple's tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metallib {
    /// If the tools work; otherwise the executable carries source only, with a note.
    #[default]
    Auto,
    Always,
    Never,
}

impl FromStr for Metallib {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err("expected one of auto, always, never".to_owned()),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            platform: Platform::default(),
            min_os: None,
            msl_version: None,
            gpu_family: GpuFamily::default(),
            math: MathMode::default(),
            metallib: Metallib::default(),
            container: Container::default(),
            partitioning: Partitioning::default(),
            debug_level: 1,
            jobs: None,
            threadgroup_sizes: Vec::new(),
            default_threadgroup_size: None,
            kernels: Vec::new(),
            defines: Vec::new(),
            include_folders: Vec::new(),
            opencl_flags: Vec::new(),
            local_memory: Vec::new(),
            known_pointers: Vec::new(),
            values_in_buffer: false,
            specializations: Vec::new(),
            image_formats: Vec::new(),
            samplers: Vec::new(),
            dims: Vec::new(),
            ignore_dim_names: false,
            state: Vec::new(),
            follow_data_links: false,
            argument_names: false,
            demote_f64: false,
            tuning: None,
            steering: Steering::default(),
            keep_ir: false,
            cache_folder: dirs::cache_dir().map(|folder| folder.join("mtlc").join("compiler")),
            cache_limit: 1 << 30,
            leak_memory: false,
        }
    }
}

impl Options {
    pub(crate) fn target(&self) -> Target {
        let msl_version =
            self.msl_version.unwrap_or_else(|| mtlc_apple::default_msl_version(self.platform));
        Target {
            platform: self.platform,
            msl_version,
            gpu_family: self.gpu_family,
            math: self.math,
        }
    }

    /// The math mode of an input in `language`.
    pub(crate) fn math_of(&self, language: Language) -> MathMode {
        let is_relaxed =
            language == Language::OpenCl && mtlc_opencl::relaxes_math(&self.for_opencl());
        if is_relaxed { MathMode::Fast } else { self.math }
    }

    pub(crate) fn for_opencl(&self) -> mtlc_opencl::Options<'_> {
        mtlc_opencl::Options {
            flags: &self.opencl_flags,
            defines: &self.defines,
            absent: &[],
            include_folders: &self.include_folders,
            demote_f64: self.demote_f64,
            kernels: &self.kernels,
            threadgroup_sizes: &self.threadgroup_sizes,
            has_default_threadgroup_size: self.default_threadgroup_size.is_some(),
            local_memory: &self.local_memory,
            known_pointers: &self.known_pointers,
            values_in_buffer: self.values_in_buffer,
        }
    }

    pub(crate) fn for_images(&self) -> mtlc_image::Fixed<'_> {
        mtlc_image::Fixed { formats: &self.image_formats, samplers: &self.samplers }
    }

    pub(crate) fn for_shaders(&self) -> mtlc_shader::Settings<'_> {
        mtlc_shader::Settings {
            specializations: &self.specializations,
            fixed: self.for_images(),
            kernels: &self.kernels,
            threadgroup_sizes: &self.threadgroup_sizes,
            default_threadgroup_size: self.default_threadgroup_size,
            target: self.target(),
            defines: &self.defines,
            include_folders: &self.include_folders,
        }
    }

    pub(crate) fn for_metal(&self) -> mtlc_metal::Settings<'_> {
        let target = self.target();
        let is_allowed = |&msl_version: &MslVersion| {
            self.may_raise_version() && self.for_apple(Target { msl_version, ..target }).is_ok()
        };
        let newest = [MslVersion::V3_2, MslVersion::V3_1].into_iter().find(is_allowed);
        mtlc_metal::Settings {
            target,
            newest_version: newest.unwrap_or(target.msl_version),
            defines: &self.defines,
            include_folders: &self.include_folders,
            kernels: &self.kernels,
            specializations: &self.specializations,
            threadgroup_sizes: &self.threadgroup_sizes,
            default_threadgroup_size: self.default_threadgroup_size,
            local_memory: &self.local_memory,
        }
    }

    /// Whether a kernel may get a later version of MSL than the default, where `min_os` allows it.
    pub(crate) fn may_raise_version(&self) -> bool {
        self.msl_version.is_none() && self.container != Container::Iree
    }

    pub(crate) fn for_apple(&self, target: Target) -> Result<mtlc_apple::Options, Error> {
        let min_os = self.min_os.as_deref().map(str::parse).transpose();
        let min_os = min_os.map_err(|error| Error::Usage(format!("--min-os: {error}")))?;
        mtlc_apple::Options::new(target, min_os, self.debug_level >= 2)
            .map_err(|error| Error::Usage(error.to_string()))
    }

    pub(crate) fn maps_source(&self) -> bool {
        self.debug_level >= 2
    }

    /// These options without those that cannot change any output.
    pub(crate) fn for_cache_key(&self) -> Self {
        Self { jobs: None, cache_folder: None, cache_limit: 0, leak_memory: false, ..self.clone() }
    }

    /// What the passes after partitioning may know. It is part of every partition's key, so it
    /// leaves out what is about single kernels, which is in their IR by then.
    pub(crate) fn for_kernel_passes(&self, target: Target) -> pass::Options {
        pass::Options { target, demote_f64: self.demote_f64, ..pass::Options::default() }
    }

    pub(crate) fn for_passes(&self, design: &str, math: MathMode) -> pass::Options {
        let tuned = self.tuning.iter().flat_map(Tuning::entries);
        let entries = tuned.chain(&self.steering.entries).cloned().collect();
        pass::Options {
            target: Target { math, ..self.target() },
            design: design.to_owned(),
            partitioning: self.partitioning,
            threadgroup_sizes: self.threadgroup_sizes.clone(),
            default_threadgroup_size: self.default_threadgroup_size,
            only: self.kernels.clone(),
            demote_f64: self.demote_f64,
            certify: self.keep_ir,
            steering: Steering { entries, ..self.steering },
        }
    }
}
