//! As much of WGSL's syntax as rewriting its text needs. naga reports what is malformed.

use std::ops::Range;

/// A text as words and single signs.
pub(super) struct Tokens<'a> {
    pub(super) text: &'a str,
    pub(super) words: Vec<&'a str>,
    offsets: Vec<usize>,
}

/// A declaration at module scope. Its numbers count tokens.
pub(super) struct Declaration<'a> {
    pub(super) keyword: &'a str,
    pub(super) name: &'a str,
    pub(super) after_name: usize,
    /// With its attributes and its last `;` or `}`.
    pub(super) tokens: Range<usize>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (offsets, words) = words(text).unzip();
        Self { text, words, offsets }
    }

    /// Empty past the end.
    pub(super) fn word(&self, at: usize) -> &'a str {
        self.words.get(at).copied().unwrap_or_default()
    }

    pub(super) fn offset(&self, at: usize) -> usize {
        self.offsets.get(at).copied().unwrap_or(self.text.len())
    }

    /// The bytes of `tokens`, which is not empty.
    pub(super) fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        let last = tokens.end - 1;
        self.offset(tokens.start)..self.offset(last) + self.word(last).len()
    }

    /// The first token from `at` on that is one of `wanted`.
    pub(super) fn find(&self, at: usize, wanted: &[&str]) -> Option<usize> {
        (at..self.words.len()).find(|&at| wanted.contains(&self.words[at]))
    }

    /// The `)` that closes the `(` at `open`.
    pub(super) fn closing(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.words.len()).find(|&at| {
            depth += i32::from(self.words[at] == "(") - i32::from(self.words[at] == ")");
            depth == 0
        })
    }

    /// Where the name is that the keyword at `at` declares.
    pub(super) fn declared_name(&self, at: usize) -> usize {
        let has_address_space = self.word(at + 1) == "<";
        has_address_space.then(|| self.find(at, &[">"])).flatten().unwrap_or(at) + 1
    }

    pub(super) fn declarations(&self) -> Vec<Declaration<'a>> {
        let (mut found, mut start, mut keyword, mut depth) = (Vec::new(), 0, None, 0);
        for (at, &word) in self.words.iter().enumerate() {
            depth += i32::from(word == "{") - i32::from(word == "}");
            match word {
                "alias" | "const" | "fn" | "override" | "struct" | "var" if depth == 0 => {
                    keyword = Some(at);
                }
                ";" | "}" if depth == 0 => {
                    found.extend(keyword.take().map(|keyword| {
                        let name = self.declared_name(keyword);
                        Declaration {
                            keyword: self.word(keyword),
                            name: self.word(name),
                            after_name: name + 1,
                            tokens: start..at + 1,
                        }
                    }));
                    start = at + 1;
                }
                _ => {}
            }
        }
        found
    }
}

/// A text that is being made from another by replacing parts, from its start to its end.
pub(super) struct Edited<'a> {
    source: &'a str,
    text: String,
    /// The bytes of each new part, and of the part that it replaces.
    parts: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Edited<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, text: String::new(), parts: Vec::new() }
    }

    pub(super) fn replace(&mut self, old: Range<usize>, new: &str) {
        self.text += &self.source[self.copied()..old.start];
        self.parts.push((self.text.len()..self.text.len() + new.len(), old));
        self.text += new;
    }

    pub(super) fn text(&self) -> String {
        self.text.clone() + &self.source[self.copied()..]
    }

    /// The offset in the source that an offset in the new text stands for.
    pub(super) fn origin(&self, offset: usize) -> usize {
        let begun = self.parts.partition_point(|(new, _)| new.start <= offset);
        match self.parts[..begun].last() {
            Some((new, old)) if offset < new.end => old.start,
            Some((new, old)) => old.end + (offset - new.end),
            None => offset,
        }
    }

    fn copied(&self) -> usize {
        self.parts.last().map_or(0, |(_, old)| old.end)
    }
}

/// The words and signs of `text` outside comments, which may nest, each with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut offset, mut depth) = (0, 0);
    let pieces = std::iter::from_fn(move || {
        let (start, rest) = (offset, &text[offset..]);
        let is_word =
            |c: char| c.is_alphanumeric() || c == '_' || !(c.is_ascii() || c.is_whitespace());
        let was_comment = depth > 0;
        let length = match rest.chars().next()? {
            _ if rest.starts_with("/*") || (was_comment && rest.starts_with("*/")) => {
                depth += if rest.starts_with('/') { 1 } else { -1 };
                Some(2)
            }
            _ if !was_comment && rest.starts_with("//") => rest.find(['\n', '\r']),
            first if is_word(first) => rest.find(|c| !is_word(c)),
            first => Some(first.len_utf8()),
        };
        offset += length.unwrap_or(rest.len());
        let piece = &text[start..offset];
        let is_code = !was_comment && depth == 0 && !piece.starts_with("//");
        Some((is_code && !piece.trim().is_empty()).then_some((start, piece)))
    });
    pieces.flatten()
}
