//! Turns hand-written MSL, which is preprocessed, into plain C++.
//!
//! include/language.h erases the address spaces, so `overloads` merges what differed only in them.
//! Where a thread is in the program is found later, from the IR.

mod casts;
mod conditionals;
mod declaration;
mod overloads;
mod relatives;
mod rivals;
mod signature;
mod swizzles;

use std::{collections::BTreeSet, ops::Range};

pub use declaration::Space;
use mtlc_format::executable::Pipeline;
use mtlc_msl_syntax::{Lexer, Outline, Rejection, Token, Tokens, is_directive};

use super::{
    FILE_NAME, Translation, edits::Edits, entry, entry_symbol, forbidden, rewrite, variables,
};

/// Translates `code` with an entry for each pipeline, and without the other kernels. With no
/// pipelines, all of them stay, for clang to read.
pub fn translate(
    code: &str,
    pipelines: &[&Pipeline],
    is_checked: bool,
) -> Result<Translation, Rejection> {
    let tokens = Tokens::new(code)?;
    let code = match relatives::align(&tokens) {
        Some(aligned) => overloads::merge(&Tokens::new(&aligned)?)?,
        None => overloads::merge(&tokens)?,
    };
    let tokens = Tokens::new(&code)?;
    let outline = Outline::new(&tokens);
    let mut edits = Edits::new(&tokens);

    for token in tokens.directives.iter().filter(|directive| !is_kept(directive)).flatten() {
        edits.replace_in_directive(*token, String::new());
    }
    let mut is_blank = vec![false; tokens.code.len()];
    for function in outline.functions.iter().filter(|found| found.is_instantiation()) {
        for index in function.head.clone() {
            is_blank[index] = !pipelines.is_empty() || tokens.text(index) == "kernel";
        }
    }
    words(&tokens, &mut is_blank, &mut edits)?;
    constants(&tokens, &outline, &mut edits);
    swizzles::call(&tokens, &is_blank, &mut edits);
    casts::bridge(&tokens, &outline, &is_blank, &mut edits);
    conditionals::unpack(&tokens, &is_blank, &mut edits);
    let mut threadgroup_variables = Vec::new();
    for body in outline.functions.iter().map(|function| function.body.clone()) {
        variables::share(&tokens, body, &mut threadgroup_variables, &mut edits);
    }

    let waits = is_checked || !threadgroup_variables.is_empty() || may_wait(&tokens);
    let mut coherent_bindings = Vec::new();
    for (index, pipeline) in pipelines.iter().enumerate() {
        let kernel = entry::kernel(&outline, pipeline)?;
        let (entry, coherent) =
            entry::write(&tokens, &outline, kernel, pipeline, &entry_symbol(index), waits)?;
        edits.insert_after(kernel.body.end, entry);
        coherent_bindings.push(coherent);
    }

    let own = own_traits(&tokens, &outline);
    let hide = String::from_iter(own.iter().map(|name| format!("#define {name} __mtlc_{name}\n")));
    let show = String::from_iter(own.iter().map(|name| format!("#undef {name}\n")));
    let has_simd = tokens.directives.iter().flatten().any(|word| word.text == "simd");
    let simd = if has_simd { "#include \"simd_types.h\"\n" } else { "" };
    let text = format!(
        "#define MTLC_SWIZZLES {}\n#define MTLC_PLAIN_MATRICES 0\n{hide}#include <metal_stdlib>\n\
         {simd}{show}{}#line 1 \"{FILE_NAME}\"\n{}\n",
        rewrite::swizzles(&tokens, &["x", "y", "z", "w"]),
        rewrite::contraction(&tokens),
        edits.apply()
    );
    Ok(Translation {
        text,
        cooperative: vec![waits; pipelines.len()],
        coherent_bindings,
        threadgroup_variables,
        may_recurse: false,
        is_hand_written: true,
    })
}

/// Messages count the lines of the MSL itself, all headers come first, and unrolling costs time.
fn is_kept(directive: &[Token]) -> bool {
    let is_hint = |word: &Token| matches!(word.text, "unroll" | "nounroll" | "loop");
    !(is_directive(directive, "line")
        || is_directive(directive, "include")
        || (is_directive(directive, "pragma") && directive.iter().any(is_hint)))
}

