//! A script of the transform dialect tells `mlir-opt` how to optimize the functions beside it, and
//! does not change what they compute. That dialect would bring most of MLIR into the binary, so its
//! scripts are skipped unread.

use super::tokens::{Token, tokens};

const SCRIPTS: [&[u8]; 3] =
    [b"transform.named_sequence", b"transform.sequence", b"transform.with_pdl_patterns"];
/// The words that those ops have outside brackets.
const KEYWORDS: [&[u8]; 6] = [b"private", b"public", b"nested", b"failures", b"attributes", b"loc"];

/// `source` with spaces in place of its scripts, if it has any.
pub fn blank_scripts(source: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(source, b"transform.")?;
    let mut text: Option<Vec<u8>> = None;
    let (mut rest, mut skipped) = (tokens(source), 0);
    while let Some(token) = rest.next() {
        let quoted = token.text.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\""));
        let is_script = token.start >= skipped
            && SCRIPTS.contains(&quoted.unwrap_or(token.text))
            && rest.clone().next().is_some_and(|next| match quoted {
                Some(_) => next.text == b"(",
                None => !matches!(next.text, b"=" | b"," | b"}"),
            });
        if is_script {
            // The parser reports a script whose brackets do not close.
            skipped = end_of_op(rest.clone())?;
            let script = &mut text.get_or_insert_with(|| source.to_vec())[token.start..skipped];
            script.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    text
}

/// Where the op ends whose name comes before `rest`: at the last token before what cannot be part of it.
fn end_of_op<'a>(mut rest: impl Iterator<Item = Token<'a>> + Clone) -> Option<usize> {
    let (mut depth, mut angles, mut end, mut has_braces) = (0usize, 0usize, None, false);
    while let Some(token) = rest.next() {
        let is_before = |text: &[u8]| rest.clone().next().is_some_and(|next| next.text == text);
        let is_outside = depth == 0 && angles == 0;
        match token.text {
            b"{" if is_outside && is_before(b"-") => break,
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" if depth == 0 => break,
            b")" | b"]" | b"}" => {
                (depth, has_braces) = (depth - 1, has_braces || token.text == b"}")
            }
            b"<" if depth == 0 => angles += 1,
            b">" if depth == 0 => angles = angles.checked_sub(1)?,
            _ if !is_outside => {}
            [b'"' | b'^', ..] => break,
            [b'%', ..] if has_braces => break,
            [b'#' | b'!' | b'%', ..] if is_before(b"=") => break,
            word if token.is_word() && !KEYWORDS.contains(&word) => break,
            _ => {}
        }
        end = Some(token.end());
    }
    end.filter(|_| depth == 0 && angles == 0)
}
