//! The flags that `compile`, `run` and `tune` share.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::{
    ArgMatches, Args, Command,
    builder::{PossibleValuesParser, TypedValueParser},
    parser::ValueSource,
};
use mtlc_commands::{
    cache::{self, CacheFlags},
    parse_grid,
};
use mtlc_driver::{
    Container, Error, GpuFamily, ImageFormat, Language, MathMode, Metallib, MslVersion, Options,
    Partitioning, Platform, Sampler, Tuning,
};

#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Compiling")]
pub struct CompilerFlags {
    /// The language of the inputs, where their extensions do not say: mlir, cl, metal, wgsl, glsl, spirv or onnx
    #[arg(short = 'x', alias = "language", value_name = "LANG")]
    language: Option<Language>,

    /// Define a macro for OpenCL C, Metal or GLSL
    #[arg(short = 'D', alias = "define", value_name = "NAME[=V]")]
    defines: Vec<String>,

    /// Look for included files here too
    #[arg(short = 'I', alias = "include", value_name = "DIR")]
    include_folders: Vec<PathBuf>,

    /// A build option of OpenCL. It may also stand alone: -cl-std=CL3.0, -cl-mad-enable, -w
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    opencl_option: Vec<String>,

    /// The operating system that loads the executable
    #[arg(long, default_value_t, value_parser = one_of::<Platform>(Platform::WORDS))]
    platform: Platform,

    /// Its oldest release [default: the first that has the MSL version]
    #[arg(long, value_name = "V")]
    min_os: Option<String>,

    /// The version of the Metal Shading Language [default: 3.0; for visionos, 3.1; up to 3.2 if a kernel needs it]
    #[arg(long, value_name = "V", value_parser = one_of::<MslVersion>(MslVersion::WORDS))]
    msl_version: Option<MslVersion>,

    /// apple7 assumes SIMD groups of 32; mac2 schedules for any width
    #[arg(long, value_name = "FAMILY", default_value_t, value_parser = one_of::<GpuFamily>(GpuFamily::WORDS))]
    gpu_family: GpuFamily,

    /// Whether Apple's tools precompile the libraries; auto uses them if they work
    #[arg(long, value_name = "WHEN", default_value = "auto", value_parser = one_of::<Metallib>(&["auto", "always", "never"]))]
    metallib: Metallib,

    /// bare is the flatbuffer alone; iree adds the header that IREE's loader wants
    #[arg(long, default_value_t, value_parser = one_of::<Container>(Container::WORDS))]
    container: Container,

    /// strict keeps NaN, infinity and the accuracy of functions [default: strict]
    #[arg(long, value_name = "MODE", value_parser = one_of::<MathMode>(MathMode::WORDS))]
    math: Option<MathMode>,

    /// How kernels are grouped into libraries
    #[arg(long, value_name = "BY", default_value_t, value_parser = one_of::<Partitioning>(Partitioning::WORDS))]
    partition: Partitioning,

    /// Debug information: 1 locations, 2 Metal's symbols, 3 embedded sources
    #[arg(short = 'g', alias = "debug-level", value_name = "0..3", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    debug_level: u8,

    /// The number of workers [default: one for each core]
    #[arg(short = 'j', alias = "jobs", value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// The threadgroup size of KERNEL, or of every kernel that has none
    #[arg(long, value_name = "[KERNEL=]X[,Y[,Z]]", value_parser = threadgroup_size)]
    threadgroup_size: Vec<(Option<String>, [u32; 3])>,

    /// The memory behind a __local or threadgroup pointer argument, which is given by name or position
    #[arg(long, value_name = "KERNEL.ARG=BYTES", value_parser = crate::opencl::local_memory)]
    local_mem: Vec<(String, String, u32)>,

    /// Compile for one format of an image, such as rgba8unorm, which makes its reads and writes faster
    #[arg(long, value_name = "[KERNEL.]ARG=FORMAT", value_parser = fixed::<ImageFormat>)]
    image_format: Vec<(String, ImageFormat)>,

    /// Compile for one value of a sampler argument, such as linear,repeat
    #[arg(long, value_name = "[KERNEL.]ARG=SAMPLER", value_parser = fixed::<Sampler>)]
    sampler: Vec<(String, Sampler)>,

    /// Make a pointer argument null, or one into another's buffer; for the OpenCL platform
    #[arg(long, value_name = "POSITION=null|OTHER+BYTES", hide = true)]
    known_pointer: Vec<mtlc_format::opencl_program::KnownPointer>,

    /// Take all values from one more buffer; for the OpenCL platform
    #[arg(long, hide = true)]
    values_in_buffer: bool,

    /// Compile only these kernels and functions. For Metal, `*` stands for any text
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,

    /// Fix a symbolic size of an ONNX model. An axis without a name is INPUT:AXIS
    #[arg(long, value_name = "NAME=N", value_parser = dim)]
    dim: Vec<(String, u64)>,

    /// Let axes of an ONNX model differ although they have one name
    #[arg(long)]
    ignore_dim_names: bool,

    /// Keep output OUT of an ONNX model on the device, as the next call's input IN; `*` matches alike in both
    #[arg(long, value_name = "IN=OUT", value_parser = state)]
    state: Vec<(String, String)>,

