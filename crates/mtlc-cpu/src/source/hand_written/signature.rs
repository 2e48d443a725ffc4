//! What tells one declaration from another once address spaces are erased.

use std::{collections::HashMap, ops::Range};

use mtlc_msl_syntax::Tokens;

use crate::source::forbidden::{ADDRESS_SPACES, is_basic_type};

/// Words that say nothing about which overload a declaration is.
const SPECIFIERS: [&str; 7] =
    ["METAL_FUNC", "__restrict", "constexpr", "explicit", "inline", "noexcept", "static"];

#[derive(Default)]
pub struct Signature<'a> {
    /// The same for declarations that clash.
    pub key: Vec<String>,
    /// Where it starts after its `template <...>`.
    pub start: usize,
    /// Those of its templates, and then those of the function. One without a name has none.
    pub names: Vec<Option<&'a str>>,
    /// For `this` and each parameter, its address space and the expression for its address.
    pub pointers: Vec<(&'a str, Option<String>)>,
    pub parameters: Vec<Parameter>,
    /// The type of its result, spelled as the key is.
    pub result: String,
}

pub struct Parameter {
    /// Without its default.
    pub range: Range<usize>,
    pub name: Option<usize>,
    /// Its part of the key.
    pub key: String,
}

impl<'a> Signature<'a> {
    /// Reads all of a declaration that comes before its body or its `;`.
    pub fn new(tokens: &Tokens<'a>, head: Range<usize>) -> Self {
        let (mut start, mut parts) = (head.start, Vec::new());
        while tokens.text(start) == "template" && tokens.skip_angles(start + 1) > start + 1 {
            let end = tokens.skip_angles(start + 1);
            parts.extend(tokens.split_commas(start + 2..end - 1));
            start = end;
        }
        let templates = parts.len();
        let open = opening_parenthesis(tokens, start..head.end);
        let close = open.map_or(head.end, |open| tokens.partner(open));
        parts.extend(open.into_iter().flat_map(|open| tokens.split_commas(open + 1..close)));
        let end = tokens.find(close..head.end, &[":", "=", "->"]).unwrap_or(head.end);

        let declarators: Vec<_> = parts.iter().map(|part| declarator(tokens, part)).collect();
        let names = declarators.iter().map(|(_, name)| name.map(|at| tokens.text(at))).collect();
        let mut signature = Self { start, names, ..Self::default() };
        let space =
            |range| tokens.find(range, &ADDRESS_SPACES).map_or("thread", |at| tokens.text(at));

        // A result tells only templates apart, and only where it may remove one of them.
        let before = start..open.unwrap_or(head.end);
        let is_enabled = before.clone().any(|at| tokens.text(at).starts_with("enable_if"));
        let name =
            open.filter(|_| !is_enabled).map_or(start, |open| name_start(tokens, start, open));
        signature.result = signature.spell(tokens, start..name, None);
        let mut key = vec![signature.spell(tokens, name..before.end, None)];
        key.push(signature.spell(tokens, close..end, None));
        signature.pointers.push((space(close..end), Some("this".to_owned())));
        for (index, (ty, name)) in declarators.into_iter().enumerate() {
            // The default of a template's parameter may be what removes an overload.
            let whole = if index < templates { parts[index].clone() } else { ty.clone() };
            let spelled = signature.spell(tokens, whole, name);
            key.push(spelled.clone());
            if index >= templates {
                signature.parameters.push(Parameter { range: ty.clone(), name, key: spelled });
                let mut marks = ty.clone().map(|at| tokens.text(at));
                let is_reference = marks.find(|&mark| mark == "&" || mark == "*") == Some("&");
                let take = if is_reference { "&" } else { "" };
                let address = name.map(|at| format!("{take}{}", tokens.text(at)));
                signature.pointers.push((space(ty), address));
            }
        }
        key.push(templates.to_string());
        signature.key = key;
        signature
    }

