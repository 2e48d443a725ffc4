//! naga gives `frexp` of an `f16` an exponent of 16 bits, where WGSL has `i32`.
//!
//! Such a call goes to a function of ours instead. Types are not known before parsing, so each call
//! tries the function for each shape of `f16` in turn, and then naga's own.

use std::{fmt::Write, ops::Range};

use naga::front::wgsl::ParseError;

use super::syntax::Tokens;

/// They have one length, so that the text keeps its offsets.
const NAMES: [&str; 5] = ["_fxp1", "_fxp2", "_fxp3", "_fxp4", "frexp"];

/// The bytes of each call.
pub(super) struct Calls(Vec<Range<usize>>);

impl Calls {
    /// Gives each call its first try, if the shader has `f16`s.
    pub(super) fn redirect(text: &mut String) -> Self {
        let mut calls = Vec::new();
        if text.contains("frexp") && text.contains("f16") {
            calls = find(&Tokens::new(text));
        }
        for call in &calls {
            text.replace_range(call.start..call.start + NAMES[0].len(), NAMES[0]);
        }
        for (lanes, name) in (1..=4).zip(NAMES).filter(|_| !calls.is_empty()) {
            let [half, float, int] = ["f16", "f32", "i32"].map(|scalar| match lanes {
                1 => scalar.to_owned(),
                _ => format!("vec{lanes}<{scalar}>"),
            });
            let _ = write!(
                text,
                "\nstruct {name}_result {{ fract: {half}, exp: {int} }}\n\
                 fn {name}(x: {half}) -> {name}_result {{\n\
                 let parts = frexp({float}(x));\n\
                 return {name}_result({half}(parts.fract), parts.exp);\n}}"
            );
        }
        Self(calls)
    }

    /// Gives the innermost call that may have caused `error` its next try, if there is one.
    pub(super) fn try_next(&self, text: &mut String, error: &ParseError) -> bool {
        let places: Vec<_> = error.labels().filter_map(|(span, _)| span.to_range()).collect();
        let next = self.0.iter().rev().find_map(|call| {
            let tried = NAMES.iter().position(|name| text[call.start..].starts_with(name))?;
            let is_blamed = places.iter().any(|place| call.contains(&place.start));
            Some((call.start, *NAMES.get(tried + 1).filter(|_| is_blamed)?))
        });
        next.map(|(start, name)| text.replace_range(start..start + name.len(), name)).is_some()
    }
}

fn find(tokens: &Tokens<'_>) -> Vec<Range<usize>> {
    let declarations = tokens.declarations();
    let directives = &tokens.words[..declarations.first().map_or(0, |first| first.tokens.start)];
    if !directives.contains(&"f16") || declarations.iter().any(|it| it.name == "frexp") {
        return Vec::new();
    }
    let functions = declarations.into_iter().filter(|it| it.keyword == "fn");
    let starts = functions.flat_map(|function| function.tokens);
    let calls = starts.filter(|&at| tokens.words[at..].starts_with(&["frexp", "("]));
    calls.filter_map(|at| Some(tokens.bytes(at..tokens.closing(at + 1)? + 1))).collect()
}
