//! The rule that tells Make and Ninja which files a compilation read.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::Error;

/// The side of a rule's colon.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Target,
    Prerequisite,
}

/// A rule that makes `target` depend on the `named` inputs and on the `others`, such as headers.
/// Each of those also gets an empty rule, so that Make goes on when one has been deleted.
pub fn text<'a>(
    target: &Path,
    named: &'a [PathBuf],
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Vec<u8>, Error> {
    let mut seen: HashSet<_> = named.iter().collect();
    let others: Vec<_> = others.into_iter().filter(|path| seen.insert(path)).collect();
    let mut text = escape(target, Place::Target)?;
    text.push(b':');
    for input in named.iter().chain(others.iter().copied()) {
        text.push(b' ');
        text.extend(escape(input, Place::Prerequisite)?);
    }
    text.push(b'\n');
    for input in others {
        text.extend(escape(input, Place::Target)?);
        text.extend(b":\n");
    }
    Ok(text)
}

/// Why no spelling of `path` means it to both Make and Ninja.
fn obstacle(path: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(path);
    let is_special = |&letter: &char| letter.is_ascii_control() || ";|=*?<>^`".contains(letter);
    // Make drops these before it looks at a name.
    let name = text.trim_start_matches("./");
    if let Some(letter) = text.chars().find(is_special) {
        Some(format!("has {letter:?}"))
    } else if let Some(last) = text.chars().last().filter(|&last| "\\:&) ".contains(last)) {
        Some(format!("ends in {last:?}"))
    } else if let Some(pair) = [r"\#", r"\:", r"\$", r"\%"].iter().find(|it| text.contains(*it)) {
        Some(format!("has `{pair}`"))
    } else if text.split_once('[').is_some_and(|(_, rest)| rest.contains(']')) {
        Some("has a pattern in brackets".to_owned())
    } else if name.starts_with('~') || means_more_to_make(name) {
        Some("has a meaning of its own to Make".to_owned())
    } else {
        None
    }
}

/// Whether it is a directive, or has the form of a special target or a suffix rule such as `.c.o`.
fn means_more_to_make(name: &str) -> bool {
    let is_special = |rest: &str| {
        rest.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
            || rest.split('.').all(|suffix| suffix.len() <= 3)
    };
    matches!(name, "define" | "undefine")
        || !name.contains('/') && name.strip_prefix('.').is_some_and(is_special)
}

fn escape(path: &Path, place: Place) -> Result<Vec<u8>, Error> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if let Some(obstacle) = obstacle(bytes) {
        return Err(Error::Usage(format!(
            "a depfile has no way to spell the path {path:?}, which {obstacle}; rename it, or do \
             without --depfile"
        )));
    }
    let mut text = Vec::new();
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            // Backslashes stand for themselves, except in a run that ends at a space.
            b' ' => {
                let run = bytes[..index].iter().rev().take_while(|&&byte| byte == b'\\').count();
                text.extend(b"\\".repeat(run + 1));
            }
            b'#' | b':' => text.push(b'\\'),
            b'%' if place == Place::Target => text.push(b'\\'),
            b'$' => text.push(b'$'),
            _ => {}
        }
        text.push(byte);
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_is_named_once_and_escaped() {
        let others = ["k.cl", r"a\ b:c\d.h", r"a\ b:c\d.h"].map(PathBuf::from);
        let text = text("#$".as_ref(), &others[..1], &others).unwrap();
        let header = r"a\\\ b\:c\d.h";
        assert_eq!(String::from_utf8(text).unwrap(), format!("\\#$$: k.cl {header}\n{header}:\n"));
    }

    #[test]
    fn a_line_break_is_refused() {
        assert!(text("a\nb".as_ref(), &[], []).is_err());
    }
}
