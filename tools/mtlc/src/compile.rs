//! `mtlc compile`, and `mtlc run` of a source file.

mod reproducer;

use std::{
    io,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use clap::{ArgMatches, Args, ValueEnum};
use mtlc_commands::{
    cache::CacheFlags,
    run::{Compiled, RunArgs, run_compiled, run_files},
};
use mtlc_driver::{Compilation, Error, Language, Metallib, Options, Outputs, Severity, Source};

use crate::{
    console::{Format, Progress, report, show_timing},
    flags::CompilerFlags,
};

#[derive(Args)]
pub struct CompileArgs {
    /// An ONNX model, MLIR, OpenCL C, Metal, WGSL, GLSL or SPIR-V; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The executable; its manifest and weights go beside it. `-` is standard output, for kernels only
    /// [default for MODEL.onnx: MODEL.mtl1, in the current folder]
    #[arg(short = 'o', value_name = "OUT.mtl1")]
    output: Option<PathBuf>,

    /// Also write ir, c-header, hat or hat-source to a file, or spirv, msl or metallib into a folder
    #[arg(long, value_name = "KIND=PATH", value_parser = emit)]
    emit: Vec<(Emit, PathBuf)>,

    /// Start each name in a HAT package or C header with this
    #[arg(long, value_name = "PREFIX")]
    c_prefix: Option<String>,

    /// Write the names of the inputs, and of all that they include, as a Make rule
    #[arg(long, value_name = "PATH")]
    depfile: Option<PathBuf>,

    /// Fail if the outputs depend on a file that is not in this list, which has one path on each line
    #[arg(long, value_name = "LIST")]
    declared_inputs: Option<PathBuf>,

    /// The form of errors, warnings and notes
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    diagnostics: Format,

    /// Print no notes, such as that the executable carries source only
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    flags: CompilerFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Ir,
    CHeader,
    Hat,
    HatSource,
    Spirv,
    Msl,
    Metallib,
}

pub fn compile(args: &CompileArgs, response_files: Vec<PathBuf>) -> ExitCode {
    let start = Instant::now();
    let stream = |path: &Path| if path == "-" { "/dev/stdout".into() } else { path.to_owned() };
    let mut options = match args.flags.options(&args.cache) {
        Ok(options) => options,
        Err(error) => return fail(error),
    };
    let mut outputs = match (&args.output, &args.inputs[..]) {
        (Some(path), _) => Outputs::new(stream(path)),
        (None, [model]) if Language::of(model) == Some(Language::Onnx) => {
            Outputs::new(model.with_extension("mtl1").file_name().unwrap_or_default())
        }
        _ => return fail(Error::Usage("name the executable with -o OUT.mtl1".to_owned())),
    };
    outputs.depfile = args.depfile.as_deref().map(stream);
    outputs.c_prefix = args.c_prefix.clone().unwrap_or_default();
    outputs.dependencies = response_files;
    outputs.declared_inputs = args.declared_inputs.clone();
    for (kind, path) in &args.emit {
        match kind {
            Emit::Ir => outputs.ir = Some(stream(path)),
            Emit::CHeader => outputs.c_header = Some(stream(path)),
            Emit::Hat => outputs.hat = Some(path.clone()),
            Emit::HatSource => outputs.hat_source = Some(path.clone()),
            Emit::Spirv => outputs.spirv = Some(path.clone()),
            Emit::Msl => outputs.msl = Some(path.clone()),
            Emit::Metallib => outputs.metallib = Some(path.clone()),
        }
    }
    if let Err(error) = outputs.check() {
        return fail(error);
    }
    options.keep_ir = outputs.ir.is_some();
    options.leak_memory = true;
    if outputs.metallib.is_some() && options.metallib == Metallib::Auto {
        options.metallib = Metallib::Always;
    }
    let written = build(&args.inputs, &options, &args.flags, args.quiet).and_then(|compilation| {
        let compiled = Instant::now();
        let progress = Progress::of_writing();
        compilation
            .write_with_progress(&outputs, move |done, total| progress.update(done, total))?;
        if args.flags.timing {
            show_timing(&compilation, &[("write the outputs", compiled.elapsed())], start);
        }
        Ok(())
    });
    written.map_or_else(fail, |()| ExitCode::SUCCESS)
}

pub fn run(file: &Path, args: &RunArgs, flags: &CompilerFlags, matches: &ArgMatches) -> ExitCode {
    if flags.language_of(file).is_none() {
        return match CompilerFlags::any_given(matches) {
            Some(flag) => fail(Error::Usage(format!(
                "{flag} is for compiling, and {} is not a source file; pass it to `mtlc compile`",
                file.display()
            ))),
            None => run_files(&[file.to_owned()], args),
        };
    }
    let start = Instant::now();
    let mut options = match flags.options(&args.cache) {
        Ok(options) => options,
        Err(error) => return fail(error),
    };
    // Every device takes source, so Apple's tools would only cost time.
    if options.metallib == Metallib::Auto {
        options.metallib = Metallib::Never;
    }
    if args.check {
        options.debug_level = options.debug_level.max(2);
    }
    // Its other kernels may be thousands, and may each need flags.
    if flags.language_of(file) == Some(Language::Metal) && options.kernels.is_empty() {
        options.kernels.extend(args.functions().unwrap_or_default());
    }
    if let Some(tuning) = options.tuning.take() {
        match mtlc_commands::run::device(args) {
            Ok(device) => options.tuning = Some(tuning.only_for(device.name())),
            Err(error) => return mtlc_commands::run::report(Err(error)),
        }
    }
    let built = build(&[file.to_owned()], &options, flags, false).and_then(|compilation| {
        if flags.timing {
            show_timing(&compilation, &[], start);
        }
        in_memory(&compilation)
    });
    built.map_or_else(fail, |compiled| run_compiled(file, compiled, args))
}

/// The contents of a compilation's files.
pub fn in_memory(compilation: &Compilation) -> Result<Compiled, Error> {
    Ok(Compiled {
        executable: compilation.executable().to_vec(),
        manifest: compilation.manifest(),
        weights: compilation.weights().map(<[u8]>::to_vec),
        spirv: compilation.spirv()?,
    })
}

fn build(
    inputs: &[PathBuf],
    options: &Options,
    flags: &CompilerFlags,
    is_quiet: bool,
) -> Result<Compilation, Error> {
    let sources = inputs.iter().map(|path| read(path, flags)).collect::<Result<_, _>>()?;
    let progress = Progress::of_compiling();
    let update = move |done, total| progress.update(done, total);
    let compile = || mtlc_driver::compile_with_progress(sources, options, update);
    let files = Vec::from_iter(inputs.iter().chain(&flags.tuning).cloned());
    let compilation = reproducer::guard(&files, &options.include_folders, compile)?;
    let messages = compilation.diagnostics().iter();
    messages.filter(|message| !is_quiet || message.severity != Severity::Note).for_each(report);
    Ok(compilation)
}

pub fn read(path: &Path, flags: &CompilerFlags) -> Result<Source, Error> {
    let Some(language) = flags.language_of(path) else {
        return Err(Error::Usage(format!(
            "{}: mtlc compiles .onnx, .mlir, .mlirbc, .cl, .metal, .wgsl, .comp and .spv files; pass `-x LANG` if this is one",
            path.display()
        )));
    };
    if path != "-" {
        return Source::read_as(path, language);
    }
    let bytes = mtlc_support::files::read_stream(io::stdin())
        .map_err(|source| Error::Read { path: path.to_owned(), source })?;
    reproducer::keep_stdin(&bytes);
    Ok(Source::new("<stdin>", bytes).in_language(language))
}

pub fn fail(error: Error) -> ExitCode {
    report(&error.diagnostic());
    if matches!(error, Error::Usage(_)) { ExitCode::from(2) } else { ExitCode::FAILURE }
}

fn emit(text: &str) -> Result<(Emit, PathBuf), String> {
    let (kind, path) =
        text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("expected KIND=PATH")?;
    let kind = Emit::from_str(kind, false)
        .map_err(|_| "KIND is ir, c-header, hat, hat-source, spirv, msl or metallib")?;
    Ok((kind, path.into()))
}
