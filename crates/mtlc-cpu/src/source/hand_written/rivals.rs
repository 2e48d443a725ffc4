//! Stops a kernel that reaches an overload which MSL would not have chosen.
//!
//! `overloads` merges functions that differ only in address spaces. Among those that differ in more,
//! C++ chooses by the rest alone, so each asks the runtime whether its arguments are in its spaces.

use std::{collections::HashMap, ops::Range};

use mtlc_msl_syntax::Tokens;

use super::declaration::{Declaration, Space};
use crate::source::forbidden::ADDRESS_SPACES;

/// The tests to insert at the start of functions' bodies.
pub fn guards(tokens: &Tokens, all: &[(String, Declaration)]) -> Vec<(Range<usize>, String)> {
    let mut families = HashMap::<_, Vec<_>>::new();
    for (scope, declaration) in all {
        families.entry((scope, &declaration.signature.key[0])).or_default().push(declaration);
    }
    let mut guards = Vec::new();
    for family in families.values().filter(|family| family.len() > 1) {
        for own in family {
            let Some(body) = &own.body else { continue };
            let indices = 0..own.signature.parameters.len();
            let tests = String::from_iter(indices.filter_map(|at| guard(tokens, family, own, at)));
            let start = tokens.code[body.start].end();
            guards.extend((!tests.is_empty()).then_some((start..start, tests)));
        }
    }
    guards
}

/// The test of one parameter, if a rival takes something else there.
fn guard(tokens: &Tokens, family: &[&Declaration], own: &Declaration, at: usize) -> Option<String> {
    let space = stated_space(tokens, own, at)?;
    let is_merged = |other: &Declaration| other.signature.key == own.signature.key;
    let is_rival = |other: &Declaration| {
        at < other.signature.parameters.len()
            && !is_merged(other)
            && stated_space(tokens, other, at) != Some(space)
    };
    if !family.iter().any(|other| is_rival(other)) {
        return None;
    }
    let merged = family.iter().filter(|other| is_merged(other));
    let bit =
        |other: &&Declaration| 1u32 << Space::named(other.signature.pointers[at + 1].0) as u32;
    let spaces = merged.map(bit).fold(0u32, |all, bit| all | bit);
    let address = own.signature.pointers[at + 1].1.as_ref()?;
    // The parameters that mtlc gives a kernel are the device's own.
    if address.trim_start_matches('&').starts_with("spv") {
        return None;
    }
    Some(format!(
        " if (!__builtin_is_constant_evaluated()) __mtlc::host::expect_spaces({address}, {spaces});"
    ))
}

/// The address space of a parameter that is one plain pointer or reference.
fn stated_space(tokens: &Tokens, function: &Declaration, at: usize) -> Option<Space> {
    let words = function.signature.parameters[at].range.clone().map(|at| tokens.text(at));
    let marks = words.clone().filter(|word| matches!(*word, "*" | "&")).count();
    let is_pack = words.clone().any(|word| word.starts_with('.'));
    match Vec::from_iter(words.filter(|word| ADDRESS_SPACES.contains(word)))[..] {
        [space] if marks == 1 && !is_pack => Some(Space::named(space)),
        _ => None,
    }
}
