//! The entry point: takes a compilation from the cache, or builds it.

use std::time::SystemTime;

use mtlc_apple::Toolchain;
use mtlc_support::input::Includes;

use crate::{
    Compilation, Container, Diagnostic, Error, Language, MathMode, Options, Severity, Source,
    Tuning,
    build::{self, Session},
    cache::{self, Cache, Key},
    compilation::Products,
    report, source,
    timing::Timing,
    toolchains::Toolchains,
    weights::WeightsFile,
    workers::{self, Progress},
};

/// Larger inputs are mostly weights, and are not worth hashing. Their partitions are still cached.
const MAX_CACHED_INPUT: usize = 16 << 20;
/// Nor is a compilation with more bytes of weights stored as a whole.
const MAX_CACHED_WEIGHTS: usize = 1 << 20;

const IREE_NOTE: &str = "IREE's loader compiles source with fast math, and strict source refuses \
    that; for that loader, compile with Apple's tools or pass --math fast";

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
    workers::isolate(|| reuse_or_build(sources, options, &progress))
}

fn reuse_or_build(
    mut sources: Vec<Source>,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Compilation, Error> {
    if options.keep_ir && sources.len() > 1 {
        return Err(Error::Usage("--emit ir takes one input".to_owned()));
    }
    let flag = [("--dim", options.dims.len()), ("--state", options.state.len())];
    if let Some((flag, _)) = flag.into_iter().find(|&(_, count)| count > 0)
        && sources.iter().all(|source| source.language != Language::Onnx)
    {
        return Err(Error::Usage(format!("{flag} is for ONNX models, and no input is one")));
    }
    let has_other = |a: &&(String, u64)| options.dims.iter().any(|b| a.0 == b.0 && a.1 != b.1);
    if let Some((name, _)) = options.dims.iter().find(has_other) {
        return Err(Error::Usage(format!("--dim gives {name:?} two sizes")));
    }
    mtlc_opencl::check(&options.for_opencl()).map_err(Error::Usage)?;
    source::name_files(&mut sources);
    let (start, timing) = (SystemTime::now(), Timing::default());
    let (cache, no_cache_note) =
        Cache::open(options, &timing).map_or_else(|note| (None, Some(note)), |cache| (cache, None));
    let toolchains = Toolchains::new(options, &timing);
    let mut target = options.target();
    if sources.iter().all(|source| source.language == Language::OpenCl) {
        target.math = options.math_of(Language::OpenCl);
    }
    let tools = toolchains.find(target)?;

    let entry = cache.as_ref().and_then(|cache| {
        Some((
            cache,
            timing.measure("hash", || key(cache, &sources, options, tools.toolchain.as_ref()))?,
        ))
    });
    let found = entry.and_then(|(cache, key)| cache.load_with_includes::<Products>(key));
    let (cached_libraries, products, included) = if let Some((products, included)) = found {
        (products.executable.libraries.len(), products, included)
    } else {
        let mut includes = Includes::default();
        let session = Session {
            options,
            timing: &timing,
            cache: cache.as_ref(),
            toolchains: &toolchains,
            progress,
        };
        let (products, cached_libraries) = build::build(&mut sources, &mut includes, &session)?;
        if let Some((cache, key)) = entry
            && products.weights.as_ref().map_or(0, WeightsFile::len) <= MAX_CACHED_WEIGHTS
        {
            cache.store_with_includes(key, &products, &includes, start);
        }
        (cached_libraries, products, includes.files)
    };

    target.msl_version = products.msl_version;
    let source_only_note = toolchains.find(target)?.note.clone();
    let has_metallib = products.executable.libraries.iter().any(|it| it.metallib.is_some());
    let is_refused_by_iree =
        options.container == Container::Iree && target.math == MathMode::Strict && !has_metallib;
    let iree_note = is_refused_by_iree.then(|| IREE_NOTE.to_owned());
    let cache_note = no_cache_note.or_else(|| cache.and_then(Cache::into_note));
    let notes =
        [("source-only", source_only_note), ("source-only", iree_note), ("cache", cache_note)]
            .map(|(kind, note)| Some(Diagnostic::new(Severity::Note, kind, note?)));
    let files: Vec<_> = sources.iter().map(|source| &source.file).chain(&included).collect();
    let warnings = products.warnings.iter().map(|warning| report::message(warning, &files));
    let is_partial = !options.kernels.is_empty();
    let tuning = options.tuning.iter().flat_map(|it| it.remarks(&products.sites, is_partial));
    let diagnostics: Vec<_> = warnings.chain(tuning).chain(notes.into_iter().flatten()).collect();
    let [input_files, mut included_files]: [Vec<_>; 2] =
        <[_; 2]>::from(files.split_at(sources.len()))
            .map(|files| files.iter().filter(|it| it.is_file).map(|it| it.path.clone()).collect());
    included_files.extend(options.tuning.as_ref().and_then(Tuning::path));
    let executable = products.executable.to_bytes(options.container);
    Ok(Compilation {
        executable: executable.map_err(|error| Error::Internal(error.to_string()))?,
        warnings: diagnostics.iter().map(|diagnostic| diagnostic.rendered.clone()).collect(),
        diagnostics,
        products,
        target,
        min_os: options.for_apple(target)?.min_os().to_string(),
        input_files,
        included_files,
        timing: timing.into_stages(),
        cached_libraries,
    })
}

/// The key of a whole compilation. Its entry lists the files that were included.
fn key(
    cache: &Cache<'_>,
    sources: &[Source],
    options: &Options,
    tools: Option<&Toolchain>,
) -> Option<Key> {
    if sources.iter().map(|source| source.bytes().len()).sum::<usize>() > MAX_CACHED_INPUT {
        return None;
    }
    let mut key = cache.key("compilation");
    key.fields(options.for_cache_key()).fields(tools);
    for source @ Source { file, language, .. } in sources {
        key.bytes(&file.name).fields(language).bytes(source.bytes());
        key.fields(language.has_includes().then_some((&file.path, file.is_file)));
    }
    if sources.iter().any(|source| matches!(source.language, Language::OpenCl | Language::Metal)) {
        key.fields(cache::clang_identity()?);
    }
    Some(key.finish())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{Metallib, Outputs};

    fn compiled(text: &str) -> Result<Compilation, Error> {
        let options =
            Options { cache_folder: None, metallib: Metallib::Never, ..Options::default() };
        compile(vec![Source::new("k.wgsl", text).in_language(Language::Wgsl)], &options)
    }

    #[test]
    fn the_bytes_are_those_of_the_files() {
        let compilation = compiled("@compute @workgroup_size(1) fn k() {}").unwrap();
        let folder = tempfile::tempdir().unwrap();
        let file = |name| fs::read(folder.path().join(name)).unwrap();
        let mut outputs = Outputs::new(folder.path().join("k.mtl1"));
        outputs.msl = Some(folder.path().to_owned());
        compilation.write(&outputs).unwrap();
        assert_eq!(compilation.executable(), file("k.mtl1"));
        assert_eq!(compilation.manifest().as_bytes(), file("k.mtl1.json"));
        let msl: Vec<_> = compilation.msl().flatten().map(str::as_bytes).collect();
        assert_eq!(msl, [file("0-primary.metal")]);
        assert_eq!(compilation.spirv().unwrap()[0][..4], [3, 2, 0x23, 7]);
        assert_eq!(compilation.weights(), None);
    }

    #[test]
    fn errors_and_warnings_come_in_parts() {
        let error = compiled("@compute @workgroup_size(1)\nfn k() { _ = x; }").err().unwrap();
        let Diagnostic { severity, kind, remark, .. } = error.diagnostic();
        assert_eq!((severity, kind), (Severity::Error, "invalid"));
        assert_eq!(
            (remark.file.as_deref(), remark.line, remark.column),
            (Some("k.wgsl"), Some(2), Some(14))
        );

        let compilation = compiled("@compute @workgroup_size(1) fn k() {}\n@fragment fn f() {}");
        let [warning] = &compilation.unwrap().diagnostics().to_vec()[..] else { panic!() };
        assert_eq!((warning.severity, warning.remark.line), (Severity::Warning, Some(2)));
    }
}
