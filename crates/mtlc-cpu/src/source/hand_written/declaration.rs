//! The declarations of a source, with their address spaces.

use std::{collections::HashSet, ops::Range};

use mtlc_msl_syntax::{Outline, Tokens};

use super::signature::Signature;
use crate::source::forbidden::ADDRESS_SPACES;

/// What the runtime can tell from an address.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Space {
    Thread,
    Threadgroup,
    /// `device` or `constant`.
    Buffer,
}

impl Space {
    pub fn named(word: &str) -> Self {
        match word {
            "thread" => Self::Thread,
            "threadgroup" => Self::Threadgroup,
            _ => Self::Buffer,
        }
    }
}

pub struct Declaration<'a> {
    pub range: Range<usize>,
    pub signature: Signature<'a>,
    /// The address spaces in its head.
    pub spaces: Vec<&'a str>,
    /// With its braces, if this is a function and nothing else is to be run.
    pub body: Option<Range<usize>>,
    /// All that follows the signature, in a form that can be compared.
    pub meaning: String,
}

/// Those of the namespaces and structs, in order, each with its scope.
pub fn declarations<'a>(tokens: &Tokens<'a>) -> Vec<(String, Declaration<'a>)> {
    let outline = Outline::new(tokens);
    let bodies: HashSet<usize> = outline.functions.iter().map(|found| found.body.end).collect();
    let mut items: Vec<_> = (outline.members.iter())
        .map(|member| (member.namespaces.join("::"), member.item.range.clone()))
        .collect();
    for found in &outline.structs {
        let members = members(tokens, found.body.clone(), &bodies);
        items.extend(members.into_iter().map(|range| (found.body.start.to_string(), range)));
    }
    items.sort_by_key(|(_, range)| range.start);
    let read = |(scope, range)| Some((scope, Declaration::new(tokens, range, &bodies)?));
    items.into_iter().filter_map(read).collect()
}

/// The declarations in the `body` of a struct. `bodies` are the `}` of all functions.
fn members(tokens: &Tokens, body: Range<usize>, bodies: &HashSet<usize>) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), body.start);
    for index in tokens.outer(body) {
        let last = tokens.partner(index);
        let is_label = matches!(tokens.before(index), "public" | "private" | "protected");
        if tokens.text(index) == ";" || bodies.contains(&last) {
            found.push(start..last + 1);
            start = last + 1;
        } else if is_label && tokens.text(index) == ":" {
            start = index + 1;
        }
    }
    found
}

impl<'a> Declaration<'a> {
    fn new(tokens: &Tokens<'a>, range: Range<usize>, bodies: &HashSet<usize>) -> Option<Self> {
        let is_body = |&at: &usize| tokens.text(at) == "{" && bodies.contains(&tokens.partner(at));
        let body = tokens.outer(range.clone()).find(is_body);
        let mut ends = tokens.outermost(range.clone()).filter(|&at| match tokens.text(at) {
            "{" | ";" | ":" => true,
            "=" => body.is_none() && tokens.find(range.start..at, &["operator"]).is_none(),
            _ => false,
        });
        let end = ends.next().filter(|&end| end > range.start)?;
        let signature = Signature::new(tokens, range.start..end);
        let last = range.end - usize::from(tokens.text(range.end - 1) == ";");
        let meaning = signature.spell(tokens, end..last, None).replace("const ", "");
        let words = (range.start..end).map(|at| tokens.text(at));
        let mut spaces: Vec<&str> = words.filter(|word| ADDRESS_SPACES.contains(word)).collect();
        spaces.extend(signature.pointers.iter().map(|&(space, _)| space));
        let body = body.filter(|&open| open == end).map(|open| open..tokens.partner(open) + 1);
        Some(Self { range, signature, spaces, body, meaning })
    }
}
