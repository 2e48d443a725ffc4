//! Moves constants that hold matrices into the functions that use them.
//!
//! A matrix has no constant constructor, so at program scope it needs code that runs at load, and a
//! Metal library with such code does not link. SPIRV-Cross keeps these constants local only in a
//! module of one function.

use std::{borrow::Cow, ops::Range};

use mtlc_msl_syntax::{Item, Outline, Tokens};

/// `text` is SPIRV-Cross's.
pub(super) fn make_local(text: &str) -> Cow<'_, str> {
    let may_have_one = |line: &str| {
        line.starts_with("constant ") && line.split(|c: char| !c.is_alphanumeric()).any(is_matrix)
    };
    let Some(tokens) = text.lines().any(may_have_one).then(|| Tokens::new(text).ok()).flatten()
    else {
        return text.into();
    };
    let outline = Outline::new(&tokens);
    let mentions =
        |range: &Range<usize>, name: &str| range.clone().any(|at| tokens.text(at) == name);
    // Each comes after those that it is made of.
    let mut moved: Vec<&Item> = Vec::new();
    for item in outline.items.iter().filter(|item| tokens.text(item.range.start) == "constant") {
        let has_matrix = item.range.clone().any(|at| is_matrix(tokens.text(at)));
        if has_matrix || moved.iter().any(|part| mentions(&item.range, part.name)) {
            moved.push(item);
        }
    }

    let bytes =
        |item: &Item| tokens.code[item.range.start].offset..tokens.code[item.range.end - 1].end();
    let mut edits = Vec::from_iter(moved.iter().map(|item| (bytes(item), String::new())));
    for function in &outline.functions {
        let (mut users, mut declarations) = (vec![&function.body], Vec::new());
        for item in moved.iter().rev() {
            if users.iter().any(|user| mentions(user, item.name)) {
                users.push(&item.range);
                declarations.push(tokens.slice(item.range.start + 1..item.range.end));
            }
        }
        let start = tokens.code[function.body.start - 1].end();
        let declarations = declarations.iter().rev().map(|text| format!("\n    const {text}"));
        edits.push((start..start, declarations.collect()));
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut out, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        out.extend([&text[copied..range.start], &replacement]);
        copied = range.end;
    }
    (out + &text[copied..]).into()
}

/// Whether `word` is a type such as `float3x2`.
fn is_matrix(word: &str) -> bool {
    let sizes = ["float", "half"].iter().find_map(|element| word.strip_prefix(element));
    sizes.is_some_and(|sizes| matches!(sizes.as_bytes(), [b'2'..=b'4', b'x', b'2'..=b'4']))
}
