//! glslang's log as diagnostics.

use mtlc_support::{Diagnostic, DiagnosticKind, Position};

use crate::lower::lower_first;

/// How messages start. The last three come from writing SPIR-V.
const KINDS: [(&str, DiagnosticKind); 7] = [
    ("ERROR: ", DiagnosticKind::Invalid),
    ("WARNING: ", DiagnosticKind::Warning),
    ("UNIMPLEMENTED: ", DiagnosticKind::Unsupported),
    ("INTERNAL ERROR: ", DiagnosticKind::Internal),
    ("Missing functionality: ", DiagnosticKind::Unsupported),
    ("error: ", DiagnosticKind::Invalid),
    ("warning: ", DiagnosticKind::Warning),
];

/// The grammar's names for punctuation, in syntax errors.
const PUNCTUATION: [(&str, &str); 9] = [
    ("LEFT_PAREN", "`(`"),
    ("RIGHT_PAREN", "`)`"),
    ("LEFT_BRACKET", "`[`"),
    ("RIGHT_BRACKET", "`]`"),
    ("LEFT_BRACE", "`{`"),
    ("RIGHT_BRACE", "`}`"),
    ("COMMA", "`,`"),
    ("SEMICOLON", "`;`"),
    ("IDENTIFIER", "name"),
];

/// Parts of messages, and what to do about each.
const HELP: [(&str, &str); 6] = [
    ("`#error`", "-D defines a macro"),
    ("required extension not requested", "add `#extension NAME : require` after the `#version`"),
    ("non-opaque uniforms outside a block", "put it in a `uniform` block with a `binding`"),
    ("require layout(binding=X)", "mtlc reads GLSL for Vulkan, where each block has a `binding`"),
    ("in a compute shader", "mtlc compiles compute shaders only"),
    ("not supported in this stage", "mtlc compiles compute shaders only"),
];

/// The warnings and errors in `log`. `locate` is given glslang's name for a file, a line and a
/// column.
pub(super) fn read(
    log: &str,
    locate: impl Fn(&str, u32, u32) -> Option<Position>,
) -> impl Iterator<Item = Diagnostic> {
    let mut messages: Vec<(DiagnosticKind, String)> = Vec::new();
    for line in log.lines() {
        let starts = |&(start, kind)| Some((kind, line.strip_prefix::<&str>(start)?.to_owned()));
        match (KINDS.iter().find_map(starts), messages.last_mut()) {
            (None, Some((_, text))) => text.extend([" ", line]),
            (message, _) => messages.extend(message),
        }
    }
    messages.into_iter().map(move |(kind, rest)| {
        let (position, text) = match split_place(&rest) {
            Some((file, line, column, text)) => (locate(file, line, column), text),
            None => (None, rest.trim_start_matches("Linking compute stage: ")),
        };
        let mut diagnostic = Diagnostic::new(kind, position, reword(text));
        let help = HELP.iter().find(|(part, _)| diagnostic.message.contains(part));
        diagnostic.help = help.map(|(_, help)| help.to_string());
        diagnostic
    })
}

/// Why the step that wrote `log` failed. Later errors mostly follow from the first.
pub(super) fn first_error(
    log: &str,
    locate: impl Fn(&str, u32, u32) -> Option<Position>,
) -> Diagnostic {
    read(log, locate).find(|each| each.kind != DiagnosticKind::Warning).unwrap_or_else(|| {
        Diagnostic::new(DiagnosticKind::Internal, None, format!("glslang failed: {log}"))
    })
}

/// Splits `FILE:LINE:COLUMN: TEXT`.
fn split_place(message: &str) -> Option<(&str, u32, u32, &str)> {
    let (place, text) = message.split_once(": ")?;
    let (place, column) = place.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?, column.parse().unwrap_or(1), text))
}

/// glslang writes `'TOKEN' : REASON`.
fn reword(text: &str) -> String {
    let parts = text.strip_prefix('\'').and_then(|rest| rest.split_once("' : "));
    let (token, reason) = parts.unwrap_or(("", text));
    let mut reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(rest) = reason.strip_prefix("syntax error, ") {
        reason = PUNCTUATION.iter().fold(rest.to_owned(), |all, (old, new)| all.replace(old, new));
    }
    match token {
        "" => lower_first(&reason),
        _ => format!("`{token}`: {reason}"),
    }
}
