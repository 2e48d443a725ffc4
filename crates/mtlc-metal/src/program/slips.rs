//! Mistakes that clang would miss: no kernel reaches their text, or C++ allows them.

use mtlc_msl_syntax::Outline;
use mtlc_support::Result;

use crate::text::source::{SPECIFIERS, Source};

pub fn check(source: &Source, outline: &Outline) -> Result {
    let tokens = &source.tokens;
    for member in &outline.members {
        let range = member.item.range.clone();
        let word = tokens.text(range.start);
        let is_known =
            SPECIFIERS.contains(&word) || ["static_assert", "_Static_assert"].contains(&word);
        if tokens.is_word(range.start) && tokens.text(range.start + 1) == "(" && !is_known {
            return Err(source
                .error(range.start, format!("`{word}` is used as a macro, and is not defined"))
                .help("include its definition, or pass it with -D"));
        }
        let mut rest =
            tokens.outermost(range).skip_while(|&at| !matches!(tokens.text(at), "=" | "{"));
        let starts_kernel = |&at: &usize| {
            (tokens.text(at) == "kernel" && tokens.text(at + 1) == "void")
                || tokens.attributes(at..at + 1).any(|name| tokens.text(name) == "kernel")
        };
        if let Some(index) = rest.find(starts_kernel) {
            return Err(source.error(index, "a `;` is missing before this kernel"));
        }
    }
    for kernel in outline.functions.iter().filter(|it| it.kernel_name.is_some()) {
        let result = tokens.before(kernel.callee.start).trim_end_matches(['2', '3', '4']);
        if matches!(result, "bool" | "float" | "half" | "int" | "uint") {
            return Err(source
                .error(kernel.callee.start - 1, "a kernel must return `void`")
                .help("write its result to a `device` buffer"));
        }
    }
    Ok(())
}
