//! Merges the declarations that differ only in their address spaces.
//!
//! Most have the same body, and all but the first are dropped. A function with another body gets
//! those of the earlier ones too, asks the runtime where its arguments are, and hides them.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use mtlc_msl_syntax::{Outline, Rejection, Tokens};

use super::signature::{Signature, is_member};
use crate::source::{edits::on_one_line, forbidden::ADDRESS_SPACES};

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

const UNCLEAR: &str = "the CPU device cannot tell this from an earlier definition, which differs in \
                       its address spaces and does something else: give it another name";

pub struct Declaration<'a> {
    pub range: Range<usize>,
    pub signature: Signature<'a>,
    /// The address spaces in its head.
    spaces: Vec<&'a str>,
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

/// The source with the same lines, no two declarations that would clash, and the `further` changes.
pub fn merge(
    tokens: &Tokens,
    further: impl Fn(&Tokens, &[(String, Declaration)]) -> Vec<(Range<usize>, String)>,
) -> Result<String, Rejection> {
    let all = declarations(tokens);
    let (mut groups, mut changes) = (HashMap::<_, Vec<Declaration>>::new(), further(tokens, &all));
    for (scope, new) in all {
        let key = (scope, new.signature.key.clone(), new.meaning.is_empty());
        let earlier = groups.entry(key).or_default();
        if earlier.iter().any(|old| old.spaces == new.spaces) {
            continue;
        }
        if earlier.iter().any(|old| old.meaning != new.meaning) {
            changes.extend(new.choose(tokens, earlier)?);
        } else if !earlier.is_empty() {
            let bytes = tokens.code[new.range.start].offset..tokens.code[new.range.end - 1].end();
            changes.push((bytes, "\n".repeat(tokens.slice(new.range.clone()).lines().count() - 1)));
        }
        earlier.push(new);
    }
    Ok(changed(tokens, changes))
}

/// The source with new text for some ranges of its bytes.
pub fn changed(tokens: &Tokens, mut changes: Vec<(Range<usize>, String)>) -> String {
    changes.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut text, mut copied) = (String::new(), 0);
    for (bytes, new) in changes {
        // A member of a struct that was dropped needs no change.
        let Some(kept) = tokens.source.get(copied..bytes.start) else { continue };
        text.extend([kept, &new]);
        copied = bytes.end;
    }
    text + &tokens.source[copied..]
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

    /// The insertions that make this function stand for the `earlier` ones too.
    fn choose(
        &self,
        tokens: &Tokens<'a>,
        earlier: &[Self],
    ) -> Result<Vec<(Range<usize>, String)>, Rejection> {
        let start = tokens.code[self.signature.start];
        let Some(body) = &self.body else { return Err(start.reject(UNCLEAR)) };
        let insert = |offset: usize, text: String| (offset..offset, text);
        // Of overloads that are as good, clang takes the one with the most of these.
        let preference = r#"__attribute__((enable_if(true, ""))) "#.repeat(earlier.len());
        let others = earlier.iter().filter(|old| old.meaning != self.meaning);
        let Some(branches) = others.map(|old| self.branch(tokens, old)).collect::<Option<String>>()
        else {
            let refusal = format!("{preference}__attribute__((unavailable(\"{UNCLEAR}\"))) ");
            return Ok(vec![insert(start.offset, refusal)]);
        };
        Ok(vec![
            insert(start.offset, preference),
            insert(tokens.code[body.start].offset, format!("{{ {branches}")),
            insert(tokens.code[body.end - 1].end(), "}".to_owned()),
        ])
    }

    /// The `if ... else` that runs the body of `old` where the arguments are in its address spaces.
    fn branch(&self, tokens: &Tokens<'a>, old: &Self) -> Option<String> {
        let mut tests = Vec::new();
        for ((own, address), (space, _)) in
            self.signature.pointers.iter().zip(&old.signature.pointers)
        {
            if Space::named(own) != Space::named(space) {
                let (address, number) = (address.as_ref()?, Space::named(space) as u32);
                tests.push(format!("__mtlc::host::space_of({address}) == {number}"));
            }
        }
        let names = old.signature.names.iter().zip(&self.signature.names);
        let names: HashMap<_, _> = names.filter_map(|(old, own)| Some(((*old)?, *own))).collect();
        let rename = |at: usize| names.get(tokens.text(at)).filter(|_| !is_member(tokens, at));
        let body = old.body.clone().filter(|_| !tests.is_empty())?;
        body.clone().all(|at| rename(at) != Some(&None)).then_some(())?;
        let body = on_one_line(tokens, body, |at| *rename(at)?);
        Some(format!("if ({}) {body} else ", tests.join(" && ")))
    }
}