    /// Let symbolic links lead an ONNX model's external data out of its folder
    #[arg(long)]
    follow_data_links: bool,

    /// Name the arguments of functions in the manifest as MLIR's text does
    #[arg(long)]
    argument_names: bool,

    /// Narrow every f64 to f32, in arguments and results too
    #[arg(long)]
    demote_f64: bool,

    /// Set a function constant of Metal, or an override or specialization constant of a shader or `spirv.module`, by name or id
    #[arg(long, value_name = "NAME=V", value_parser = assignment)]
    spec: Vec<(String, String)>,

    /// Use the schedules that `mtlc tune` chose, each on the GPU that it was chosen for
    #[arg(long, value_name = "FILE")]
    pub tuning: Option<PathBuf>,

    /// Run each dispatch with a random one of its schedule's candidates; for the fuzzer
    #[arg(long, value_name = "SEED", hide = true)]
    random_schedules: Option<u64>,

    /// The most that the compiler's cache may hold [default: 1024]
    #[arg(long, value_name = "MIB", help_heading = "Caching")]
    cache_limit: Option<u32>,

    /// Print where the time went
    #[arg(long)]
    pub timing: bool,
}

impl CompilerFlags {
    pub fn options(&self, cache: &CacheFlags) -> Result<Options, Error> {
        if self.math == Some(MathMode::Strict) {
            crate::opencl::check_strict(&self.opencl_option)?;
        }
        let mut options = Options::default();
        options.platform = self.platform;
        options.min_os = self.min_os.clone();
        options.msl_version = self.msl_version;
        options.gpu_family = self.gpu_family;
        options.math = self.math.unwrap_or_default();
        options.metallib = self.metallib;
        options.container = self.container;
        options.partitioning = self.partition;
        options.debug_level = self.debug_level;
        options.jobs = self.jobs;
        options.kernels = self.kernel.clone();
        options.defines = self.defines.clone();
        options.include_folders = self.include_folders.clone();
        options.opencl_flags = self.opencl_option.clone();
        options.local_memory = self.local_mem.clone();
        options.image_formats = self.image_format.clone();
        options.samplers = self.sampler.clone();
        options.known_pointers = self.known_pointer.clone();
        options.values_in_buffer = self.values_in_buffer;
        options.dims = self.dim.clone();
        options.ignore_dim_names = self.ignore_dim_names;
        options.state = self.state.clone();
        options.follow_data_links = self.follow_data_links;
        options.argument_names = self.argument_names;
        options.demote_f64 = self.demote_f64;
        options.specializations = self.spec.clone();
        options.tuning = self.tuning.as_ref().map(Tuning::read).transpose()?;
        options.steering.seed = self.random_schedules;
        options.cache_folder = cache.folder(cache::COMPILER);
        if let Some(mebibytes) = self.cache_limit {
            options.cache_limit = u64::from(mebibytes) << 20;
        }
        for (kernel, size) in self.threadgroup_size.iter().cloned() {
            match kernel {
                Some(kernel) => options.threadgroup_sizes.push((kernel, size)),
                None => options.default_threadgroup_size = Some(size),
            }
        }
        Ok(options)
    }

    /// One of these flags that the command line holds, as it is spelled there.
    pub fn any_given(matches: &ArgMatches) -> Option<String> {
        let flags = Self::augment_args(Command::new("mtlc"));
        let flag = flags.get_arguments().find(|flag| {
            matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        })?;
        let long = flag.get_long().map(|long| format!("--{long}"));
        long.or_else(|| flag.get_short().map(|short| format!("-{short}")))
    }

    /// The language of `path`, if mtlc compiles it. Standard input is MLIR.
    pub fn language_of(&self, path: &Path) -> Option<Language> {
        self.language
            .or_else(|| if path == "-" { Some(Language::Mlir) } else { Language::of(path) })
    }
}

fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = String> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

fn threadgroup_size(text: &str) -> Result<(Option<String>, [u32; 3]), String> {
    let (kernel, size) = text
        .rsplit_once('=')
        .map_or((None, text), |(kernel, size)| (Some(kernel.to_owned()), size));
    let sizes = parse_grid(size)?;
    if sizes.contains(&0) {
        return Err("`0` is not a positive number".to_owned());
    }
    Ok((kernel, sizes))
}

fn dim(text: &str) -> Result<(String, u64), String> {
    let (name, size) = assignment(text).map_err(|_| "expected NAME=N")?;
    let number = size.parse().ok().filter(|&number| number <= mtlc_format::target::MAX_ELEMENTS);
    Ok((name, number.ok_or_else(|| format!("`{size}` is not a size that a tensor can have"))?))
}

fn state(text: &str) -> Result<(String, String), &'static str> {
    assignment(text).map_err(|_| "expected IN=OUT")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.rsplit_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("expected NAME=V")
}

/// Reads `ARG=VALUE`.
fn fixed<T: FromStr<Err = String>>(text: &str) -> Result<(String, T), String> {
    let (key, value) = text.split_once('=').ok_or("expected an argument, `=` and a value")?;
    Ok((key.to_owned(), value.parse()?))
}
