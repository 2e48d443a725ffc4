//! OpenCL C: clang parses it, and the front end raises what clang makes.

mod files;
mod flags;
mod messages;
mod prelude;
mod reading;

use mtlc_format::clang;
use mtlc_frontend::opencl;
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Module, Op, Result};
use mtlc_passes::PassContext;

pub use self::flags::{check, relaxes_math};
use self::{
    files::Files,
    reading::{Literals, Reader, Reading},
};
use crate::{Options, Source, design::Shared, nesting};

const LITERALS_HELP: &str = "in a file that enables or uses `double`, a literal such as `0.1` has \
    that type: write `0.1f`, or pass -cl-single-precision-constant";

pub fn read<'context>(
    context: &'context Context,
    source: &Source,
    shared: &mut Shared<'_>,
) -> Result<Module<'context>> {
    let options = shared.options;
    let problem = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
    let clang = clang::find()
        .map_err(|missing| problem(clang::explain("OpenCL C", missing.chosen.as_deref())))?;
    let files = Files::new(source, options);
    let mut reader = Reader { clang: &clang, source, options, files, included: Vec::new() };
    let Reading { output, literals, with_double_literals } = reader
        .read()
        .map_err(|error| problem(format!("cannot run {}: {error}", clang.display())))?;
    let Reader { files, included, .. } = reader;
    for included in included {
        let is_known = |known: &Source| known.name == included.name && known.path == included.path;
        if !shared.included.iter().any(is_known) {
            shared.included.push(included);
        }
    }

    let messages = String::from_utf8_lossy(&output.stderr);
    let (error, warnings) = messages::parse(&messages, &|file| files.name(file));
    if !output.status.success() {
        return Err(error.map(|error| blame(literals, error)).unwrap_or_else(|| {
            problem(format!("{} failed ({}): {}", clang.display(), output.status, messages.trim()))
                .help(format!("mtlc is written for clang 22 (`{}`)", clang::INSTALL))
        }));
    }
    shared.warnings.extend(warnings);

    let raising = opencl::Options {
        target: options.target(),
        only: &options.kernels,
        threadgroup_sizes: &options.threadgroup_sizes,
        has_default_threadgroup_size: options.default_threadgroup_size.is_some(),
        local_memory: &options.local_memory,
        file_name: &|file| files.name(file),
    };
    let raise = |ir: &[u8], literals| -> Result<_> {
        let module = context.parse(&source.name, &mut Vec::new())?;
        let warnings = opencl::raise(module.op(), &String::from_utf8_lossy(ir), &raising);
        Ok((module, warnings.map_err(|error| blame(literals, error))?))
    };
    let (module, warnings) = raise(&output.stdout, literals)?;
    if let Some(ir) = with_double_literals {
        check_same(module.op(), raise(&ir, Literals::Double)?.0.op())?;
    }
    if !options.opencl_flags.iter().any(|flag| flag == "-w") {
        shared.warnings.extend(warnings);
    }
    check_nesting(module.op(), options)?;
    Ok(module)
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
    let name = op.symbol_name().unwrap_or_default();
    let message = format!("`{name}` depends on a literal of type `double`, which Metal lacks");
    Err(op.unsupported(message).help(LITERALS_HELP))
}

/// How deep branches nest shows only once they are structured: all that follows a `return` in a
/// branch goes into its `else`.
fn check_nesting(module: Op, options: &Options) -> Result {
    mtlc_passes::module::structurize(module, &mut PassContext::new(&options.for_passes("")))?;
    nesting::check_regions(module).map_err(|error| {
        error.help("write a long chain of `else if`s or early `return`s as a `switch` or a table")
    })
}
