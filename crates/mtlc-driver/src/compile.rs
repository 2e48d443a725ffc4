//! The stages of a compilation, in order.

use std::{collections::HashMap, path::PathBuf, thread, time::Duration};

use mtlc_apple::Toolchain;
use mtlc_format::{executable::Executable, loader::NEWEST_IREE_SOURCE, manifest::Manifest};
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Position};
use mtlc_msl::{EntryPointName, Validated};
use mtlc_passes::plan::Weights;
use rayon::prelude::*;

use crate::{
    Container, Error, Metallib, Options, Source,
    design::{self, Design, Shared},
    library::{CompiledLibrary, Job, Worker, from_msl},
    link, report, source,
    timing::Timing,
};

/// MLIR's parser and verifier recurse on nesting. The pages cost nothing until they are touched.
const STACK_SIZE: usize = 512 << 20;

/// A compiled executable and all that belongs to it, in memory. [`write`](Self::write) saves it.
pub struct Compilation {
    pub(crate) executable: Executable,
    pub(crate) container: Container,
    /// Without the hashes, which are those of the files.
    pub(crate) manifest: Manifest,
    /// A safetensors file.
    pub(crate) weights: Option<Vec<u8>>,
    /// For each pipeline.
    pub(crate) spirv: Vec<(EntryPointName, Validated)>,
    /// For each library, a name that is safe in a path.
    pub(crate) library_names: Vec<String>,
    pub(crate) ir: Option<String>,
    pub(crate) input_files: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
    pub(crate) timing: Vec<(&'static str, Duration)>,
}

impl Compilation {
    /// Warnings and notes, each ready to print and ending in a newline.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The time spent in each stage, summed over workers. The stages may change in any release.
    pub fn timing(&self) -> &[(&'static str, Duration)] {
        &self.timing
    }

    /// The executable, the manifest, the weights and each kernel's SPIR-V, for mtlc's own tools.
    #[doc(hidden)]
    pub fn into_parts(self) -> (Executable, Manifest, Option<Vec<u8>>, Vec<Vec<u32>>) {
        let spirv = self.spirv.iter().map(|(_, module)| module.words().to_vec()).collect();
        (self.executable, self.manifest, self.weights, spirv)
    }
}

/// Compiles `sources` into one executable, whose exports are in the order of the sources.
pub fn compile(sources: Vec<Source>, options: &Options) -> Result<Compilation, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, || compile_here(sources, options));
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|_| Err(Error::Internal("the compiler panicked".to_owned())))
    })
}

fn compile_here(mut sources: Vec<Source>, options: &Options) -> Result<Compilation, Error> {
    if options.keep_ir && sources.len() > 1 {
        return Err(Error::Usage("--emit ir takes one input".to_owned()));
    }
    let timing = Timing::default();
    let (toolchain, source_only_note) =
        timing.measure("find Apple's tools", || find_toolchain(options))?;
    source::name_files(&mut sources);
    let context = timing.measure("start MLIR", Context::new);

    let mut shared =
        Shared { options, timing: &timing, weights: Weights::default(), warnings: Vec::new() };
    let designs = sources
        .iter_mut()
        .map(|source| design::prepare(&context, source, &mut shared))
        .collect::<Result<Vec<_>, _>>();
    let rejected =
        |error: Diagnostic| Error::Rejected(report::render(&error, &sources).trim_end().to_owned());
    let mut designs = designs.map_err(rejected)?;
    check_names(&designs, &sources, options).map_err(rejected)?;
    specialize(&mut designs, options).map_err(rejected)?;

    let names = designs.iter().flat_map(|design| &design.exports).map(|export| &export.name);
    let entry_points = mtlc_msl::entry_point_names(names)
        .map_err(|error| rejected(from_msl(error, None, DiagnosticKind::Internal)))?;
    let worker = Worker {
        options: &options.for_passes(""),
        toolchain: toolchain.as_ref(),
        keep_lowered_ir: options.debug_level >= 3,
        timing: &timing,
    };
    let results = run_jobs(plan_jobs(&mut designs, &entry_points), &worker, &context, options)?;
    let mut libraries = results.into_iter().collect::<Result<Vec<_>, _>>().map_err(rejected)?;

    let Shared { weights, mut warnings, .. } = shared;
    warnings.extend(libraries.iter_mut().flat_map(|library| std::mem::take(&mut library.warnings)));
    let mut compilation = timing.measure("link", || {
        link::link(designs, libraries, entry_points, &weights, &sources, options)
    })?;
    compilation.warnings = warnings
        .iter()
        .map(|warning| report::render(warning, &sources))
        .chain(source_only_note)
        .collect();
    // A helper that several partitions import warns in each.
    compilation.warnings.dedup();
    compilation.timing = timing.into_stages();
    Ok(compilation)
}

