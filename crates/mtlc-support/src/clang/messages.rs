//! clang's messages as mtlc's.

use crate::{Diagnostic, DiagnosticKind, Position};

const SEVERITIES: [&str; 4] = ["fatal error: ", "error: ", "warning: ", "note: "];

/// The first error, with the later ones as its notes; and the warnings. There is no error unless
/// one has a place. `name` gives mtlc's name for one of clang's files.
pub fn parse(text: &str, name: &dyn Fn(&str) -> String) -> (Option<Diagnostic>, Vec<Diagnostic>) {
    let mut all: Vec<Diagnostic> = Vec::new();
    for (mut position, severity, message) in text.lines().filter_map(split) {
        position.file = name(&position.file);
        let kind = match (severity, all.last_mut()) {
            // Each overload of a built-in function that does not fit would have a note.
            ("note: ", _) if message.starts_with("candidate ") => continue,
            ("note: ", Some(last)) => {
                last.notes.push((Some(position), message.to_owned()));
                continue;
            }
            ("warning: " | "note: ", _) => DiagnosticKind::Warning,
            _ => DiagnosticKind::Invalid,
        };
        all.push(Diagnostic::new(kind, Some(position), message));
    }
    let (warnings, errors): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|message| message.kind == DiagnosticKind::Warning);
    let error = errors.into_iter().reduce(|first, other| {
        first.note(other.position, format!("another error: {}", other.message))
    });
    (error.map(with_help), warnings)
}

/// Reads `file:line:column: severity: message`.
fn split(line: &str) -> Option<(Position, &'static str, &str)> {
    let found = SEVERITIES.map(|severity| Some((line.find(&format!(": {severity}"))?, severity)));
    let (end, severity) = found.into_iter().flatten().min()?;
    let mut place = line[..end].rsplitn(3, ':');
    let (column, number) = (place.next()?.parse().ok()?, place.next()?.parse().ok()?);
    let position = Position { file: place.next()?.to_owned(), line: number, column };
    Some((position, severity, &line[end + 2 + severity.len()..]))
}

fn with_help(error: Diagnostic) -> Diagnostic {
    let message = &error.message;
    if message.ends_with("file not found") {
        error.help("name its folder with -I")
    } else if message.starts_with("use of undeclared identifier")
        && !message.split('\'').nth(1).unwrap_or_default().contains(char::is_lowercase)
    {
        error.help(
            "if the host program defines this macro when it builds the kernel, pass it with -D",
        )
    } else {
        error
    }
}
