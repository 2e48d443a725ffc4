//! The tokens of an expanded file, and their places in the user's files.

use std::{collections::HashMap, ops::Range};

use mtlc_msl_syntax::{Function, Origins, Rejection, Token, Tokens, is_directive};
use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};

use super::preprocess::Expanded;

pub const ADDRESS_SPACES: [&str; 4] = ["device", "constant", "threadgroup", "thread"];
const QUALIFIERS: [&str; 9] = [
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "coherent",
    "static",
    "constexpr",
    "typename",
];
/// Words whose parentheses hold no parameters and declare nothing.
pub const SPECIFIERS: [&str; 4] = ["__attribute__", "alignas", "decltype", "coherent"];

pub struct Source<'a> {
    pub tokens: Tokens<'a>,
    pub origins: &'a Origins,
    macros: &'a [u32],
    pub pragmas: Vec<Vec<Token<'a>>>,
    /// What is written for the tokens from an index on, and where those end.
    pub replacements: HashMap<usize, (String, usize)>,
}

impl<'a> Source<'a> {
    pub fn new(expanded: &'a Expanded) -> Result<Self> {
        let origins = &expanded.origins;
        let tokens = Tokens::new(&expanded.text).map_err(|rejection| {
            let Rejection { line, column, message } = rejection;
            Diagnostic::new(DiagnosticKind::Invalid, position(origins, line, column), message)
        })?;
        let pragmas = tokens.directives.iter().filter(|it| is_directive(it, "pragma"));
        let pragmas = pragmas.cloned().collect();
        Ok(Self {
            tokens,
            origins,
            macros: &expanded.macros,
            pragmas,
            replacements: HashMap::new(),
        })
    }

    pub fn position(&self, index: usize) -> Option<Position> {
        let token = self.tokens.code.get(index)?;
        let first_macro = self.macros.get(token.line as usize - 1).unwrap_or(&u32::MAX);
        position(self.origins, token.line, token.column.min(*first_macro))
    }

    pub fn error(&self, index: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Invalid, self.position(index), message)
    }

    pub fn unsupported(&self, index: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Unsupported, self.position(index), message)
    }

    /// The first token of a function's item, which is `template` if it is one.
    pub fn start(&self, function: &Function) -> usize {
        let mut start = function.head.start;
        while self.tokens.before(start) == ">"
            && let Some(open) = self.tokens.opening_angle(start - 1)
        {
            start = open - 1;
        }
        start
    }

    /// What is between the parentheses of the attribute whose name is at `index`.
    pub fn inside(&self, index: usize) -> Option<Range<usize>> {
        (self.tokens.text(index + 1) == "(").then(|| index + 2..self.tokens.partner(index + 1))
    }

    /// The indices in `range` that are in no attribute.
    pub fn without_attributes(&self, range: Range<usize>) -> Vec<usize> {
        let tokens = &self.tokens;
        let is_attribute = |&index: &usize| {
            tokens.is_attribute(index)
                || [tokens.text(index), tokens.before(index)].contains(&"__attribute__")
        };
        let outer = tokens.outer(range).filter(|index| !is_attribute(index));
        outer.flat_map(|index| index..=tokens.partner(index)).collect()
    }

    /// `indices` without those of qualifiers and address spaces.
    pub fn unqualified(&self, indices: &[usize]) -> Vec<usize> {
        let is_scope = |index: usize| {
            (0..3).any(|back| {
                let open = index.wrapping_sub(back);
                self.tokens.text(open) == "(" && self.tokens.before(open) == "coherent"
            })
        };
        let is_kept = |&index: &usize| !is_qualifier(self.tokens.text(index)) && !is_scope(index);
        indices.iter().copied().filter(is_kept).collect()
    }

    /// The tokens on one line, for a message or the manifest.
    pub fn spell(&self, indices: &[usize]) -> String {
        let mut text = String::new();
        for word in indices.iter().map(|&index| self.tokens.text(index)) {
            let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
            if text.ends_with(',') || (text.ends_with(is_word) && word.starts_with(is_word)) {
                text.push(' ');
            }
            text += word;
        }
        text
    }
}

/// The place in the user's files of one in the text.
pub fn position(origins: &Origins, line: u32, column: u32) -> Option<Position> {
    origins.of(line).map(|(file, line)| Position { file: file.to_owned(), line, column })
}

pub fn is_qualifier(word: &str) -> bool {
    QUALIFIERS.contains(&word) || ADDRESS_SPACES.contains(&word)
}
