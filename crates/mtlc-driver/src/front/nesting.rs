//! Refuses input that is nested so deeply that MLIR or a pass, which recurse, could run out of stack,
//! or that multiplies as it nests.

use std::collections::HashMap;

use mtlc_ir::{Diagnostic, DiagnosticKind, Op, Position, Result};
use mtlc_support::input::InputFile;

/// The most brackets and affine operators that may be open at one place in a text.
const MAX_TEXT_DEPTH: usize = 10_000;
/// The most aliases in one alias, at any depth. Each level can double what a printer must write.
const MAX_ALIAS_USES: usize = 100_000;
/// The most parts of an attribute, type or location in bytecode, which has no aliases to count.
const MAX_ATTRIBUTE_PARTS: usize = 4_000_000;
/// The most dimensions of a value. Passes take time that grows with a power of this.
const MAX_RANK: usize = 64;
/// The most kernels in one input.
const MAX_KERNELS: usize = 65_536;
/// The most ops around one op. clang, and so Metal, stops at 256 nested braces.
const MAX_REGION_DEPTH: usize = 200;

/// Checks a text before it is parsed. One that is malformed is left to the parser.
pub fn check_text(source: &InputFile) -> Result {
    let Some((offset, message)) = excess(&source.bytes) else { return Ok(()) };
    let before = &source.bytes[..offset];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    let position = Position {
        file: source.name.clone(),
        line: memchr::memchr_iter(b'\n', before).count() as u32 + 1,
        column: (offset - line_start) as u32 + 1,
    };
    Err(Diagnostic::new(DiagnosticKind::Limit, Some(position), message))
}

/// Checks bytecode, after it is parsed, for what [`check_text`] finds in a text.
pub fn check_attributes(module: Op) -> Result {
    let Some(op) = module.find_overgrown(MAX_TEXT_DEPTH, MAX_ATTRIBUTE_PARTS) else {
        return Ok(());
    };
    let message = format!(
        "an attribute, type or location of `{}` is nested over {MAX_TEXT_DEPTH} deep, or expands to \
         over {MAX_ATTRIBUTE_PARTS} parts",
        op.name()
    );
    Err(Diagnostic::new(DiagnosticKind::Limit, None, message))
}

/// Checks the regions of a module and what is in them, without recursion.
pub fn check_regions(module: Op) -> Result {
    let mut pending = vec![(module, 0)];
    let mut kernels = 0;
    while let Some((op, depth)) = pending.pop() {
        if depth > MAX_REGION_DEPTH {
            return Err(op
                .over_limit(format!("regions are nested over {MAX_REGION_DEPTH} deep"))
                .help("write a chain of branches as one `scf.index_switch`"));
        }
        let blocks = op.blocks();
        if op.given_values().iter().any(|value| value.ty().rank() > MAX_RANK) {
            return Err(op.over_limit(format!("a value here has over {MAX_RANK} dimensions")));
        }
        kernels += usize::from(!blocks.is_empty() && (op.is("gpu.launch") || is_kernel(op)));
        pending.extend(blocks.iter().flat_map(|block| block.ops()).map(|op| (op, depth + 1)));
    }
    check_kernel_count(kernels)
}

/// Checks how many kernels an input has or becomes.
pub fn check_kernel_count(count: usize) -> Result {
    if count <= MAX_KERNELS {
        return Ok(());
    }
    let message = format!("the input has {count} kernels, and the limit is {MAX_KERNELS}");
    Err(Diagnostic::new(DiagnosticKind::Limit, None, message)
        .help("split it, and compile each part to an executable of its own"))
}

fn is_kernel(op: Op) -> bool {
    op.has_attr("gpu.kernel") || (op.is("gpu.func") && op.has_attr("kernel"))
}

/// What an alias stands for.
#[derive(Clone, Copy, Default)]
struct Alias {
    depth: usize,
    uses: usize,
}

/// Where a text first exceeds a limit, and which.
fn excess(text: &[u8]) -> Option<(usize, String)> {
    let mut aliases: HashMap<&[u8], Alias> = HashMap::new();
    // A definition ends at the next, or with the line on which its brackets close.
    let mut definition: Option<(&[u8], Alias)> = None;
    // Each open bracket, and the depth outside it.
    let mut open: Vec<(u8, usize)> = Vec::new();
    let (mut depth, mut at) = (0, 0);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at + 1..];
        // The parser of affine expressions, which stand in these, recurses at every operator.
        let in_expression = || matches!(open.last(), Some((b'(' | b'[', _)));
        let mut used = Alias::default();
        match byte {
            b'#' | b'!' => {
                let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
                let (name, after) =
                    text[at..].split_at(1 + rest.iter().take_while(is_part).count());
                if open.is_empty() && after.trim_ascii_start().starts_with(b"=") {
                    aliases.extend(definition.replace((name, Alias { depth: 0, uses: 1 })));
                } else {
                    used = aliases.get(name).copied().unwrap_or_default();
                }
            }
            b'\n' if open.is_empty() && definition.is_some_and(|(_, alias)| alias.depth > 0) => {
                aliases.extend(definition.take());
            }
            b'"' => at += mtlc_ir::string_length(&text[at..]) - 1,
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
        if depth + used.depth > MAX_TEXT_DEPTH {
            return Some((
                at,
                format!("brackets and operators are nested over {MAX_TEXT_DEPTH} deep"),
            ));
        }
        if let Some((_, alias)) = &mut definition {
            *alias =
                Alias { depth: alias.depth.max(depth + used.depth), uses: alias.uses + used.uses };
            if alias.uses > MAX_ALIAS_USES {
                return Some((at, format!("this alias expands to over {MAX_ALIAS_USES} others")));
            }
        }
        at += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_too_deep(start: &str, repeated: &str) -> bool {
        excess((start.to_owned() + &repeated.repeat(2 * MAX_TEXT_DEPTH)).as_bytes()).is_some()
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
