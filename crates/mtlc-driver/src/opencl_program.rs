//! Builds the programs of the OpenCL platform.

use std::time::SystemTime;

use mtlc_format::opencl_program::{Program, Stage};
use mtlc_ir::{Context, Diagnostic, DiagnosticKind};
use mtlc_opencl::program;
use mtlc_support::input::{Includes, InputFile};

use crate::{
    Error, Options,
    cache::{self, Cache},
    report,
    timing::Timing,
    workers,
};

/// What messages call the text that an application has passed.
const SOURCE_NAME: &str = "<source>";

/// The binary of one program made of `inputs`, and the text of its warnings. Each input is OpenCL C,
/// or a binary of any stage. `absent` are the extensions and features that the device lacks.
pub fn build_opencl_program(
    inputs: Vec<Vec<u8>>,
    stage: Stage,
    absent: &[String],
    options: &Options,
) -> Result<(String, String), Error> {
    mtlc_opencl::check(&options.for_opencl()).map_err(Error::Usage)?;
    let inputs = Vec::from_iter(inputs.into_iter().map(|it| InputFile::new(SOURCE_NAME, it)));
    let (start, timing) = (SystemTime::now(), Timing::default());
    let cache = Cache::open(options, &timing).ok().flatten();
    let entry = cache.as_ref().and_then(|cache| {
        let mut key = cache.key("OpenCL program");
        key.fields((stage, absent, options.for_cache_key(), cache::clang_identity()?));
        inputs.iter().for_each(|input| _ = key.bytes(&input.bytes));
        Some((cache, key.finish()))
    });
    if let Some((built, _)) = entry.and_then(|(cache, key)| cache.load_with_includes(key)) {
        return Ok(built);
    }
    let mut includes = Includes::default();
    let built = workers::isolate(|| {
        let (mut files, mut warnings) = (inputs.clone(), Vec::new());
        let options = mtlc_opencl::Options { absent, ..options.for_opencl() };
        let program = build(&mut files, stage, &options, &mut includes, &mut warnings);
        let files = Vec::from_iter(files.iter().chain(&includes.files));
        let program = program.map_err(|it| Error::Rejected(report::message(&it, &files).into()))?;
        let log = warnings.iter().map(|warning| report::message(warning, &files).rendered);
        Ok((program.to_text(), log.collect()))
    })?;
    if let Some((cache, key)) = entry {
        cache.store_with_includes(key, &built, &includes, start);
    }
    Ok(built)
}

/// `files` starts as the inputs, and ends as what messages quote.
fn build(
    files: &mut Vec<InputFile>,
    stage: Stage,
    options: &mtlc_opencl::Options<'_>,
    includes: &mut Includes,
    warnings: &mut Vec<Diagnostic>,
) -> mtlc_ir::Result<Program> {
    let read = |input: &InputFile| match Program::is_in(&input.bytes) {
        true => Program::from_bytes(&input.bytes)
            .map_err(|problem| Diagnostic::new(DiagnosticKind::Invalid, None, problem)),
        false => program::compile(input, options, includes, warnings),
    };
    let units = files.iter().map(read).collect::<Result<_, _>>()?;
    let mut linked = mtlc_opencl::link(units, stage)?;
    *files = program::files(&linked).collect();
    if stage == Stage::Executable {
        program::outline(&Context::new(), &mut linked, options, warnings)?;
    }
    Ok(linked)
}
