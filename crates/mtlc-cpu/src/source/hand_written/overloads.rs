//! Merges the declarations that differ only in their address spaces.
//!
//! Most have the same body, and all but the first are dropped. A function with another body gets
//! those of the earlier ones too, asks the runtime where its arguments are, and hides them.

use std::{collections::HashMap, ops::Range};

use mtlc_msl_syntax::{Rejection, Tokens};

use super::{
    declaration::{Declaration, Space, declarations},
    rivals,
    signature::is_member,
};
use crate::source::edits::on_one_line;

const UNCLEAR: &str = "the CPU device cannot tell this from an earlier definition, which differs in \
                       its address spaces and does something else: give it another name";

/// The source with the same lines, no two declarations that would clash, and the guards of `rivals`.
pub fn merge(tokens: &Tokens) -> Result<String, Rejection> {
    let all = declarations(tokens);
    let mut changes = rivals::guards(tokens, &all);
    let mut groups = HashMap::<_, Vec<Declaration>>::new();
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

impl<'a> Declaration<'a> {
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
