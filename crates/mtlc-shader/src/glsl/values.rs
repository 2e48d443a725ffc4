//! Initial and returned values that naga drops or does not convert.

use super::{
    MAIN,
    builtins::PREFIX,
    declarations::{self, Declaration},
    tokens::{Token, partner},
};

/// Each name in `tokens` must have a declaration of its own.
pub(super) fn mend(tokens: Vec<Token>) -> Vec<Token> {
    let mut declarations = declarations::split(tokens);
    let (mut calls, mut demoted) = (String::new(), Vec::new());
    for (number, declaration) in declarations.iter_mut().enumerate() {
        demote_if_indexed(declaration, &mut demoted);
        let rest = &mut declaration.rest;
        if rest.last().is_some_and(|last| *last == "}") {
            convert_returns(rest);
            // naga takes `const` or `in` on a parameter, and not both.
            let is_both = |pair: &[Token]| pair.iter().all(|token| token.is_any(&["const", "in"]));
            while let Some(first) = rest.windows(2).position(is_both) {
                rest.remove(if rest[first] == "in" { first } else { first + 1 });
            }
        } else if declaration.has("const") {
            choose_without_branches(&mut declaration.rest);
        } else if declaration.qualifiers.is_empty() {
            calls.extend(initialize_in_function(declaration, number));
        }
    }
    let mut tokens = declarations::join(declarations);
    if !calls.is_empty() {
        let inner = format!("{PREFIX}{MAIN}");
        for index in 1..tokens.len() {
            if tokens[index - 1] == "void" && tokens[index] == MAIN {
                tokens[index].text.clone_from(&inner);
            }
        }
        tokens.push(Token { text: format!("void {MAIN}() {{ {calls} {inner}(); }}"), place: None });
    }
    tokens
}

/// In `const int x = TABLE[1];` naga looks for the index among the wrong expressions. Such a constant
/// becomes a variable, as does one that is made from those in `demoted`.
fn demote_if_indexed(declaration: &mut Declaration, demoted: &mut Vec<String>) -> Option<()> {
    let tokens = &declaration.rest;
    tokens.last().filter(|last| **last == ";" && declaration.has("const"))?;
    let equals = tokens.iter().position(|token| *token == "=")?;
    let is_index = |open: usize| {
        let next = partner(tokens, open).and_then(|close| tokens.get(close + 1));
        tokens[open] == "[" && !next.is_some_and(|next| next.is_any(&["(", "["]))
    };
    let is_demoted = |at: usize| demoted.contains(&tokens[at].text) && tokens[at - 1] != ".";
    (equals..tokens.len()).find(|&at| is_index(at) || is_demoted(at))?;
    demoted.push(tokens[declared_name(tokens, equals)?].text.clone());
    declaration.qualifiers.clear();
    Some(())
}

/// The place of the name that gets a value at `equals`.
fn declared_name(tokens: &[Token], equals: usize) -> Option<usize> {
    let mut place = equals.checked_sub(1)?;
    while tokens[place] == "]" {
        place = partner(tokens, place)?.checked_sub(1)?;
    }
    Some(place)
}

/// naga ignores a global's initial value unless it is constant. A function stores it instead, and
/// the call of that is returned.
fn initialize_in_function(declaration: &mut Declaration, number: usize) -> Option<String> {
    let tokens = &mut declaration.rest;
    let equals = tokens.iter().position(|token| *token == "=")?;
    let place = declared_name(tokens, equals)?;
    tokens.first().filter(|first| **first != "struct")?;
    let (name, function) = (tokens[place].clone(), format!("{PREFIX}initialize{number}"));
    let mut local = tokens.clone();
    local[place].text = format!("{PREFIX}value");
    tokens.truncate(equals);
    tokens.push(name.with(format!("; void {function}() {{")));
    tokens.append(&mut local);
    tokens.push(name.with(format!("{} = {PREFIX}value; }}", name.text)));
    Some(format!("{function}();"))
}

/// naga does not convert in `float f() { return 1; }`, as it does when it initializes a variable.
fn convert_returns(function: &mut Vec<Token>) {
    let [ty, _, open, ..] = &function[..] else { return };
    if *ty == "void" || *open != "(" {
        return;
    }
    let ty = ty.text.clone();
    // naga wants a `return` after a loop that only a `return` ends.
    if function.iter().any(|token| *token == "return") {
        let (end, unused) = (function.len() - 1, format!("{PREFIX}unreached"));
        let last = [&ty, &unused, ";", "return", &unused, ";"].map(|text| function[end].with(text));
        function.splice(end..end, last);
    }
    for start in (0..function.len()).rev() {
        if function[start] == "return"
            && let Some(length) = function[start..].iter().position(|token| *token == ";")
        {
            let keyword = function[start].clone();
            let after = [")", ";", "return", &format!("{PREFIX}result"), ";", "}"]
                .map(|text| keyword.with(text));
            function.splice(start + length..=start + length, after);
            let before =
                ["{", &ty, &format!("{PREFIX}result"), "=", "("].map(|text| keyword.with(text));
            function.splice(start..=start, before);
        }
    }
}

/// naga has no `?:` in constants, but does have `mix` with a `bool`.
fn choose_without_branches(tokens: &mut Vec<Token>) -> Option<()> {
    while let Some(question) = tokens.iter().rposition(|token| *token == "?") {
        let step = |index: usize| partner(tokens, index).unwrap_or(index);
        let ends = |token: &Token| token.is_any(&["=", "?", ":", ",", ";"]);
        let next_end = |mut index: usize| {
            while let token = tokens.get(index)?
                && !ends(token)
                && token.nesting() >= 0
            {
                index = step(index) + 1;
            }
            Some(index)
        };
        let colon = next_end(question + 1).filter(|&colon| tokens[colon] == ":")?;
        let end = next_end(colon + 1)?;
        let mut start = question;
        while tokens[..start].last().is_some_and(|token| !ends(token) && token.nesting() <= 0) {
            start = step(start - 1);
        }
        let [mix, open, comma, close] =
            ["mix", "(", ",", ")"].map(|text| [tokens[question].with(text)]);
        let (condition, yes, no) =
            (&tokens[start..question], &tokens[question + 1..colon], &tokens[colon + 1..end]);
        let call = [&mix, &open, no, &comma, yes, &comma, condition, &close].concat();
        tokens.splice(start..end, call);
    }
    Some(())
}
