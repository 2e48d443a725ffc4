//! Upstream says how to unroll a loop in attributes of the LLVM dialect, which would bring LLVM's IR
//! into the binary. They are lists of names and values, so they are read as dictionaries.

use super::tokens::tokens;

const PREFIX: &[u8] = b"#llvm.loop_";

/// `source` with `{...}` in place of each `#llvm.loop_*<...>`, if it has any.
pub fn as_dictionaries(source: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(source, PREFIX)?;
    let (mut text, mut depth, mut starts) = (source.to_vec(), 0usize, false);
    for token in tokens(source) {
        let follows_name = std::mem::replace(&mut starts, token.text.starts_with(PREFIX));
        match token.text {
            _ if starts => text[token.start..token.end()].fill(b' '),
            b"<" if follows_name || depth > 0 => (text[token.start], depth) = (b'{', depth + 1),
            b">" if depth > 0 => (text[token.start], depth) = (b'}', depth - 1),
            _ => {}
        }
    }
    Some(text)
}
