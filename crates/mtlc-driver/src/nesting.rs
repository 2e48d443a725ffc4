//! Refuses input that is nested so deeply that MLIR or a pass, which recurse, could run out of stack.

use mtlc_ir::{Diagnostic, DiagnosticKind, Op, Position, Result};

use crate::Source;

/// The most brackets and affine operators that may be open at one place in a text.
const MAX_TEXT_DEPTH: usize = 10_000;
/// The most ops around one op. clang, and so Metal, stops at 256 nested braces.
const MAX_REGION_DEPTH: usize = 200;

/// Checks a text before it is parsed. One that is malformed is left to the parser.
pub fn check_text(source: &Source) -> Result {
    let Some(offset) = too_deep_at(&source.bytes) else { return Ok(()) };
    let before = &source.bytes[..offset];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    let position = Position {
        file: source.name.clone(),
        line: memchr::memchr_iter(b'\n', before).count() as u32 + 1,
        column: (offset - line_start) as u32 + 1,
    };
    let message = format!("brackets and operators are nested over {MAX_TEXT_DEPTH} deep");
    Err(Diagnostic::new(DiagnosticKind::Limit, Some(position), message))
}

/// Checks the regions of a module, without recursion.
pub fn check_regions(module: Op) -> Result {
    let mut pending = vec![(module, 0)];
    while let Some((op, depth)) = pending.pop() {
        if depth > MAX_REGION_DEPTH {
            return Err(op
                .over_limit(format!("regions are nested over {MAX_REGION_DEPTH} deep"))
                .help("write a chain of branches as one `scf.index_switch`"));
        }
        let inside = op.blocks().into_iter().flat_map(|block| block.ops());
        pending.extend(inside.map(|op| (op, depth + 1)));
    }
    Ok(())
}

fn too_deep_at(text: &[u8]) -> Option<usize> {
    // Each open bracket, and the depth outside it.
    let mut open: Vec<(u8, usize)> = Vec::new();
    let (mut depth, mut at) = (0, 0);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at + 1..];
        // The parser of affine expressions, which stand in these, recurses at every operator.
        let in_expression = || matches!(open.last(), Some((b'(' | b'[', _)));
        match byte {
            b'"' => at += string_length(rest),
            b'/' if rest.starts_with(b"/") => at += memchr::memchr(b'\n', rest)?,
            b'-' if rest.starts_with(b">") => at += 1,
            b'<' | b'>' if rest.starts_with(b"=") && in_expression() => {}
            b'(' | b'[' | b'{' | b'<' => {
                open.push((byte, depth));
                depth += 1;
            }
            b')' | b']' | b'}' | b'>' => depth = open.pop().map_or(0, |(_, outside)| outside),
            b',' => depth = open.last().map_or(0, |(_, outside)| outside + 1),
            b'+' | b'-' | b'*' if in_expression() => depth += 1,
            b'm' if rest.starts_with(b"od") && in_expression() => depth += 1,
            b'd' if rest.starts_with(b"iv") && in_expression() => depth += 1,
            _ => {}
        }
        if depth > MAX_TEXT_DEPTH {
            return Some(at);
        }
        at += 1;
    }
    None
}

/// The length of a string after its opening quote, with the closing one.
fn string_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(found) = text.get(length..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        length += found + 1;
        if text[length - 1] == b'"' {
            return length;
        }
        length += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_too_deep(start: &str, repeated: &str) -> bool {
        too_deep_at((start.to_owned() + &repeated.repeat(2 * MAX_TEXT_DEPTH)).as_bytes()).is_some()
    }

    #[test]
    fn brackets_and_affine_operators_nest() {
        for repeated in ["[", "tuple<", "{a = ", "-", "d0 + ", "d0 mod ", "(() -> ", "[\"]\", "] {
            assert!(is_too_deep("(", repeated), "{repeated}");
        }
    }

    #[test]
    fn lists_strings_and_comments_do_not() {
        for (start, repeated) in [
            ("dense<[", "-1.0e-3, "),
            ("{", "call @a-b() : () -> tensor<*xf32>\n"),
            ("{", "affine_set<(d0) : (d0 <= 0, d0 >= 0)>"),
            ("\"\\\"", "("),
            ("", "// (\n"),
        ] {
            assert!(!is_too_deep(start, repeated), "{repeated}");
        }
    }
}
