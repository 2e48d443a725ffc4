//! The stages of a compilation, in order.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
};

use mtlc_format::target::Target;
use mtlc_interface::Code;
use mtlc_ir::{Diagnostic, DiagnosticKind, Position};
use mtlc_msl::EntryPointName;
use mtlc_support::input::Includes;

use crate::{
    Error, Language, MslVersion, Options, Source,
    cache::Cache,
    compilation::Products,
    front::{Front, Models},
    library::{Job, Worker},
    link, report,
    timing::Timing,
    toolchains::Toolchains,
    unit::Unit,
    weights::WeightsFile,
    workers::{self, Progress},
};

/// What a compilation has beside its inputs.
pub struct Session<'a> {
    pub options: &'a Options,
    pub timing: &'a Timing,
    pub cache: Option<&'a Cache<'a>>,
    pub toolchains: &'a Toolchains<'a>,
    pub progress: Progress<'a>,
}

/// Runs the stages. Also gives the number of libraries that came from the cache.
pub fn build(
    sources: &mut [Source],
    includes: &mut Includes,
    session: &Session<'_>,
) -> Result<(Products, usize), Error> {
    let Session { options, timing, cache, toolchains, progress } = *session;
    let context = OnceCell::new();
    let (weights, warnings, sites, specialized) = Default::default();
    let mut front = Front {
        options,
        timing,
        context: &context,
        includes,
        weights,
        warnings,
        sites,
        specialized,
        models: Models::among(sources),
    };
    let units = sources.iter_mut().map(|source| front.read(source)).collect::<Result<Vec<_>, _>>();
    let Front { weights, mut warnings, sites, specialized, models, .. } = front;
    let rejected = |error: Diagnostic| {
        let files: Vec<_> = sources.iter().map(|it| &it.file).chain(&includes.files).collect();
        Error::Rejected(report::message(&error, &files).into())
    };
    let mut units = units.map_err(rejected)?;
    check_names(&units, sources, &specialized, options).map_err(rejected)?;
    let msl_version = settle_version(&units, options, &mut warnings).map_err(rejected)?;
    let entry_points =
        timing.measure("name entry points", || name_entry_points(&units)).map_err(rejected)?;

    let jobs = plan_jobs(&mut units, &entry_points).into_iter().map(|job| {
        let target = Target { msl_version, math: job.math(), ..options.target() };
        Ok((job, target, toolchains.find(target)?))
    });
    let jobs = jobs.collect::<Result<Vec<_>, Error>>()?;
    let results =
        workers::map(jobs, options.jobs, context.get(), progress, |(job, target, tools)| {
            let toolchain = tools.toolchain.as_ref();
            let worker = Worker { options, target, toolchain, cache, timing };
            if job.is_hand_written() {
                worker.compile_hand_written(&job)
            } else {
                worker.compile(job)
            }
        })?;
    let mut libraries = results.into_iter().collect::<Result<Vec<_>, _>>().map_err(rejected)?;
    let cached_libraries = libraries.iter().filter(|library| library.is_cached).count();

    warnings.extend(libraries.iter_mut().flat_map(|library| std::mem::take(&mut library.warnings)));
    // A helper warns once for each place that it is inlined into.
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    if warnings.is_empty() && !options.maps_source() {
        // A model's text is twice the size of its weights, which are about to be laid out.
        sources.iter_mut().for_each(|source| source.file.bytes = Vec::new());
    }
    let inputs = (&*sources, &includes.files[..]);
    let products = timing.measure("link", || {
        let weights = WeightsFile::lay_out(&weights, &models.contents)?;
        link::link(units, libraries, entry_points, weights, inputs, (options, msl_version))
    })?;
    options.for_images().check_keys(&products.manifest.kernels).map_err(Error::Usage)?;
    if options.leak_memory {
        std::mem::forget(context);
    }
    Ok((Products { warnings, sites, ..products }, cached_libraries))
}