/// Apple's tools, or the note that says why there are none.
fn find_toolchain(options: &Options) -> Result<(Option<Toolchain>, Option<String>), Error> {
    let apple = options.for_apple()?;
    let version = options.target().msl_version;
    let needs_metallib = options.container == Container::Iree && version > NEWEST_IREE_SOURCE;
    let why = format!("IREE's loader takes MSL {version} only as a metallib");
    if options.metallib == Metallib::Never {
        return if needs_metallib {
            Err(Error::Usage(format!("{why}, which --metallib never rules out")))
        } else {
            Ok((None, None))
        };
    }
    match Toolchain::find(&apple) {
        Ok(toolchain) => Ok((Some(toolchain), None)),
        Err(missing) if needs_metallib => Err(Error::Tool(format!("{why}, and {missing:#}"))),
        Err(missing) if options.metallib == Metallib::Always => {
            Err(Error::Tool(format!("{missing:#}")))
        }
        Err(missing) => {
            let (problem, remedy) = (missing.fault.problem(), missing.fault.remedy());
            let note = format!(
                "note: the executable carries MSL source only, which Metal compiles on load: {problem}; {remedy}\n"
            );
            Ok((None, Some(note)))
        }
    }
}

/// Refuses a name that is defined twice, and a flag that names nothing.
fn check_names(designs: &[Design<'_>], sources: &[Source], options: &Options) -> mtlc_ir::Result {
    let error = |position, message| Diagnostic::new(DiagnosticKind::Invalid, position, message);
    let mut defined: HashMap<&str, &Option<Position>> = HashMap::new();
    for design in designs {
        let kernels = design.exports.iter().map(|export| (&export.name, &export.position));
        for (name, position) in kernels
            .chain(design.functions.iter().map(|(function, position)| (&function.name, position)))
        {
            if name.is_empty() {
                return Err(error(
                    position.clone(),
                    "a kernel or function must have a name".to_owned(),
                ));
            }
            if let Some(earlier) = defined.insert(name, position) {
                return Err(error(position.clone(), format!("`{name}` is defined twice"))
                    .note(earlier.clone(), "it is first defined here"));
            }
        }
    }
    let mut named = options.kernels.iter().map(|name| ("--kernel", name)).chain(
        options
            .threadgroup_sizes
            .iter()
            .map(|(name, _)| ("--threadgroup-size", name))
            .filter(|_| options.kernels.is_empty()),
    );
    if let Some((flag, name)) = named.find(|(_, name)| !defined.contains_key(name.as_str())) {
        return Err(error(None, format!("{flag} names `{name}`, which the input does not define")));
    }
    if defined.is_empty() {
        let position = sources.first().map(|source| Position {
            file: source.name.clone(),
            line: 1,
            column: 1,
        });
        return Err(error(position, "the input has nothing to compile".to_owned())
            .help("mtlc compiles `gpu.func` kernels, `gpu.launch`es, `spirv.module`s and public functions on tensors"));
    }
    Ok(())
}

fn specialize(designs: &mut [Design<'_>], options: &Options) -> mtlc_ir::Result {
    for (key, value) in &options.specializations {
        let mut found = false;
        for module in designs.iter_mut().flat_map(|design| &mut design.ready_modules) {
            found |= module
                .specialize(key, value)
                .map_err(|error| from_msl(error, None, DiagnosticKind::Invalid))?;
        }
        if !found {
            let message =
                format!("--spec names `{key}`, and the input has no such specialization constant");
            return Err(Diagnostic::new(DiagnosticKind::Invalid, None, message));
        }
    }
    Ok(())
}

/// One job for each partition that has a kernel, in the order of the libraries.
fn plan_jobs<'a, 'context>(
    designs: &'a mut [Design<'context>],
    entry_points: &'a [EntryPointName],
) -> Vec<Job<'a, 'context>> {
    let mut ordinals = entry_points.iter().enumerate();
    let mut jobs = Vec::new();
    for Design { modules, exports, ready_modules, .. } in designs {
        let first = jobs.len();
        let ready_modules = &ready_modules[..];
        jobs.extend(modules.drain(..).map(|module| Job {
            module,
            kernels: Vec::new(),
            ready_modules,
        }));
        for (export, (ordinal, entry_point)) in exports.iter().zip(&mut ordinals) {
            jobs[first + export.partition].kernels.push((ordinal, export, entry_point));
        }
    }
    jobs.retain(|job| !job.kernels.is_empty());
    jobs
}

fn run_jobs(
    jobs: Vec<Job<'_, '_>>,
    worker: &Worker<'_>,
    context: &Context,
    options: &Options,
) -> Result<Vec<mtlc_ir::Result<CompiledLibrary>>, Error> {
    let cores =
        || options.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let workers = if jobs.len() > 1 { cores().min(jobs.len()) } else { 1 };
    if workers == 1 {
        return Ok(jobs.into_iter().map(|job| worker.compile(job)).collect());
    }
    context.share_between_threads();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).stack_size(STACK_SIZE).build();
    let pool = pool.map_err(|error| Error::Internal(format!("cannot start workers: {error}")))?;
    Ok(pool
        .install(|| jobs.into_par_iter().with_max_len(1).map(|job| worker.compile(job)).collect()))
}
