//! Turns each threadgroup variable into a reference to memory that the runtime gives.

use std::ops::Range;

use mtlc_msl_syntax::Tokens;

use super::edits::Edits;

const ALIGNMENTS: [&str; 3] = ["alignas", "__attribute__", "METAL_ALIGN"];

struct Variable {
    name: usize,
    is_initialized: bool,
}

/// Rewrites those in the `body` of a function, and adds their names.
pub fn share(tokens: &Tokens, body: Range<usize>, names: &mut Vec<String>, edits: &mut Edits) {
    for keyword in body.clone().filter(|&index| tokens.text(index) == "threadgroup") {
        let is_boundary = |&at: &usize| matches!(tokens.text(at), ";" | "{" | "}");
        let start = (body.start..keyword).rfind(is_boundary).map_or(body.start, |at| at + 1);
        let Some(end) = tokens.find(start..body.end, &[";"]) else { continue };
        let is_other = |at| matches!(tokens.text(at), "typedef" | "using" | "=");
        if tokens.outermost(start..end).find(|&at| at == keyword || is_other(at)) != Some(keyword) {
            continue;
        }
        let declarators = tokens.split_commas(keyword + 1..end);
        let variables = Vec::from_iter(declarators.iter().filter_map(|it| variable(tokens, it)));
        if variables.is_empty() {
            continue;
        }

        // The declaration stays to give the types. One that is not plain declares private models.
        let is_plain = variables.len() == declarators.len()
            && !variables.iter().any(|variable| variable.is_initialized)
            && tokens.before(keyword) != "*";
        edits.replace(keyword, if is_plain { "typedef" } else { "" });
        // The runtime aligns a variable for its type, and nothing depends on more.
        for at in tokens.outermost(start..end).filter(|&at| ALIGNMENTS.contains(&tokens.text(at))) {
            (at..=tokens.partner(at + 1)).for_each(|index| edits.replace(index, ""));
        }
        for Variable { name, is_initialized } in variables {
            let (count, word) = (names.len(), tokens.text(name));
            let model = format!("__mtlc_type_{count}");
            let ty = if is_plain { model.clone() } else { format!("decltype({model})") };
            let initial =
                if is_initialized { format!(", (void *)&{model}") } else { String::new() };
            let value = format!("__mtlc::threadgroup_variable<{ty}>({count}{initial})");
            edits.insert_after(end, format!(" threadgroup {ty} &{word} = {value};"));
            edits.replace(name, model);
            // The front end gives this prefix to the array behind a `threadgroup` parameter.
            names.push(word.trim_start_matches("spvLocal_").to_owned());
        }
    }
}

/// What a declarator declares, unless that is a pointer or a reference.
fn variable(tokens: &Tokens, declarator: &Range<usize>) -> Option<Variable> {
    let is_initializer = |&at: &usize| match tokens.text(at) {
        "{" => tokens.partner(at) + 1 == declarator.end,
        text => text == "=",
    };
    let initializer = tokens.outermost(declarator.clone()).find(is_initializer);
    let head = declarator.start..initializer.unwrap_or(declarator.end);
    let is_mark = |at| matches!(tokens.text(at), "*" | "&");
    let is_pointer = |at| is_mark(at) || (tokens.text(at) == "(" && is_mark(at + 1));
    if tokens.outermost(head.clone()).any(is_pointer) {
        return None;
    }
    let is_name = |&at: &usize| tokens.is_word(at) && !ALIGNMENTS.contains(&tokens.text(at));
    let name = tokens.outer(head).filter(is_name).last()?;
    Some(Variable { name, is_initialized: initializer.is_some() || tokens.text(name + 1) == "(" })
}
