//! Array declarations that naga accepts and gives another meaning.

use std::ops::Range;

use mtlc_support::Result;

use super::tokens::{Token, partner, split_at};

/// Words after which a name is used, and not declared.
const BEFORE_EXPRESSIONS: [&str; 4] = ["return", "else", "do", "case"];

pub(super) fn mend(tokens: &mut Vec<Token>) -> Result {
    separate_declarators(tokens);
    state_lengths(tokens);
    expand_local_constants(tokens);
    reverse_dimensions(tokens);
    check_lengths(tokens)
}

/// naga cannot evaluate an index in a length, and may panic on it.
fn check_lengths(tokens: &[Token]) -> Result {
    let lengths = (2..tokens.len()).flat_map(|start| lengths_at(tokens, start));
    let mut insides = lengths.flat_map(|length| &tokens[length.start + 1..length.end]);
    match insides.find(|token| **token == "[") {
        Some(index) => Err(index.error("unsupported index in the length of an array")),
        None => Ok(()),
    }
}

/// naga does not take the length in `const int a[] = int[](1, 2)` from the value.
fn state_lengths(tokens: &mut Vec<Token>) {
    for close in (1..tokens.len()).rev() {
        if tokens[close] == "]"
            && tokens[close - 1] == "["
            && let Some(length) = count_elements(tokens, close + 1)
        {
            tokens.insert(close, tokens[close].with(length.to_string()));
        }
    }
}

/// The length of the constructor or list that follows an empty `[]`, which ends at `start`.
fn count_elements(tokens: &[Token], start: usize) -> Option<usize> {
    let mut index = start;
    // A constructor's own brackets are followed by its arguments, a declaration's by `=`.
    while let token = tokens.get(index)?
        && !token.is_any(&["(", "{"])
    {
        index = match token.text.as_str() {
            "[" => partner(tokens, index)? + 1,
            _ if token.is_word() || *token == "=" => index + 1,
            _ => return None,
        };
    }
    let expected = if tokens[index] == "(" { "]" } else { "=" };
    (tokens[index - 1] == expected).then_some(())?;
    Some(split_at(&tokens[index + 1..partner(tokens, index)?], ",").len())
}

/// In `float a[4], b;` naga makes `b` an array too. So each name gets a declaration of its own,
/// as it does where there are initial values.
fn separate_declarators(tokens: &mut Vec<Token>) {
    let mut start = 0;
    while start < tokens.len() {
        let (mut end, mut commas, mut is_affected) = (start, Vec::new(), false);
        while let Some(token) = tokens.get(end)
            && !token.is_any(&[";", "}"])
            && (*token != "{" || tokens[..end].last().is_some_and(|before| *before == "="))
        {
            commas.extend((*token == ",").then_some(end));
            is_affected |= token.is_any(&["[", "="]);
            end = partner(tokens, end).filter(|&close| close > end).unwrap_or(end) + 1;
        }
        let words = tokens[start..end].iter().take_while(|token| token.is_word()).count();
        if is_affected && words >= 2 && !tokens[start].is_any(&BEFORE_EXPRESSIONS) {
            for &comma in commas.iter().rev() {
                let again =
                    [&[tokens[comma].with(";")], &tokens[start..start + words - 1]].concat();
                tokens.splice(comma..=comma, again);
                end += words - 1;
            }
        }
        start = end + 1;
    }
}

/// naga takes only global constants as lengths, so a local one is replaced by its value there.
fn expand_local_constants(tokens: &mut Vec<Token>) {
    // From the end, so that an inner constant hides an outer one and may be computed from it.
    for start in (0..tokens.len()).rev() {
        let [qualifier, ty, name, equals, rest @ ..] = &tokens[start..] else { continue };
        if *qualifier != "const" || !ty.is_any(&["int", "uint"]) || *equals != "=" {
            continue;
        }
        let mut depth = 0;
        let scope = rest.iter().position(|token| {
            depth += token.nesting();
            depth < 0
        });
        let (Some(scope), Some(end)) = (scope, rest.iter().position(|token| *token == ";")) else {
            continue;
        };
        let value = [&[ty.clone(), ty.with("(")], &rest[..end], &[ty.with(")")]].concat();
        let (name, mut uses) = (name.text.clone(), Vec::new());
        for open in start + 4..start + 4 + scope {
            let lengths = lengths_at(tokens, open).into_iter().flatten();
            uses.extend(lengths.filter(|&index| tokens[index].text == name));
        }
        for index in uses.into_iter().rev() {
            tokens.splice(index..=index, value.clone());
        }
    }
}

/// naga reads `float a[2][3]` as three arrays of two.
fn reverse_dimensions(tokens: &mut [Token]) {
    for start in 2..tokens.len() {
        let lengths = lengths_at(tokens, start);
        let reversed = lengths.into_iter().rev().flat_map(|range| tokens[range].to_vec());
        let reversed: Vec<Token> = reversed.collect();
        tokens[start..][..reversed.len()].clone_from_slice(&reversed);
    }
}

/// The pairs of brackets from `start` on, if they are part of a type and not indices.
fn lengths_at(tokens: &[Token], start: usize) -> Vec<Range<usize>> {
    let (mut end, mut lengths) = (start, Vec::new());
    while tokens[start - 1].is_word()
        && tokens.get(end).is_some_and(|token| *token == "[")
        && let Some(close) = partner(tokens, end)
    {
        lengths.push(end..close + 1);
        end = close + 1;
    }
    let before = &tokens[start - 2];
    let follows_name = before.is_word() && !before.is_any(&BEFORE_EXPRESSIONS) || *before == "]";
    let follows_type = tokens.get(end).is_some_and(|next| next.is_word() || *next == "(");
    if follows_name || follows_type { lengths } else { Vec::new() }
}
