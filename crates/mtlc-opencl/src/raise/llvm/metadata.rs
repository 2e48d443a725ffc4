//! Metadata: places in the source, and the descriptions of kernels' parameters.

use std::collections::HashMap;

use mtlc_ir::Position;

use super::tokens::{Cursor, Token, unescape_text};

/// The text of each node, which is read when it is asked about.
#[derive(Default)]
pub struct Metadata<'a> {
    pub(super) nodes: HashMap<&'a str, Cursor<'a>>,
}

/// How the source wants a loop unrolled.
#[derive(Clone, Copy)]
pub enum Unroll {
    Whole,
    /// To this many copies of its body.
    Times(i64),
}

impl<'a> Metadata<'a> {
    /// What a loop's node says about unrolling.
    pub fn unroll(&self, node: &str) -> Option<Unroll> {
        self.tokens(node).find_map(|token| {
            let Token::Meta(hint) = token else { return None };
            match self.strings(hint).first()?.strip_prefix("llvm.loop.unroll.")? {
                "enable" | "full" => Some(Unroll::Whole),
                "disable" => Some(Unroll::Times(1)),
                "count" => self.numbers(hint).pop().map(Unroll::Times),
                _ => None,
            }
        })
    }

    /// The place of a location or a function, in a file as clang names it.
    pub fn position(&self, node: &str) -> Option<Position> {
        let number = |name| match self.field(node, name)? {
            Token::Word(digits) => digits.parse().ok().filter(|&number| number > 0),
            _ => None,
        };
        let scope = self
            .reference(node, "file")
            .map_or_else(|| self.reference(self.reference(node, "scope")?, "file"), Some);
        let Token::Text(file) = self.field(scope?, "filename")? else { return None };
        let (line, column) = (number("line")?, number("column").unwrap_or(1));
        Some(Position { file: unescape_text(file), line, column })
    }

    /// The strings of a list.
    pub fn strings(&self, node: &str) -> Vec<String> {
        let text = |token| if let Token::Text(text) = token { Some(text) } else { None };
        self.tokens(node).filter_map(text).map(unescape_text).collect()
    }

    /// The integers of a list.
    pub fn numbers(&self, node: &str) -> Vec<i64> {
        let number = |token| if let Token::Word(word) = token { word.parse().ok() } else { None };
        self.tokens(node).filter_map(number).collect()
    }

    /// The size of a work-group.
    pub fn size(&self, node: &str) -> Option<[u32; 3]> {
        Some(<[i64; 3]>::try_from(self.numbers(node)).ok()?.map(|size| size as u32))
    }

    /// The name in OpenCL C of the type of a `vec_type_hint`, such as `!{<4 x i32> poison, i32 0}`.
    pub fn hinted_type(&self, node: &str) -> Option<String> {
        let word = |token| if let Token::Word(word) = token { Some(word) } else { None };
        let words = Vec::from_iter(self.tokens(node).filter_map(word));
        let (lanes, scalar, is_signed) = match words[..] {
            [lanes, "x", scalar, _, _, is_signed] => (lanes, scalar, is_signed == "1"),
            [scalar, _, _, is_signed] => ("", scalar, is_signed == "1"),
            _ => return None,
        };
        let integer = match scalar {
            "i8" => "char",
            "i16" => "short",
            "i32" => "int",
            "i64" => "long",
            float => return Some(format!("{float}{lanes}")),
        };
        Some(format!("{}{integer}{lanes}", if is_signed { "" } else { "u" }))
    }

    fn tokens(&self, node: &str) -> impl Iterator<Item = Token<'a>> + use<'a> {
        self.nodes.get(node).cloned().into_iter().flatten()
    }

    fn field(&self, node: &str, name: &str) -> Option<Token<'a>> {
        self.tokens(node).skip_while(|&token| token != Token::Word(name)).nth(2)
    }

    fn reference(&self, node: &str, name: &str) -> Option<&'a str> {
        let Token::Meta(other) = self.field(node, name)? else { return None };
        Some(other)
    }
}
