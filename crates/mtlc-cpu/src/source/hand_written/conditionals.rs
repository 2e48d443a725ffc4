//! Lets `?:` choose between a packed vector and an ordinary one.
//!
//! Each converts to the other, which C++ finds ambiguous. So an operand `x` that may be packed
//! becomes `(beside<Other>(), x)`. include/vector.h makes that comma unpack `x` unless `Other` is
//! packed too. For any other `x`, the built-in comma changes nothing.

use std::ops::Range;

use mtlc_msl_syntax::Tokens;

use crate::source::edits::{Edits, on_one_line};

pub fn unpack(tokens: &Tokens, is_blank: &[bool], edits: &mut Edits) {
    if !tokens.code.iter().any(|token| token.text.starts_with("packed_")) {
        return;
    }
    for mark in (0..tokens.code.len()).filter(|&at| tokens.text(at) == "?" && !is_blank[at]) {
        let Some(colon) = colon_of(tokens, mark) else { continue };
        let [first, second] = [mark, colon].map(|before| operand(tokens, before + 1));
        for (own, other) in [(&first, &second), (&second, &first)] {
            let Some(own) = own else { continue };
            let ty = match other.clone().filter(|other| is_place(tokens, other.clone())) {
                Some(other) => format!("decltype({})", on_one_line(tokens, other, |_| None)),
                None => "void".to_owned(),
            };
            edits.insert_after(own.start - 1, format!("(__mtlc::beside<{ty}>(),"));
            edits.insert_before(own.end, ")");
        }
    }
}

fn colon_of(tokens: &Tokens, mark: usize) -> Option<usize> {
    let mut depth = 0;
    tokens.outer(mark..tokens.code.len()).take_while(|&at| tokens.text(at) != ";").find(|&at| {
        depth += i32::from(tokens.text(at) == "?") - i32::from(tokens.text(at) == ":");
        depth == 0
    })
}

/// The operand at `start`, unless it is a null pointer or arithmetic, whose result is never packed.
fn operand(tokens: &Tokens, start: usize) -> Option<Range<usize>> {
    let mut end = (start..).find(|&at| tokens.text(at) != "*")?;
    loop {
        end = match tokens.text(end) {
            ":" | "," | ";" | ")" | "]" | "}" => break,
            "(" | "[" | "{" => tokens.partner(end) + 1,
            "." | "->" | "::" => end + 1,
            "&" | "*" if tokens.before(end) == ")" => end + 1,
            "static_cast" | "reinterpret_cast" | "as_type" => tokens.skip_angles(end + 1),
            _ if tokens.is_word(end) => end + 1,
            _ => return None,
        };
    }
    (start..end).any(|at| tokens.is_word(at) && tokens.text(at) != "NULL").then_some(start..end)
}

/// Whether an operand is like `p[i + 1].v`, which C++ reads as it is written.
fn is_place(tokens: &Tokens, operand: Range<usize>) -> bool {
    tokens.code[operand].iter().all(|token| match token.is_number() {
        true => token.text.bytes().all(|byte| byte.is_ascii_digit()),
        false => !matches!(token.text, "(" | "{" | "?"),
    })
}
