//! OpenCL C to kernels in MLIR: clang parses it, and `raise` raises what clang makes.
//!
//! Internal to mtlc.

mod clang;
mod link;
mod options;
pub mod program;
mod raise;

use mtlc_format::opencl_program::Program;
use mtlc_ir::{Context, Diagnostic, Module, Op, Result};
use mtlc_support::input::{Includes, InputFile};

use self::clang::{LITERALS_HELP, Reading, blame, flags::Literals};
pub use self::{
    clang::flags::{check, relaxes_math},
    link::link,
    options::Options,
};

/// The kernels of `source` as functions with branches between their blocks. What it includes is
/// added to `includes`, even after an error.
pub fn read<'context>(
    context: &'context Context,
    source: &InputFile,
    options: &Options<'_>,
    includes: &mut Includes,
    all_warnings: &mut Vec<Diagnostic>,
) -> Result<Module<'context>> {
    if Program::is_in(&source.bytes) {
        return program::read(context, source, options, includes);
    }
    let (Reading { output, literals, with_double_literals }, files) =
        clang::run(source, options, includes, all_warnings, |reader| reader.read())?;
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
