//! Finds a kernel's writes to a `const` buffer, through a cast that drops the `const`.
//!
//! Such a binding must not be immutable. This follows pointers only within the kernel's own body, and
//! may take a read for a write. The CPU device reports a write that it misses.

use std::ops::Range;

use mtlc_msl_syntax::Tokens;

use crate::text::source::is_qualifier;

/// Whether `body` assigns through the pointer `name`, or through one that it makes of that.
pub fn assigns_through(tokens: &Tokens, body: Range<usize>, name: &str) -> bool {
    let (mut pointers, mut writable) = (vec![name], Vec::new());
    let mut start = body.start;
    for end in body.filter(|&at| matches!(tokens.text(at), ";" | "{" | "}")) {
        let statement = std::mem::replace(&mut start, end + 1)..end;
        let Some(equals) = tokens.outer(statement.clone()).find(|&at| assigns(tokens, at)) else {
            continue;
        };
        // What controls the statement is no part of its target.
        let mut outer = tokens.outer(statement.start..equals);
        let control = outer.find(|&at| matches!(tokens.before(at), "if" | "for" | "while"));
        let target = control.map_or(statement.start, |open| tokens.partner(open) + 1)..equals;
        let (first, last) = (tokens.text(target.start), tokens.before(equals));
        if is_qualifier(first) || first == "auto" {
            if has_address(tokens, equals..end, &pointers) {
                let is_pointer =
                    first == "auto" || tokens.find(target.clone(), &["*", "&"]).is_some();
                pointers.extend(is_pointer.then_some(last));
                writable.extend((is_pointer && drops_const(tokens, statement)).then_some(last));
            }
        } else if target.clone().any(|at| matches!(tokens.text(at), "[" | "->" | "device"))
            || first == "*"
        {
            let names = if drops_const(tokens, target.clone()) { &pointers } else { &writable };
            if outside_subscripts(tokens, target).any(|at| names.contains(&tokens.text(at))) {
                return true;
            }
        }
    }
    false
}

fn assigns(tokens: &Tokens, index: usize) -> bool {
    tokens.text(index) == "="
        && tokens.text(index + 1) != "="
        && !matches!(tokens.before(index), "=" | "!" | "<" | ">")
}

/// Whether `range` has a pointer to `device` memory that is not `const`.
fn drops_const(tokens: &Tokens, mut range: Range<usize>) -> bool {
    range.any(|at| {
        tokens.text(at) == "device"
            && [tokens.before(at), tokens.text(at + 1), tokens.text(at + 2)]
                .iter()
                .all(|it| *it != "const")
    })
}

/// Whether `range` uses one of `pointers` other than to read an element.
fn has_address(tokens: &Tokens, range: Range<usize>, pointers: &[&str]) -> bool {
    outside_subscripts(tokens, range).any(|at| {
        pointers.contains(&tokens.text(at))
            && (tokens.text(at + 1) != "[" || tokens.before(at) == "&")
    })
}

fn outside_subscripts(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(if tokens.text(at) == "[" { tokens.partner(at) } else { at } + 1);
    std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
}
