//! OpenCL C to kernels in MLIR: clang parses it, and `raise` raises what clang makes.
//!
//! Internal to mtlc.

mod clang;
mod options;
mod raise;

use mtlc_format::opencl::GROUP_EXTENSIONS;
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Module, Op, Result};
use mtlc_support::{
    clang::{Files, INSTALL, explain, find, messages},
    input::{Includes, InputFile},
};

use self::clang::{Reader, Reading, flags::Literals};
pub use self::{
    clang::flags::{check, relaxes_math},
    options::Options,
};

const LITERALS_HELP: &str = "in a file that enables or uses `double`, a literal such as `0.1` has \
    that type: write `0.1f`, or pass -cl-single-precision-constant";

/// The kernels of `source` as functions with branches between their blocks. What it includes is
/// added to `includes`, even after an error.
pub fn read<'context>(
    context: &'context Context,
    source: &InputFile,
    options: &Options<'_>,
    includes: &mut Includes,
    all_warnings: &mut Vec<Diagnostic>,
) -> Result<Module<'context>> {
    let problem = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
    let clang =
        find().map_err(|missing| problem(explain("OpenCL C", missing.chosen.as_deref())))?;
    let files = Files::new(source, options.include_folders);
    let mut reader = Reader { clang: &clang, source, options, files, included: Vec::new() };
    let Reading { output, literals, with_double_literals } = reader
        .read()
        .map_err(|error| problem(format!("cannot run {}: {error}", clang.display())))?;
    let Reader { files, included, .. } = reader;
    files.record(included, options.defines, includes);

    let messages = String::from_utf8_lossy(&output.stderr);
    let (error, warnings) = messages::parse(&messages, &|file| files.name(file));
    if !output.status.success() {
        return Err(error.map(|error| blame(literals, error)).unwrap_or_else(|| {
            problem(format!("{} failed ({}): {}", clang.display(), output.status, messages.trim()))
                .help(format!("mtlc is written for clang 22 (`{}`)", INSTALL))
        }));
    }
    all_warnings.extend(warnings.into_iter().filter(|it| !is_about_needless_pragma(&it.message)));

    let raise = |ir: &[u8], literals| -> Result<_> {
        let module = context.parse(&source.name, &mut Vec::new())?;
        let warnings = raise::raise(module.op(), &String::from_utf8_lossy(ir), options, &|file| {
            files.name(file)
        });
        Ok((module, warnings.map_err(|error| blame(literals, error))?))
    };
    let (module, warnings) = raise(&output.stdout, literals)?;
    if let Some(ir) = with_double_literals {
        check_same(module.op(), raise(&ir, Literals::Double)?.0.op())?;
    }
    if !options.flags.iter().any(|flag| flag == "-w") {
        all_warnings.extend(warnings);
    }
    Ok(module)
}

/// Whether clang says that it ignores the pragma of an extension which works without one.
fn is_about_needless_pragma(message: &str) -> bool {
    message.ends_with("[-Wignored-pragmas]")
        && message.split('\'').nth(1).is_some_and(|name| GROUP_EXTENSIONS.contains(&name))
}

/// Adds to an error that the type of a literal may be its cause.
fn blame(literals: Literals, error: Diagnostic) -> Diagnostic {
    let is_related = error.message.contains("double") || error.message.ends_with("is ambiguous");
    if literals == Literals::Float || !is_related {
        return error;
    }
    let help = error.help.as_ref().map(|help| format!("{help}; "));
    error.help(help.unwrap_or_default() + LITERALS_HELP)
}

/// Refuses the first kernel or table that depends on whether literals are `float` or `double`.
fn check_same(with_floats: Op, with_doubles: Op) -> Result {
    let mut pairs = with_floats.body().ops().into_iter().zip(with_doubles.body().ops());
    let Some((op, _)) = pairs.find(|(a, b)| a.to_text(false) != b.to_text(false)) else {
        return Ok(());
    };
    let name = op.symbol();
    let message = format!("`{name}` depends on a literal of type `double`, which Metal lacks");
    Err(op.unsupported(message).help(LITERALS_HELP))
}
