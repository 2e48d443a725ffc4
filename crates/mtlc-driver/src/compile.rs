//! The stages of a compilation, in order.

use std::collections::{HashMap, HashSet};

use mtlc_apple::Toolchain;
use mtlc_format::loader::NEWEST_IREE_SOURCE;
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Position};
use mtlc_msl::EntryPointName;
use mtlc_passes::plan::Weights;

use crate::{
    Compilation, Container, Error, Language, MathMode, Metallib, Options, Source,
    cache::{Cache, Key},
    compilation::Products,
    design::{self, Design, Shared},
    library::{Job, Worker, from_msl},
    link,
    message::{Failure, Message, Severity},
    raise, report, source,
    timing::Timing,
    workers::{self, Progress},
};

/// Larger inputs are mostly weights, and are not worth hashing. Their partitions are still cached.
const MAX_CACHED_INPUT: usize = 16 << 20;
/// Nor is a compilation with more bytes of weights stored as a whole.
const MAX_CACHED_WEIGHTS: usize = 1 << 20;

/// Compiles `sources` into one executable, whose exports are in the order of the sources.
pub fn compile(sources: Vec<Source>, options: &Options) -> Result<Compilation, Error> {
    compile_with_progress(sources, options, |_, _| {})
}

/// Like [`compile`], and tells `progress` how many partitions are done and how many there are. The
/// calls come from any thread, one at a time. A compilation that is cached as a whole makes none.
pub fn compile_with_progress(
    sources: Vec<Source>,
    options: &Options,
    progress: impl Fn(usize, usize) + Sync,
) -> Result<Compilation, Error> {
    compile_for_tool(sources, options, progress).map_err(|failure| failure.error)
}

/// Like [`compile_with_progress`], with the parts of an error, for mtlc's own tools.
pub fn compile_for_tool(
    sources: Vec<Source>,
    options: &Options,
    progress: impl Fn(usize, usize) + Sync,
) -> Result<Compilation, Failure> {
    let build = |sources, options: &Options, why| reuse_or_build(sources, options, why, &progress);
    workers::isolate(|| Ok(raise::with_version_needed(sources, options, build)))?
}

fn reuse_or_build(
    mut sources: Vec<Source>,
    options: &Options,
    why_raised: Option<Diagnostic>,
    progress: Progress<'_>,
) -> Result<Compilation, Failure> {
    if options.keep_ir && sources.len() > 1 {
        return Err(Error::Usage("--emit ir takes one input".to_owned()).into());
    }
    crate::read::opencl::check(options)?;
    let is_opencl = sources.iter().all(|source| source.language == Language::OpenCl);
    let options = if is_opencl { &options.for_language(Language::OpenCl) } else { options };
    let named = sources.len();
    let timing = Timing::default();
    let (toolchain, source_only_note) =
        timing.measure("find Apple's tools", || find_toolchain(options))?;
    source::name_files(&mut sources);
    let (cache, no_cache_note) =
        Cache::open(options, &timing).map_or_else(|note| (None, Some(note)), |cache| (cache, None));
    let worker =
        Worker { options, toolchain: toolchain.as_ref(), cache: cache.as_ref(), timing: &timing };

    let entry = worker.cache.and_then(|cache| Some((cache, key(cache, &sources, &worker)?)));
    let (products, cached_libraries) =
        if let Some(products) = entry.and_then(|(cache, key)| cache.load::<Products>(key)) {
            let libraries = products.executable.libraries.len();
            (products, libraries)
        } else {
            let (products, cached_libraries) =
                build(&mut sources, &worker, why_raised.is_some(), progress)?;
            if let Some((cache, key)) = entry
                && products.weights.as_ref().map_or(0, Vec::len) <= MAX_CACHED_WEIGHTS
            {
                cache.store(key, &products);
            }
            (products, cached_libraries)
        };

    let warnings = why_raised
        .iter()
        .chain(&products.warnings)
        .map(|warning| report::message(warning, &sources));
    let cache_note = no_cache_note.or_else(|| cache.and_then(Cache::into_note));
    let iree_note = toolchain.is_none().then(|| iree_note(options)).flatten();
    let notes =
        [("source-only", source_only_note), ("source-only", iree_note), ("cache", cache_note)]
            .map(|(kind, note)| Some(Message::new(Severity::Note, kind, note?)));
    let messages: Vec<_> = warnings.chain(notes.into_iter().flatten()).collect();
    let files = |sources: &[Source]| {
        sources.iter().filter(|source| source.is_file).map(|source| source.path.clone()).collect()
    };
    Ok(Compilation {
        warnings: messages.iter().map(|message| message.rendered.clone()).collect(),
        messages,
        products,
        container: options.container,
        target: options.target(),
        min_os: options.for_apple()?.min_os().to_string(),
        input_files: files(&sources[..named]),
        included_files: files(&sources[named..]),
        timing: timing.into_stages(),
        cached_libraries,
    })
}

/// The key of a whole compilation. There is none where [`build`] may read other files.
fn key(cache: &Cache<'_>, sources: &[Source], worker: &Worker<'_>) -> Option<Key> {
    let size: usize = sources.iter().map(|source| source.bytes.len()).sum();
    let hash = || {
        let mut key = cache.key("compilation");
        key.fields(worker.options.for_cache_key()).fields(worker.toolchain);
        for source in sources {
            key.bytes(&source.name).fields(source.language).bytes(&source.bytes);
        }
        key.finish()
    };
    let stands_alone = !sources.iter().any(|source| source.language.has_includes());
    (stands_alone && size <= MAX_CACHED_INPUT).then(|| worker.timing.measure("hash", hash))
}

