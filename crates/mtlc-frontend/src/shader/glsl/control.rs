//! Control flow that naga accepts and gives another meaning.

use std::collections::HashSet;

use super::{
    builtins::{self, PREFIX},
    tokens::{Token, partner},
};

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="];
/// Beside assignments and brackets, these end an operand of `||`.
const SEPARATORS: [&str; 8] = ["?", ":", ",", ";", "return", "else", "do", "case"];

pub(super) fn mend(tokens: &mut Vec<Token>) {
    for index in (0..tokens.len()).rev() {
        if tokens[index] == "do" {
            test_after_continue(tokens, index);
        }
    }
    let functions = defined_functions(tokens);
    let mut index = 0;
    while index < tokens.len() {
        if tokens[index].is_any(&["&&", "||"]) {
            short_circuit(tokens, index, &functions);
        }
        index += 1;
    }
}

/// The names of the shader's own functions.
pub(super) fn defined_functions(tokens: &[Token]) -> HashSet<String> {
    let (mut names, mut depth) = (HashSet::new(), 0);
    for words in tokens.windows(3) {
        depth += words[0].nesting();
        if depth == 0 && (words[0].is_word() || words[0] == "]") && words[2] == "(" {
            names.extend(words[1].is_word().then(|| words[1].text.clone()));
        }
    }
    names
}

/// naga sends `continue` in a `do` loop to the top, past the condition. Such a loop becomes a `for`.
fn test_after_continue(tokens: &mut Vec<Token>, start: usize) -> Option<()> {
    let mut tail = start + 1;
    let end = loop {
        let token = tokens.get(tail)?;
        if *token == "while" && tokens[tail - 1].is_any(&[";", "}"]) {
            break partner(tokens, tail + 1)?;
        }
        tail = if token.nesting() > 0 { partner(tokens, tail)? + 1 } else { tail + 1 };
    };
    tokens[start..tail].iter().find(|token| **token == "continue")?;
    tokens.get(end + 1).filter(|token| **token == ";")?;
    let condition: Vec<Token> = tokens.drain(tail..=end + 1).skip(1).collect();
    let (keyword, first) = (tokens[start].clone(), format!("{PREFIX}is_first"));
    let words = |text: String| text.split(' ').map(|word| keyword.with(word)).collect::<Vec<_>>();
    let before = words(format!("for ( bool {first} = true ; {first} ? true :"));
    tokens.splice(start..=start, [before, condition, words(format!("{first} = false )"))].concat());
    Some(())
}

/// naga evaluates both operands of `&&` and `||`. Where the second has an effect, the operator
/// becomes `?:`. Elsewhere nothing can tell, since indices and divisors are checked.
fn short_circuit(tokens: &mut Vec<Token>, operator: usize, functions: &HashSet<String>) {
    let is_and = tokens[operator] == "&&";
    let ends_operand = |token: &Token| {
        token.is_any(&ASSIGNMENTS)
            || token.is_any(&SEPARATORS)
            || is_and && token.is_any(&["||", "^^"])
    };
    let mut end = operator + 1;
    while let Some(token) = tokens.get(end)
        && !(ends_operand(token) || token.nesting() < 0 || token.text == tokens[operator].text)
    {
        end = partner(tokens, end).unwrap_or(end) + 1;
    }
    let has_effect = |token: &Token| {
        token.is_any(&ASSIGNMENTS)
            || token.is_any(&["++", "--"])
            || functions.contains(&token.text)
            || builtins::find(&token.text).is_some()
    };
    if !tokens[operator + 1..end].iter().any(has_effect) {
        return;
    }

    let mut start = operator;
    while let Some(token) = tokens[..start].last()
        && !(ends_operand(token) || token.nesting() > 0 || *token == "}")
    {
        let first = partner(tokens, start - 1).unwrap_or(start - 1);
        if tokens[..first].last().is_some_and(|word| word.is_any(&["if", "for", "while"])) {
            break;
        }
        start = first;
    }
    let place = tokens[operator].clone();
    let words = |texts: &[&str]| texts.iter().map(|text| place.with(*text)).collect::<Vec<_>>();
    tokens.splice(end..end, words(if is_and { &[":", "false", ")"] } else { &[")"] }));
    tokens.splice(operator..=operator, words(if is_and { &["?"] } else { &["?", "true", ":"] }));
    tokens.insert(start, place.with("("));
}