/// The version of MSL that the kernels need. It rises above the default only if nothing in
/// `options` asks for an older system.
fn settle_version(
    units: &[Unit<'_>],
    options: &Options,
    warnings: &mut Vec<Diagnostic>,
) -> mtlc_ir::Result<MslVersion> {
    let mut target = options.target();
    for need in units.iter().flat_map(|unit| &unit.exports).flat_map(|it| &it.kernel.need) {
        if need.feature.version() <= target.msl_version {
            continue;
        }
        target.msl_version = need.feature.version();
        if let Err(Error::Usage(obstacle)) = options.for_apple(target) {
            return Err(need.refusal().note(None, obstacle));
        } else if !options.may_raise_version() {
            return Err(need.refusal());
        }
        warnings.insert(0, need.warning());
    }
    Ok(target.msl_version)
}

/// Refuses a name that is defined twice, and a flag that names nothing.
fn check_names(
    units: &[Unit<'_>],
    sources: &[Source],
    specialized: &[String],
    options: &Options,
) -> mtlc_ir::Result {
    let error = |position, message| Diagnostic::new(DiagnosticKind::Invalid, position, message);
    let mut defined: HashMap<&str, &Option<Position>> = HashMap::new();
    for unit in units {
        let kernels =
            unit.exports.iter().map(|export| (&export.kernel.name, &export.kernel.position));
        for (name, position) in kernels
            .chain(unit.functions.iter().map(|(function, position)| (&function.name, position)))
        {
            if name.is_empty() {
                return Err(error(
                    position.clone(),
                    "a kernel or function must have a name".to_owned(),
                ));
            }
            if let Some(earlier) = defined.insert(name, position) {
                return Err(error(position.clone(), format!("`{name}` is defined twice"))
                    .note(earlier.clone(), "it is first defined here")
                    .help("rename one, or compile them to separate executables"));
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
    let kernels = units.iter().flat_map(|unit| &unit.exports).map(|export| &export.kernel);
    let metal = kernels.filter(|kernel| matches!(kernel.code, Code::Msl(_)));
    let is_defined = |name: &str| {
        defined.contains_key(name) || metal.clone().any(|it| mtlc_metal::matches(name, &it.name))
    };
    if let Some((flag, name)) = named.find(|(_, name)| !is_defined(name)) {
        return Err(error(None, format!("{flag} names `{name}`, which the input does not define")));
    }
    if let Some((key, _)) =
        options.specializations.iter().find(|(key, _)| !specialized.contains(key))
    {
        let message =
            format!("--spec names `{key}`, and the input has no such specialization constant");
        return Err(error(None, message));
    }
    if defined.is_empty() {
        let position = sources.first().map(|source| Position {
            file: source.file.name.clone(),
            line: 1,
            column: 1,
        });
        return Err(error(position, "the input has nothing to compile".to_owned())
            .help(match sources.iter().all(|source| source.language == Language::Metal) {
                true => "mtlc compiles functions that are marked `kernel`, and the explicit instantiations of such templates",
                false => "mtlc compiles `gpu.func` kernels, `gpu.launch`es, `spirv.module`s and public functions on tensors",
            }));
    }
    Ok(())
}

/// The MSL name of each export. Identical kernels share that of the one which is compiled.
fn name_entry_points(units: &[Unit<'_>]) -> mtlc_ir::Result<Vec<EntryPointName>> {
    let names = units.iter().flat_map(|unit| &unit.exports).map(|export| &export.kernel.name);
    let own = mtlc_msl::entry_point_names(names)
        .map_err(|error| error.placed(None, DiagnosticKind::Internal))?;
    let mut shared = Vec::new();
    for unit in units {
        let own = &own[shared.len()..];
        let exports = unit.exports.iter().enumerate();
        shared.extend(exports.map(|(index, export)| own[export.same_as.unwrap_or(index)].clone()));
    }
    Ok(shared)
}

/// One job for each partition that has a kernel, in the order of the libraries.
fn plan_jobs<'a, 'context>(
    units: &'a mut [Unit<'context>],
    entry_points: &'a [EntryPointName],
) -> Vec<Job<'a, 'context>> {
    let mut ordinals = entry_points.iter().enumerate();
    let mut jobs = Vec::new();
    for Unit { partitions, modules, exports, .. } in units {
        let (first, mut modules) = (jobs.len(), modules.drain(..));
        jobs.extend(partitions.iter().map(|_| Job { module: modules.next(), kernels: Vec::new() }));
        for (export, (ordinal, entry_point)) in exports.iter().zip(&mut ordinals) {
            jobs[first + export.partition].kernels.push((ordinal, export, entry_point));
        }
    }
    jobs.retain(|job| !job.kernels.is_empty());
    jobs
}
