//! Has clang read MSL as the CPU device would.

use mtlc_cpu::{Dialect, Error};
use mtlc_format::target::Target;
use mtlc_msl_syntax::Origins;
use mtlc_support::{Diagnostic, DiagnosticKind, Result, outside};

use crate::text::source::position;

/// These make clang print the layout of each struct whose size it computes.
const FLAGS: [&str; 5] = [
    "-fsyntax-only",
    "-Xclang",
    "-fdump-record-layouts",
    "-Xclang",
    "-fdump-record-layouts-canonical",
];

/// The layouts of the structs in `code`, or its first error.
pub fn layouts(code: &str, target: Target) -> Result<String> {
    let run = || Dialect::new(target.msl_version.macro_value())?.probe(code, &FLAGS);
    outside::measure("in clang", run).map_err(|error| match error {
        Error::Msl { line, column, message, .. } => {
            let position = position(&Origins::new(code), line, column);
            explain(Diagnostic::new(DiagnosticKind::Invalid, position, message))
        }
        Error::Io { action, path, error } => {
            let message = format!("cannot {action} {}: {error}", path.display());
            Diagnostic::new(DiagnosticKind::Unsupported, None, message)
        }
        Error::Clang { clang, output } => {
            let message = format!("{} failed: {}", clang.display(), output.trim());
            Diagnostic::new(DiagnosticKind::Unsupported, None, message)
        }
        other => Diagnostic::new(DiagnosticKind::Internal, None, format!("{other:?}")),
    })
}

fn explain(error: Diagnostic) -> Diagnostic {
    let name = error.message.strip_prefix("use of undeclared identifier '");
    match name.and_then(|name| name.split('\'').next()) {
        Some(name) if !name.contains(char::is_lowercase) => {
            error.help("if the host program defines this macro, pass it with -D")
        }
        _ => error,
    }
}
