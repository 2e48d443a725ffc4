//! Refuses text on which naga or glslang would recurse until the stack ends.

use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::text::Parsed;

const MAX_BRACKETS: usize = 256;
/// Of operators and branches that one syntax tree may stack up.
const MAX_DEPTH: usize = 10_000;

/// What has been seen inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// Operators and keywords since the last `,` or `;`.
    operators: usize,
    /// The `else`s of the latest chain of `if`s.
    elses: usize,
}

pub(super) fn check(parsed: &Parsed<'_>) -> Result {
    let (mut outer, mut level, mut depth) = (Vec::new(), Level::default(), 0);
    let mut previous = "";
    for (offset, token) in tokens(&parsed.file.text) {
        match token {
            "(" | "[" | "{" => {
                depth += level.operators + level.elses;
                level.operators += 1;
                outer.push(std::mem::take(&mut level));
            }
            ")" | "]" | "}" => {
                if let Some(enclosing) = outer.pop() {
                    level = enclosing;
                    depth -= level.operators - 1 + level.elses;
                }
                if token == "}" {
                    level.operators = 0;
                }
            }
            "," | ";" | "#" => level.operators = 0,
            "else" => level.elses += 1,
            "if" if matches!(previous, ";" | "}") => level.elses = 0,
            "do" => level.operators += 1,
            _ if token.len() == 1 && token.starts_with(|c: char| c.is_ascii_punctuation()) => {
                level.operators += 1;
            }
            _ => {}
        }
        if outer.len() > MAX_BRACKETS || depth + level.operators + level.elses > MAX_DEPTH {
            let message = format!(
                "the code nests too deeply: the limits are {MAX_BRACKETS} brackets, and {MAX_DEPTH} \
                 operators in a row"
            );
            return Err(Diagnostic::new(DiagnosticKind::Limit, (parsed.locate)(offset), message)
                .help("give the parts names of their own"));
        }
        if !token.trim().is_empty() {
            previous = token;
        }
    }
    Ok(())
}

/// The [`tokens`] other than comments and white space.
pub(super) fn code(text: &str) -> impl Iterator<Item = (usize, &str)> {
    tokens(text).filter(|(_, token)| {
        !token.trim().is_empty() && !["//", "/*"].iter().any(|start| token.starts_with(start))
    })
}

/// Each comment, word and other character, with its offset.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let at = |offset: usize| Some((offset, next_token(&text[offset..])?));
    std::iter::successors(at(0), move |(offset, token)| at(offset + token.len()))
}

fn next_token(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let length = if text.starts_with("//") {
        text.find(['\n', '\r'])
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment.find("*/").map(|end| end + 4)
    } else if first.is_alphanumeric() || first == '_' {
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
    } else {
        Some(first.len_utf8())
    };
    Some(&text[..length.unwrap_or(text.len())])
}
