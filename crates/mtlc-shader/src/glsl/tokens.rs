//! Preprocessed GLSL.

use std::rc::Rc;

use mtlc_support::{Diagnostic, DiagnosticKind, Position};

use crate::File;

/// A word, number or operator. In one that mtlc adds, `text` may be several of them.
#[derive(Clone)]
pub(super) struct Token {
    pub(super) text: String,
    /// The file and offset that it came from.
    pub(super) place: Option<(Rc<File>, usize)>,
}

impl Token {
    /// Other text at the same place.
    pub(super) fn with(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), place: self.place.clone() }
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.place.as_ref().map(|(file, offset)| file.position(*offset))
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Unsupported, self.position(), message)
    }

    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub(super) fn nesting(&self) -> i32 {
        match self.text.as_str() {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

impl PartialEq<&str> for Token {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

/// The index of the bracket that matches the one at `start`, in either direction.
pub(super) fn partner(tokens: &[Token], start: usize) -> Option<usize> {
    let mut depth = 0;
    let is_balanced = |&index: &usize| {
        depth += tokens[index].nesting();
        depth == 0
    };
    match tokens.get(start)?.nesting() {
        1 => (start..tokens.len()).find(is_balanced),
        -1 => (0..=start).rev().find(is_balanced),
        _ => None,
    }
}

/// Splits at each `separator` outside brackets.
pub(super) fn split_at<'a>(tokens: &'a [Token], separator: &str) -> Vec<&'a [Token]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += token.nesting();
        depth == 0 && *token == separator
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// The value of an integer literal that stands alone.
pub(super) fn integer(tokens: &[Token]) -> Option<u32> {
    let [token] = tokens else { return None };
    token.text.trim_end_matches('u').parse().ok()
}

pub(super) fn spell(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}
