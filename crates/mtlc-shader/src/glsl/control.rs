//! Control flow that naga accepts and gives another meaning.

use std::collections::HashMap;

use mtlc_support::Result;

use super::{
    builtins::{self, PREFIX},
    tokens::{Token, partner, split_at},
};

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="];
/// Beside assignments and brackets, these end an operand of `||`.
const SEPARATORS: [&str; 8] = ["?", ":", ",", ";", "return", "else", "do", "case"];

pub(super) fn mend(tokens: &mut Vec<Token>) -> Result {
    for index in (0..tokens.len()).rev() {
        if tokens[index] == "do" {
            mend_do(tokens, index);
        } else if tokens[index] == "switch" {
            scope_switch(tokens, index);
        }
    }
    let functions = defined_functions(tokens);
    let mut index = 0;
    while index < tokens.len() {
        if tokens[index].is_any(&["&&", "||"]) {
            short_circuit(tokens, index, &functions);
        } else if tokens[index].is_any(&ASSIGNMENTS[1..]) {
            check_target(&tokens[..index], &functions)?;
        } else if let Some(function) = functions.get(&tokens[index].text)
            && let Some(close) = partner(tokens, index + 1).filter(|&close| close > index)
        {
            let arguments = split_at(&tokens[index + 2..close], ",");
            for argument in function.outputs.iter().filter_map(|&place| arguments.get(place)) {
                check_target(argument, &functions)?;
            }
        }
        index += 1;
    }
    Ok(())
}

/// naga evaluates the left of `+=` twice, and an `out` argument too. `tokens` end with one.
fn check_target(tokens: &[Token], functions: &Functions) -> Result {
    let mut start = tokens.len();
    while let Some(token) = tokens[..start].last() {
        start = match token.text.as_str() {
            "]" => partner(tokens, start - 1).unwrap_or(0),
            _ if *token == "." || token.is_word() => start - 1,
            _ => break,
        };
    }
    match tokens[start..].iter().find(|token| has_effect(token, functions)) {
        Some(token) => Err(token.error(
            "unsupported side effect in the target of a compound assignment or `out` argument",
        )),
        None => Ok(()),
    }
}

fn has_effect(token: &Token, functions: &Functions) -> bool {
    token.is_any(&ASSIGNMENTS)
        || token.is_any(&["++", "--"])
        || functions
            .get(&token.text)
            .map_or_else(|| builtins::has_effect(&token.text), |f| f.has_effect)
}

/// The shader's own functions, by name.
pub(super) type Functions = HashMap<String, Overloads>;

/// What holds for any function of one name.
#[derive(Default)]
pub(super) struct Overloads {
    has_effect: bool,
    /// The places of `out` and `inout` parameters.
    outputs: Vec<usize>,
}

pub(super) fn defined_functions(tokens: &[Token]) -> Functions {
    let (mut functions, mut depth) = (Functions::new(), 0);
    for (index, words) in tokens.windows(3).enumerate() {
        depth += words[0].nesting();
        if depth == 0
            && (words[0].is_word() || words[0] == "]")
            && words[1].is_word()
            && words[2] == "("
        {
            let body = partner(tokens, index + 2).map(|close| close + 1);
            let end = body.and_then(|body| partner(tokens, body));
            // A mere prototype may turn out to do anything.
            let effect = end.is_none_or(|end| reaches_out(&tokens[index + 2..end], &functions));
            let overloads = functions.entry(words[1].text.clone()).or_default();
            overloads.has_effect |= effect;
            let parameters = split_at(body.map_or(&[], |body| &tokens[index + 3..body - 1]), ",");
            let is_output =
                |place: &usize| parameters[*place].iter().any(|t| t.is_any(&["out", "inout"]));
            overloads.outputs.extend((0..parameters.len()).filter(is_output));
        }
    }
    functions
}

/// Whether the parameters and body of a function may change more than its new variables.
fn reaches_out(code: &[Token], functions: &Functions) -> bool {
    code.windows(3).any(|words| {
        let declares = words[0].is_word() && !words[0].is_any(&SEPARATORS) && words[1].is_word();
        has_effect(&words[2], functions) && !(declares && words[2] == "=")
    })
}

/// naga lets the declarations of a `switch` outlive it.
fn scope_switch(tokens: &mut Vec<Token>, start: usize) -> Option<()> {
    let end = partner(tokens, partner(tokens, start + 1)? + 1).filter(|&end| end > start)?;
    enclose(tokens, start, end);
    Some(())
}

fn enclose(tokens: &mut Vec<Token>, first: usize, last: usize) {
    tokens.insert(last + 1, tokens[last].with("}"));
    tokens.insert(first, tokens[first].with("{"));
}

/// naga sends `continue` in a `do` loop to the top, past the condition. Such a loop becomes a `for`.
/// It takes the `;` of any other for a second statement, which parts an `if` from its `else`.
fn mend_do(tokens: &mut Vec<Token>, start: usize) -> Option<()> {
    let mut tail = start + 1;
    let end = loop {
        let token = tokens.get(tail)?;
        if *token == "while" && tokens[tail - 1].is_any(&[";", "}"]) {
            break partner(tokens, tail + 1)?;
        }
        tail = if token.nesting() > 0 { partner(tokens, tail)? + 1 } else { tail + 1 };
    };
    tokens.get(end + 1).filter(|token| **token == ";")?;
    if !tokens[start..tail].iter().any(|token| *token == "continue") {
        enclose(tokens, start, end + 1);
        return Some(());
    }
    let condition: Vec<Token> = tokens.drain(tail..=end + 1).skip(1).collect();
    let (keyword, first) = (tokens[start].clone(), format!("{PREFIX}is_first"));
    let words = |text: String| text.split(' ').map(|word| keyword.with(word)).collect::<Vec<_>>();
    let before = words(format!("for ( bool {first} = true ; {first} ? true :"));
    tokens.splice(start..=start, [before, condition, words(format!("{first} = false )"))].concat());
    Some(())
}

/// naga evaluates both operands of `&&` and `||`. Where the second has an effect, the operator
/// becomes `?:`. Elsewhere nothing can tell, since indices and divisors are checked.
fn short_circuit(tokens: &mut Vec<Token>, operator: usize, functions: &Functions) {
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
    if !tokens[operator + 1..end].iter().any(|token| has_effect(token, functions)) {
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
