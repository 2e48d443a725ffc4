//! Lets casts convert between `half` and `bfloat`, which clang refuses.
//!
//! A cast whose type may be one of the two first casts to `bridge` of include/language.h, which for
//! any other type is that type itself.

use std::{collections::HashSet, ops::Range};

use mtlc_msl_syntax::{Outline, Tokens};

use crate::source::edits::{Edits, on_one_line};

pub fn bridge(tokens: &Tokens, outline: &Outline, is_blank: &[bool], edits: &mut Edits) {
    let mentions = |prefix| tokens.code.iter().any(|token| token.text.starts_with(prefix));
    if !mentions("half") || !mentions("bfloat") {
        return;
    }
    let is_alias = |range: &Range<usize>| matches!(tokens.text(range.start), "using" | "typedef");
    let aliases = outline.declarations.iter().filter(|range| is_alias(range));
    let mut everywhere = HashSet::from(["half", "bfloat"]);
    everywhere.extend(aliases.flat_map(|range| type_names(tokens, range.clone())));

    for range in outline.members.iter().map(|member| member.item.range.clone()) {
        let here: HashSet<&str> = type_names(tokens, range.clone()).collect();
        let is_type = |at| everywhere.contains(tokens.text(at)) || here.contains(tokens.text(at));
        for index in range.filter(|&index| !is_blank[index]) {
            if tokens.text(index) == "static_cast" {
                let open = tokens.skip_angles(index + 1);
                let ty = index + 2..open - 1;
                if tokens.text(open) == "(" && tokens.find(ty.clone(), &["*", "&"]).is_none() {
                    wrap(tokens, ty, open, edits);
                }
            } else if is_type(index) && is_functional_cast(tokens, index) {
                wrap(tokens, index..index + 1, index + 1, edits);
            } else if is_type(index) && is_cast_in_parentheses(tokens, index) {
                edits.insert_after(index + 1, format!("(__mtlc::bridge<{}>)", tokens.text(index)));
            }
        }
    }
}

/// Casts the operands in the parentheses at `open`.
fn wrap(tokens: &Tokens, ty: Range<usize>, open: usize, edits: &mut Edits) {
    edits.insert_after(open, format!("__mtlc::bridge<{}>(", on_one_line(tokens, ty, |_| None)));
    edits.insert_before(tokens.partner(open), ")");
}

/// The parameters of templates that are types, and the aliases.
fn type_names<'a>(tokens: &Tokens<'a>, range: Range<usize>) -> impl Iterator<Item = &'a str> {
    range.clone().filter_map(move |index| {
        let after = tokens.text(index + 2);
        let name = match tokens.text(index) {
            "typename" | "class" if matches!(after, "," | ">" | "=") => {
                // A template is no type.
                Some(index + 1).filter(|_| matches!(tokens.before(index), "<" | ","))?
            }
            "using" if after == "=" && tokens.before(index) != ">" => index + 1,
            "typedef" => tokens.find(index..range.end + 1, &[";"])? - 1,
            _ => return None,
        };
        tokens.is_word(name).then(|| tokens.text(name))
    })
}

/// `T(x)`, but not a declaration or the type of a function.
fn is_functional_cast(tokens: &Tokens, name: usize) -> bool {
    let (open, before) = (name + 1, tokens.before(name));
    tokens.text(open) == "("
        && (!tokens.is_word(name.wrapping_sub(1)) || before == "return")
        && !matches!(before, ";" | "}" | "." | "->" | "::")
        && !matches!(tokens.text(tokens.partner(open) + 1), "(" | "[" | "{")
        && tokens.before(tokens.partner(open)) != "."
        && tokens.split_commas(open + 1..tokens.partner(open)).len() == 1
        && tokens.text(open + 1) != "{"
}

/// `(T)x`, but not `sizeof(T) * n` or a list of parameters.
fn is_cast_in_parentheses(tokens: &Tokens, name: usize) -> bool {
    let starts_operand = match tokens.text(name + 2) {
        "const" | "constant" | "device" | "noexcept" | "thread" | "threadgroup" | "volatile" => {
            false
        }
        "(" | "-" | "+" | "*" => true,
        _ => tokens.code.get(name + 2).is_some_and(|next| next.is_word() || next.is_number()),
    };
    (tokens.before(name), tokens.text(name + 1)) == ("(", ")")
        && starts_operand
        && (!tokens.is_word(name.wrapping_sub(2)) || tokens.before(name - 1) == "return")
}
