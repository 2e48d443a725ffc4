//! What comes of one reading: IR or an error, warnings, and the files that were included.

use std::io;

use mtlc_format::opencl::GROUP_EXTENSIONS;
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};
use mtlc_support::{
    clang::{Files, INSTALL, explain, find, messages},
    input::{Includes, InputFile},
};

use super::{
    flags::Literals,
    reading::{Reader, Reading},
};
use crate::Options;

pub const LITERALS_HELP: &str = "in a file that enables or uses `double`, a literal such as `0.1` has \
    that type: write `0.1f`, or pass -cl-single-precision-constant";

/// Has clang `read` the source. What it includes is added to `includes`, even after an error.
pub fn run<'a>(
    source: &'a InputFile,
    options: &'a Options<'a>,
    includes: &mut Includes,
    all_warnings: &mut Vec<Diagnostic>,
    read: impl FnOnce(&mut Reader<'_, 'a>) -> io::Result<Reading>,
) -> Result<(Reading, Files<'a>)> {
    let problem = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
    let clang =
        find().map_err(|missing| problem(explain("OpenCL C", missing.chosen.as_deref())))?;
    let files = Files::new(source, options.include_folders);
    let mut reader = Reader { clang: &clang, source, options, files, included: Vec::new() };
    let reading = read(&mut reader)
        .map_err(|error| problem(format!("cannot run {}: {error}", clang.display())))?;
    let (output, literals) = (&reading.output, reading.literals);
    let Reader { files, included, .. } = reader;
    files.record(included, options.defines, includes);

    let messages = String::from_utf8_lossy(&output.stderr);
    let (error, mut warnings) = messages::parse(&messages, &|file| files.name(file));
    if !output.status.success() {
        return Err(error.map(|error| blame(literals, error)).unwrap_or_else(|| {
            problem(format!("{} failed ({}): {}", clang.display(), output.status, messages.trim()))
                .help(format!("mtlc is written for clang 22 (`{}`)", INSTALL))
        }));
    }
    warnings.retain(|warning| !is_about_needless_pragma(&warning.message));
    // clang leaves those about pragmas to be judged here.
    if let Some(first) = warnings.first().filter(|_| options.flags.iter().any(|it| it == "-Werror"))
    {
        return Err(Diagnostic { kind: DiagnosticKind::Invalid, ..first.clone() });
    }
    all_warnings.extend(warnings);
    Ok((reading, files))
}

/// Whether clang says that it ignores the pragma of an extension which works without one.
fn is_about_needless_pragma(message: &str) -> bool {
    message.ends_with("[-Wignored-pragmas]")
        && message.split('\'').nth(1).is_some_and(|name| GROUP_EXTENSIONS.contains(&name))
}

/// Adds to an error that the type of a literal may be its cause.
pub fn blame(literals: Literals, error: Diagnostic) -> Diagnostic {
    let is_related = error.message.contains("double") || error.message.ends_with("is ambiguous");
    if literals == Literals::Float || !is_related {
        return error;
    }
    let help = error.help.as_ref().map(|help| format!("{help}; "));
    error.help(help.unwrap_or_default() + LITERALS_HELP)
}
