//! Whether a kernel's threads meet, at a barrier or in a function of a SIMD group.
//!
//! Such a kernel takes only whole threadgroups. A struct is kept with all its member functions, but
//! here one counts only if something names it.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ops::Range,
};

use mtlc_msl_syntax::{Outline, Tokens};

use super::{
    features,
    items::{IMPLICIT, Items},
};

pub struct Meetings<'a> {
    tokens: &'a Tokens<'a>,
    /// For each item, the functions in it, and then the rest of its text.
    parts: Vec<Vec<Part<'a>>>,
}

struct Part<'a> {
    /// That by which it is reached, if it needs one.
    name: Option<&'a str>,
    ranges: Vec<Range<usize>>,
    /// Its words, and its first call at which threads meet.
    contents: OnceCell<(HashSet<&'a str>, Option<usize>)>,
}

impl<'a> Meetings<'a> {
    pub fn new(items: &'a Items<'a>, outline: &Outline<'a>) -> Self {
        let mut functions = Vec::from_iter(&outline.functions);
        functions.sort_by_key(|function| function.head.start);
        let mut functions = functions.into_iter().peekable();
        let structs: HashSet<_> = outline.structs.iter().map(|it| it.name).collect();
        let part = |name, ranges| Part { name, ranges, contents: OnceCell::new() };
        let parts = items.all.iter().map(|item| {
            let (mut parts, mut rest, mut start) = (Vec::new(), Vec::new(), item.range.start);
            while let Some(function) = functions.next_if(|it| it.head.start < item.range.end) {
                let is_implicit =
                    IMPLICIT.contains(&function.name) || structs.contains(function.name);
                let (head, end) = (function.head.start, function.body.end);
                let ranges = vec![head..function.callee.start, function.callee.end..end];
                parts.push(part(Some(function.name).filter(|_| !is_implicit), ranges));
                rest.push(start..head);
                start = end;
            }
            rest.push(start..item.range.end);
            parts.push(part(None, rest));
            parts
        });
        Self { tokens: &items.source.tokens, parts: parts.collect() }
    }

    /// A call at which the threads of the item `kernel` meet. It has reached `items`, and has
    /// `arguments` for its template.
    pub fn find(&self, kernel: usize, items: &[usize], arguments: &[Vec<usize>]) -> Option<usize> {
        let (mut open, mut waiting) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for part in items.iter().flat_map(|&item| &self.parts[item]) {
            match part.name {
                Some(name) => waiting.entry(name).or_default().push(part),
                None => open.push(part),
            }
        }
        let named = arguments.iter().flatten().map(|&index| self.tokens.text(index));
        open.extend(named.filter_map(|word| waiting.remove(word)).flatten());
        open.extend(&self.parts[kernel]);
        while let Some(part) = open.pop() {
            let (words, call) = part.contents.get_or_init(|| {
                let indices = part.ranges.iter().cloned().flatten();
                let words = indices.filter(|&index| self.tokens.is_word(index));
                let call = words.clone().find(|&index| features::synchronizes(self.tokens, index));
                (words.map(|index| self.tokens.text(index)).collect(), call)
            });
            if call.is_some() {
                return *call;
            }
            let mut words = Vec::from_iter(words.iter().filter(|it| waiting.contains_key(*it)));
            words.sort_unstable();
            open.extend(words.into_iter().filter_map(|word| waiting.remove(word)).flatten());
        }
        None
    }
}
