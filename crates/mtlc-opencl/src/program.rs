//! The programs of the OpenCL platform: compiling one, listing its kernels, and raising some.

use mtlc_format::opencl_program::{Program, Stage};
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Module, Result};
use mtlc_support::input::{Includes, InputFile};

use crate::{Options, clang, link, raise};

/// The object that clang makes of `source`. It needs no kernel, and all its literals are `float`s.
pub fn compile(
    source: &InputFile,
    options: &Options<'_>,
    includes: &mut Includes,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Program> {
    let (reading, files) =
        clang::run(source, options, includes, warnings, |reader| reader.read_object())?;
    let ir = String::from_utf8_lossy(&reading.output.stdout);
    let text = |it: &InputFile| (it.name.clone(), String::from_utf8_lossy(&it.bytes).into_owned());
    Ok(Program {
        stage: Stage::Object,
        ir: link::rename_files(&ir, &|file| files.name(file)),
        files: [source].into_iter().chain(&includes.files).map(text).collect(),
        has_fast_math: clang::flags::relaxes_math(options),
        kernels: Vec::new(),
    })
}

/// Lists the kernels of `program`, and refuses it if Metal lacks what one of them needs. A kernel
/// that only exceeds a limit gets a warning, and the others can run.
pub fn outline(
    context: &Context,
    program: &mut Program,
    options: &Options<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result {
    let module = context.parse("program", &mut Vec::new())?;
    program.kernels = raise::outline(module.op(), &program.ir, options, warnings)?;
    Ok(())
}

/// The files that messages about `program` quote.
pub fn files(program: &Program) -> impl Iterator<Item = InputFile> {
    program.files.iter().map(|(name, text)| InputFile::new(name, text.clone().into_bytes()))
}

/// The kernels of the program whose binary is `source`.
pub(crate) fn read<'context>(
    context: &'context Context,
    source: &InputFile,
    options: &Options<'_>,
    includes: &mut Includes,
) -> Result<Module<'context>> {
    let program = Program::from_bytes(&source.bytes)
        .map_err(|problem| Diagnostic::new(DiagnosticKind::Invalid, None, problem))?;
    includes.files.extend(files(&program));
    let module = context.parse(&source.name, &mut Vec::new())?;
    raise::raise(module.op(), &program.ir, options, &str::to_owned)?;
    Ok(module)
}
