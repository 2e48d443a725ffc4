//! The rule that tells Make and Ninja which files a compilation read.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::Error;

/// A rule that makes `target` depend on the `named` inputs and on the `others`, such as headers.
/// Each of those also gets an empty rule, so that Make goes on when one has been deleted.
pub fn text<'a>(
    target: &Path,
    named: &'a [PathBuf],
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Vec<u8>, Error> {
    let mut seen: HashSet<_> = named.iter().collect();
    let others: Vec<_> = others.into_iter().filter(|path| seen.insert(path)).collect();
    let mut text = escape(target)?;
    text.push(b':');
    for input in named.iter().chain(others.iter().copied()) {
        text.push(b' ');
        text.extend(escape(input)?);
    }
    text.push(b'\n');
    for input in others {
        text.extend(escape(input)?);
        text.extend(b":\n");
    }
    Ok(text)
}

fn escape(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.iter().any(|byte| b"\n\r\t".contains(byte)) || bytes.ends_with(b"\\") {
        return Err(Error::Usage(format!("a depfile has no way to spell the path {path:?}")));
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