/// Respells or rejects each token that C++ would read otherwise.
fn words(tokens: &Tokens, is_blank: &mut [bool], edits: &mut Edits) -> Result<(), Rejection> {
    for (index, token) in tokens.code.iter().enumerate() {
        let next = tokens.text(index + 1);
        let mut blank = |range: Range<usize>| {
            range.for_each(|at| is_blank[at] |= tokens.text(at) != "kernel");
        };
        if tokens.is_attribute(index) && !matches!(tokens.text(index + 2), "clang" | "gnu") {
            blank(index..tokens.partner(index) + 1);
        } else if signature::qualifies_constructor(tokens, index) {
            blank(index..index + 1);
        } else if token.text == "coherent" {
            // The host's memory is always coherent. entry.rs tells the check what was declared.
            blank(index..1 + if next == "(" { tokens.partner(index + 1) } else { index });
        }
        if is_blank[index] {
            edits.replace(index, "");
        } else if token.text == "kernel" {
            // One that nothing calls then costs no code.
            edits.replace(index, "inline");
        } else if token.is_number() {
            let spelling = rewrite::literal(token).unwrap_or_else(|| narrowed(token.text));
            if spelling != token.text {
                edits.replace(index, spelling);
            }
        } else if let Some(message) = forbidden::objection(token, next) {
            return Err(token.reject(message));
        }
    }
    Ok(())
}

/// A literal that C++ would make a `double` or a `long long`, as a `float` or a `long`.
fn narrowed(literal: &str) -> String {
    let text = literal.to_ascii_lowercase();
    let marks = if text.starts_with("0x") { &['p'][..] } else { &['.', 'e'] };
    match text.contains(marks) && !text.ends_with(char::is_alphabetic) {
        true => format!("{literal}f"),
        false => literal.replace("ll", "l").replace("LL", "L"),
    }
}

/// In MSL, a `constant` member of any type may have its value in the struct, and a variable whose
/// value is a literal may be used in constant expressions.
fn constants(tokens: &Tokens, outline: &Outline, edits: &mut Edits) {
    let members = outline.structs.iter().flat_map(|found| {
        let starts = tokens.outer(found.body.clone()).filter(|&at| tokens.text(at) == "static");
        starts.filter_map(|at| {
            let start = (0..at).rev().take_while(|&before| tokens.is_word(before)).last();
            Some((start.unwrap_or(at)..tokens.find(at..found.body.end, &[";"])?, true))
        })
    });
    let others = outline.declarations.iter().map(|range| (range.clone(), false));
    for (range, is_member) in members.chain(others) {
        let Some(value) = tokens.find(range.clone(), &["=", "{"]) else { continue };
        let find = |words| tokens.find(range.start..value, words);
        let is_other = find(&["constexpr", "typedef", "using", "*", "&", "("]).is_some();
        let Some(keyword) = find(&["constant"]).filter(|_| !is_other) else { continue };
        let is_basic = (range.start..value).any(|at| forbidden::is_basic_type(tokens.text(at)));
        if is_basic && rewrite::are_literals(tokens, value..range.end) {
            edits.replace(keyword, "constexpr");
        } else if is_member {
            edits.replace(keyword, "inline const");
        }
    }
}

fn may_wait(tokens: &Tokens) -> bool {
    tokens.code.windows(2).any(|pair| {
        let name = pair[0].text.trim_start_matches("__metal_");
        let is_group_function = name.starts_with("simd_") || name.starts_with("quad_");
        (is_group_function && matches!(pair[1].text, "(" | "<"))
            || name.starts_with("simdgroup_")
            || name == "threadgroup_barrier"
    })
}

/// The type traits that the library defines for itself, where those of the header would clash.
/// Which of them Apple's header has depends on its version.
fn own_traits<'a>(tokens: &Tokens<'a>, outline: &Outline<'a>) -> BTreeSet<&'a str> {
    let header = Lexer::new(include_str!("../include/type_traits.h"));
    let known: BTreeSet<&str> = header.map(|token| token.text).collect();
    let is_trait = |name: &str| {
        known.contains(name.strip_suffix("_t").or(name.strip_suffix("_v")).unwrap_or(name))
            && (name.contains('_') || name.ends_with("tion") || name == "conditional")
    };
    let uses_metals = |name: &str| {
        tokens
            .code
            .windows(3)
            .any(|path| path.iter().map(|word| word.text).eq(["metal", "::", name]))
    };
    let own = outline.members.iter().filter(|member| {
        let (name, mut range) = (member.item.name, member.item.range.clone());
        is_trait(name)
            && tokens.text(range.start) == "template"
            && range
                .find(|&at| tokens.text(at) == name)
                .is_some_and(|at| tokens.text(at + 1) != "<")
            && (member.namespaces == ["metal"]
                || (member.namespaces.is_empty() && !uses_metals(name)))
    });
    own.map(|member| member.item.name).collect()
}
