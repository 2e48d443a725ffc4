//! Diagnostics as text.
//!
//! The form is clang's, `file:line:column: error: cause` above the source line, because editors
//! and build tools parse it.

use std::fmt::Write;

use mtlc_support::{Diagnostic, DiagnosticKind, Position, input::InputFile};

use crate::diagnostic::{REPORT_IT, Remark, Severity};

/// How many bytes of a line are shown on each side of the place. A line of weights has megabytes.
const CONTEXT: usize = 120;

/// The diagnostic with files named as the user named them, and its text.
pub fn message(diagnostic: &Diagnostic, sources: &[&InputFile]) -> crate::Diagnostic {
    let (severity, kind, label) = match diagnostic.kind {
        DiagnosticKind::Warning => (Severity::Warning, "source", "warning"),
        DiagnosticKind::Internal => (Severity::Error, "internal", "internal compiler error"),
        DiagnosticKind::Invalid => (Severity::Error, "invalid", "error"),
        DiagnosticKind::Unsupported => (Severity::Error, "unsupported", "error"),
        DiagnosticKind::Limit => (Severity::Error, "limit", "error"),
    };
    let mut rendered = String::new();
    let mut add = |position: &Option<Position>, label, text: &str| {
        paragraph(&mut rendered, position.as_ref(), label, text, sources)
    };
    let remark = add(&diagnostic.position, label, &diagnostic.message);
    let notes = diagnostic.notes.iter().map(|(at, note)| add(at, "note", note)).collect();
    let report_it = (diagnostic.kind == DiagnosticKind::Internal).then_some(REPORT_IT);
    let help = diagnostic.help.as_deref().or(report_it);
    let help = help.map(|help| add(&None, "help", help).message);
    crate::Diagnostic { severity, kind, remark, notes, help, rendered }
}

/// Adds one remark to `text`.
fn paragraph(
    text: &mut String,
    position: Option<&Position>,
    label: &str,
    message: &str,
    sources: &[&InputFile],
) -> Remark {
    let mut remark = Remark { message: message.to_owned(), ..Remark::default() };
    let Some(position) = position else {
        let _ = writeln!(text, "{label}: {message}");
        return remark;
    };
    // A place in a model is its name, a colon and a part such as a node.
    let in_model = |source: &&InputFile| {
        let part = position.file.strip_prefix(&source.name)?.strip_prefix(": ")?;
        Some((source.position(), part))
    };
    let source = sources.iter().find(|source| source.name == position.file);
    if let Some((whole, part)) = sources.iter().find_map(in_model).filter(|_| source.is_none()) {
        return paragraph(text, Some(&whole), label, &format!("{part}: {message}"), sources);
    }
    *text += remark.file.insert(
        source.map_or_else(|| position.file.clone(), |source| source.path.display().to_string()),
    );
    if position.line > 0 {
        let _ = write!(text, ":{}:{}", position.line, position.column);
        (remark.line, remark.column) = (Some(position.line), Some(position.column));
    }
    let _ = writeln!(text, ": {label}: {message}");
    text.extend(source.and_then(|source| excerpt(source, position)));
    remark
}

/// The source line, and a caret under the place.
fn excerpt(source: &InputFile, position: &Position) -> Option<String> {
    let line = source.line(position.line)?.trim_ascii_end();
    let at = (position.column as usize).saturating_sub(1).min(line.len());
    let (start, end) = (at.saturating_sub(CONTEXT), (at + 2 * CONTEXT).min(line.len()));
    let printable = |bytes| {
        String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
    };
    let ellipsis = |is_cut| if is_cut { "..." } else { "" };
    let before = format!("{}{}", ellipsis(start > 0), printable(&line[start..at]));
    let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
    Some(format!(
        "{before}{}{}\n{indent}^\n",
        printable(&line[at..end]),
        ellipsis(end < line.len())
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, line: u32, column: u32) -> String {
        let position = Position { file: "k.mlir".to_owned(), line, column };
        let error =
            Diagnostic::new(DiagnosticKind::Invalid, Some(position), "wrong").help("mend it");
        message(&error, &[&InputFile::new("k.mlir", text.into())]).rendered
    }

    #[test]
    fn the_caret_counts_characters_and_keeps_tabs() {
        assert_eq!(
            check("a\r\n\t\u{e9} = b\r\n", 2, 7),
            "k.mlir:2:7: error: wrong\n\t\u{e9} = b\n\t    ^\nhelp: mend it\n"
        );
    }

    #[test]
    fn a_long_line_is_cut_around_the_place() {
        let text = check(&format!("{}X{}", "a".repeat(5000), "b".repeat(5000)), 1, 5001);
        let lines: Vec<&str> = text.lines().collect();
        assert!(lines[1].starts_with("...a") && lines[1].ends_with("b...") && lines[1].len() < 400);
        assert_eq!(lines[1].find('X'), lines[2].find('^'));
    }

    #[test]
    fn a_place_beyond_the_file_has_no_excerpt() {
        assert_eq!(check("a", 9, 1), "k.mlir:9:1: error: wrong\nhelp: mend it\n");
    }
}