    /// The tokens of `range` but for `name`, with numbers for the parameters, and with each `const`
    /// at the end of what it qualifies.
    pub fn spell(&self, tokens: &Tokens, range: Range<usize>, name: Option<usize>) -> String {
        let numbers: HashMap<_, _> = self.names.iter().zip(0..).map(|(a, b)| (*a, b)).collect();
        let (mut text, mut is_const, mut next) = (String::new(), false, range.start);
        while next < range.end {
            let (index, word) = (next, tokens.text(next));
            next += 1;
            match word {
                _ if qualifies_constructor(tokens, index) => {}
                "const" | "constant" => is_const = true,
                "[" if tokens.is_attribute(index) => next = tokens.partner(index) + 1,
                "class" => text += "typename ",
                _ if Some(index) == name => {}
                _ if ADDRESS_SPACES.contains(&word) || SPECIFIERS.contains(&word) => {}
                _ => {
                    if matches!(word, "*" | "&" | "[" | ";") && std::mem::take(&mut is_const) {
                        text += "const ";
                    }
                    match numbers.get(&Some(word)).filter(|_| !is_member(tokens, index)) {
                        Some(number) => text += &format!("${number} "),
                        None => text.extend([word, " "]),
                    }
                }
            }
        }
        // What is left qualifies a member function, or a parameter that is passed by value.
        if is_const && tokens.text(range.start) == ")" { text + "const" } else { text }
    }
}

/// Whether this is the `constant` of `Struct(...) constant`, which cannot become `const`.
pub fn qualifies_constructor(tokens: &Tokens, index: usize) -> bool {
    (tokens.before(index), tokens.text(index)) == (")", "constant") && {
        let name = tokens.before(tokens.partner(index - 1));
        let mut earlier = tokens.code[..index].windows(2).rev();
        earlier.any(|pair| matches!(pair[0].text, "struct" | "class") && pair[1].text == name)
    }
}

pub fn is_member(tokens: &Tokens, index: usize) -> bool {
    matches!(tokens.before(index), "." | "->" | "::")
}

/// The `(` before the parameters, if this is a function.
fn opening_parenthesis(tokens: &Tokens, head: Range<usize>) -> Option<usize> {
    let found = tokens.outermost(head.clone()).find(|&at| match tokens.text(at) {
        "operator" | "=" => true,
        "(" => !matches!(tokens.before(at), "__attribute__" | "alignas" | "decltype"),
        _ => false,
    })?;
    match tokens.text(found) {
        // The name of `operator()` has parentheses of its own.
        "operator" if tokens.text(found + 1) == "(" => Some(found + 3).filter(|&at| at < head.end),
        "operator" => tokens.outermost(found..head.end).find(|&at| tokens.text(at) == "("),
        "(" => Some(found),
        _ => None,
    }
}

/// Where the name of a function starts, with its qualifiers.
fn name_start(tokens: &Tokens, start: usize, open: usize) -> usize {
    let end = tokens.find(start..open, &["operator"]).map_or(open, |operator| operator + 1);
    let is_first = |&at: &usize| tokens.is_word(at) && tokens.before(at) != "::";
    tokens.outermost(start..end).filter(is_first).last().unwrap_or(start)
}

/// A parameter without its default, and its name.
fn declarator(tokens: &Tokens, part: &Range<usize>) -> (Range<usize>, Option<usize>) {
    let default = tokens.outermost(part.clone()).find(|&at| tokens.text(at) == "=");
    let ty = part.start..default.unwrap_or(part.end);
    let is_pointer =
        |&at: &usize| tokens.text(at) == "(" && matches!(tokens.text(at + 1), "*" | "&");
    if let Some(open) = tokens.outermost(ty.clone()).find(is_pointer) {
        return (ty, Some(tokens.partner(open) - 1).filter(|&at| tokens.is_word(at)));
    }
    let words = tokens.outermost(ty.clone()).filter(|&at| {
        let word = tokens.text(at);
        tokens.is_word(at)
            && !matches!(word, "const" | "volatile" | "__restrict")
            && !ADDRESS_SPACES.contains(&word)
    });
    let name = words.skip(1).last().filter(|&at| {
        tokens.before(at) != "::" && tokens.text(at + 1) != "<" && !is_basic_type(tokens.text(at))
    });
    (ty, name)
}
