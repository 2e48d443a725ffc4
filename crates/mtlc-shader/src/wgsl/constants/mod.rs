//! Replaces the constant expressions that naga cannot evaluate by their values, in the text.
//!
//! naga evaluates while it parses, so there is no IR to mend. It lacks many built-in functions. And
//! it keeps a vector that is made of smaller ones as a tree, whose lanes it then miscounts in
//! swizzles, indices, selections and matrix products. Such calls become constructors of plain
//! numbers here. To find their arguments, [`expression`] evaluates any constant expression, with
//! naga's arithmetic. What it cannot evaluate is not constant, or is an error that naga reports.

mod arithmetic;
mod constructors;
mod expression;
mod functions;
mod literals;
mod packing;
mod value;

use std::{
    collections::{BTreeSet, HashMap},
    mem,
};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use self::{
    expression::{Entity, Evaluator},
    value::{Numbers, Parts, Value},
};
use super::syntax::{Edited, Tokens};
use crate::text::Parsed;

pub(super) const NOT_FINITE: &str =
    "this call has no finite value for its arguments, and a constant must have one";

/// Where local names hold.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Block,
    /// The head of a `for`, whose names hold to the end of its body.
    Header,
}

pub(super) fn fold<'a>(parsed: &Parsed<'a>) -> Result<Edited<'a>> {
    let tokens = Tokens::new(&parsed.file.text);
    let mut evaluator = Evaluator::new(&tokens);
    let mut edited = Edited::new(tokens.text);
    let (mut scopes, mut structs) = (Vec::new(), BTreeSet::new());
    // Names that hold from the end of this statement or list of parameters.
    let mut declared = Vec::new();
    let (mut at, mut is_in_signature, mut is_in_const) = (0, false, false);
    while let Some(&word) = tokens.words.get(at) {
        let mut next = at + 1;
        match word {
            "fn" => is_in_signature = true,
            ":" if is_in_signature => declared.push((tokens.word(at - 1), None)),
            "let" | "var" | "const" if !scopes.is_empty() => {
                let name = tokens.declared_name(at);
                is_in_const = word == "const";
                let value = is_in_const.then(|| evaluator.initializer(name + 1)).flatten();
                declared.push((tokens.word(name), value.map(Entity::Value)));
                next = name + 1;
            }
            "const" => next = at + 2,
            "const_assert" => is_in_const = true,
            "for" | "{" | ";" => {
                if word != ";" {
                    scopes.push(if word == "for" { Scope::Header } else { Scope::Block });
                    evaluator.scopes.push(HashMap::new());
                }
                let names = mem::take(&mut declared);
                if let Some(scope) = evaluator.scopes.last_mut() {
                    scope.extend(names);
                }
                (is_in_signature, is_in_const) = (false, false);
            }
            "}" => {
                let ends_header = scopes.ends_with(&[Scope::Header, Scope::Block]);
                for _ in 0..=usize::from(ends_header) {
                    scopes.pop();
                    evaluator.scopes.pop();
                }
            }
            "." | "@" if tokens.word(next).starts_with(char::is_alphabetic) => next = at + 2,
            _ => {
                if let Some((value, end)) = evaluator.unfit_for_naga(at) {
                    let text = match value {
                        Value::Parts(parts) if is_in_const || scopes.is_empty() => {
                            spell_as_struct(&parts, &mut structs)
                        }
                        Value::Parts(parts) => spell_as_call(&parts),
                        other => other.numbers().and_then(literals::spell),
                    };
                    let text = text.ok_or_else(|| {
                        let position = (parsed.locate)(tokens.offset(at));
                        Diagnostic::new(DiagnosticKind::Invalid, position, NOT_FINITE)
                    })?;
                    edited.replace(tokens.bytes(at..end), &text);
                    next = end;
                }
            }
        }
        at = next;
    }
    let end = tokens.text.len();
    edited.replace(end..end, &structs.into_iter().collect::<String>());
    Ok(edited)
}

/// Only a call has the type that `modf` and `frexp` give.
fn spell_as_call(parts: &Parts) -> Option<String> {
    Some(format!("{}({})", parts.function, literals::spell(&parts.argument.concrete()?)?))
}

/// Where a call will not do, a struct with the same members stands in. Adds it to `structs`.
fn spell_as_struct(parts: &Parts, structs: &mut BTreeSet<String>) -> Option<String> {
    let [(first, a), (second, b)] = &parts.members;
    let (a, b) = (a.concrete()?, b.concrete()?);
    let [a_type, b_type] = [&a, &b].map(Numbers::type_name);
    let name = format!("mtlc_{}_{}", parts.function, a_type.replace(['<', '>'], ""));
    structs.insert(format!("\nstruct {name} {{ {first}: {a_type}, {second}: {b_type} }}"));
    Some(format!("{name}({}, {})", literals::spell(&a)?, literals::spell(&b)?))
}