/// Runs the stages, and adds included files to `sources`. Also gives the number of libraries that
/// came from the cache. The caller says whether it `has_warning` for which to keep their text.
fn build(
    sources: &mut Vec<Source>,
    worker: &Worker<'_>,
    has_warning: bool,
    progress: Progress<'_>,
) -> Result<(Products, usize), Failure> {
    let Worker { options, timing, .. } = *worker;
    let context = timing.measure("start MLIR", Context::new);
    let relaxed = options.for_language(Language::OpenCl);
    let mut shared = Shared {
        options,
        timing,
        weights: Weights::default(),
        warnings: Vec::new(),
        included: Vec::new(),
        specialized: Vec::new(),
    };
    let designs = sources
        .iter_mut()
        .map(|source| {
            shared.options = if source.language == Language::OpenCl { &relaxed } else { options };
            design::prepare(&context, source, &mut shared)
        })
        .collect::<Result<Vec<_>, _>>();
    sources.append(&mut shared.included);
    let rejected = |error: Diagnostic| Failure::rejected(error, sources);
    let mut designs = designs.map_err(rejected)?;
    check_names(&designs, sources, options).map_err(rejected)?;
    specialize(&mut designs, sources, &shared.specialized, options).map_err(rejected)?;
    let entry_points =
        timing.measure("name entry points", || name_entry_points(&designs)).map_err(rejected)?;

    let jobs = plan_jobs(&mut designs, sources, &entry_points);
    let is_opencl = |job: &Job<'_, '_>| job.language == Language::OpenCl;
    let tools = match relaxed.math != options.math && jobs.iter().any(is_opencl) {
        true => find_toolchain(&relaxed)?.0,
        false => worker.toolchain.cloned(),
    };
    let for_opencl = Worker { options: &relaxed, toolchain: tools.as_ref(), ..*worker };
    let results = workers::map(jobs, options.jobs, &context, progress, |job| {
        if is_opencl(&job) { for_opencl.compile(job) } else { worker.compile(job) }
    })?;
    let mut libraries = results.into_iter().collect::<Result<Vec<_>, _>>().map_err(rejected)?;
    let cached_libraries = libraries.iter().filter(|library| library.is_cached).count();

    let Shared { weights, mut warnings, .. } = shared;
    warnings.extend(libraries.iter_mut().flat_map(|library| std::mem::take(&mut library.warnings)));
    // A helper warns once for each place that it is inlined into.
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    if warnings.is_empty() && !has_warning && !options.maps_source() {
        // A model's text is twice the size of its weights, which are about to be laid out.
        sources.iter_mut().for_each(|source| source.bytes = Vec::new());
    }
    let products = timing.measure("link", || {
        link::link(designs, libraries, entry_points, &weights, sources, options)
    })?;
    Ok((Products { warnings, ..products }, cached_libraries))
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
                "the executable carries MSL source only, which Metal compiles on load: {problem}; {remedy}"
            );
            Ok((None, Some(note)))
        }
    }
}

/// What comes of an executable without a metallib in IREE's loader.
fn iree_note(options: &Options) -> Option<String> {
    let note = "IREE's loader compiles source with fast math, and strict source refuses that; for \
                that loader, compile with Apple's tools or pass --math fast";
    (options.container == Container::Iree && options.math == MathMode::Strict).then(|| note.into())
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
            .chain(options.local_memory.iter().map(|(name, ..)| ("--local-mem", name)))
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

/// Sets the constants of SPIR-V modules. Front ends have `used` some keys already.
fn specialize(
    designs: &mut [Design<'_>],
    sources: &[Source],
    used: &[String],
    options: &Options,
) -> mtlc_ir::Result {
    // Vulkan ignores an id that a module lacks, since optimizers remove unused constants. WebGPU
    // does not, and a name that is missing is more likely misspelt.
    let ignores_ids = designs.iter().zip(sources).any(|(design, source)| {
        !design.ready_modules.is_empty() && source.language != Language::Wgsl
    });
    for (key, value) in &options.specializations {
        let mut found = used.contains(key) || (ignores_ids && key.parse::<u32>().is_ok());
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

/// The MSL name of each export. Identical kernels share that of the one which is compiled.
fn name_entry_points(designs: &[Design<'_>]) -> mtlc_ir::Result<Vec<EntryPointName>> {
    let names = designs.iter().flat_map(|design| &design.exports).map(|export| &export.name);
    let own = mtlc_msl::entry_point_names(names)
        .map_err(|error| from_msl(error, None, DiagnosticKind::Internal))?;
    let mut shared = Vec::new();
    for design in designs {
        let own = &own[shared.len()..];
        let exports = design.exports.iter().enumerate();
        shared.extend(exports.map(|(index, export)| own[export.same_as.unwrap_or(index)].clone()));
    }
    Ok(shared)
}

/// One job for each partition that has a kernel, in the order of the libraries.
fn plan_jobs<'a, 'context>(
    designs: &'a mut [Design<'context>],
    sources: &[Source],
    entry_points: &'a [EntryPointName],
) -> Vec<Job<'a, 'context>> {
    let mut ordinals = entry_points.iter().enumerate();
    let mut jobs = Vec::new();
    for (Design { modules, exports, ready_modules, .. }, source) in designs.iter_mut().zip(sources)
    {
        let first = jobs.len();
        let ready_modules = &ready_modules[..];
        jobs.extend(modules.drain(..).map(|module| Job {
            language: source.language,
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
