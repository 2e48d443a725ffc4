//! Writes tokens and new text in ASCII, each on its line of the user's files.

use std::ops::Range;

use mtlc_interface::Piece;
use mtlc_msl_syntax::{Kind, Origin, Token, escape};

use super::source::Source;

/// Up to this many lines are skipped by leaving them empty.
const MAX_GAP: u32 = 3;
const MAX_INDENT: usize = 80;

pub struct Writer<'a> {
    source: &'a Source<'a>,
    text: String,
    /// That of the line that is being written.
    origin: Option<Origin>,
    /// Where the last token ends in the source, if nothing else was written since.
    end: Option<usize>,
}

/// Where a piece goes among the others.
#[derive(Clone, Copy)]
pub enum Place {
    Headers,
    /// Before all of the user's text.
    Top,
    /// Before the token with this index.
    Before(usize),
    At(usize),
    /// After the item that starts there.
    After(usize),
}

impl Place {
    pub fn piece(self, text: String) -> Piece {
        let order = match self {
            Self::Headers => 0,
            Self::Top => 1,
            Self::Before(index) => 3 * index + 2,
            Self::At(index) => 3 * index + 3,
            Self::After(index) => 3 * index + 4,
        };
        Piece { order, text: text.into() }
    }
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        Self { source, text: String::new(), origin: None, end: None }
    }

    /// Goes on at the line of a token.
    pub fn at(&mut self, index: usize) -> &mut Self {
        self.go_to(&self.source.tokens.code[index]);
        self
    }

    /// Goes on at the start of a new line, which counts as that of a token.
    pub fn line(&mut self, index: usize) -> &mut Self {
        self.origin = None;
        self.at(index)
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        self.separate();
        self.text += text;
        self.end = None;
        self
    }

    /// Writes the tokens, and the pragmas between them.
    pub fn copy(&mut self, range: Range<usize>) -> &mut Self {
        let (source, mut index) = (self.source, range.start);
        while index < range.end {
            let token = &source.tokens.code[index];
            if index > range.start && token.starts_line {
                self.pragmas_before(index);
            }
            self.go_to(token);
            match source.replacements.get(&index) {
                Some((text, end)) => {
                    self.push(text);
                    index = *end;
                }
                None => {
                    self.token(token);
                    index += 1;
                }
            }
        }
        self
    }

    /// Writes tokens on the current line, wherever they stood.
    pub fn inline(&mut self, indices: impl IntoIterator<Item = usize>) -> &mut Self {
        let (source, mut skipped) = (self.source, 0..0);
        for index in indices {
            match source.replacements.get(&index) {
                _ if skipped.contains(&index) => {}
                Some((text, end)) => {
                    self.push(text);
                    skipped = index..*end;
                }
                None => self.token(&source.tokens.code[index]),
            }
        }
        self
    }

    /// Writes the pragmas between a token and the one before it.
    pub fn pragmas_before(&mut self, index: usize) -> &mut Self {
        let Source { tokens, pragmas, .. } = self.source;
        let first_from = |token: Option<&Token>, otherwise| {
            token.map_or(otherwise, |it| pragmas.partition_point(|p| p[0].offset < it.offset))
        };
        let start = first_from(tokens.code.get(index.wrapping_sub(1)), 0);
        for pragma in &pragmas[start..first_from(tokens.code.get(index), pragmas.len())] {
            if !self.go_to(&pragma[0]) {
                self.origin = None;
                self.go_to(&pragma[0]);
            }
            pragma.iter().for_each(|token| self.token(token));
            self.text.push('\n');
            self.origin = self.origin.map(|(file, line)| (file, line + 1));
        }
        self
    }

    pub fn finish(&mut self, place: Place) -> Piece {
        self.end_line();
        place.piece(std::mem::take(&mut self.text))
    }

    /// Returns whether that is a new line.
    fn go_to(&mut self, token: &Token) -> bool {
        let origin @ (file, line) = self.source.origins.origin(token.line);
        match self.origin {
            Some(now) if now == origin && !self.text.ends_with('\n') => return false,
            Some((now, from)) if now == file && (from..=from + MAX_GAP).contains(&line) => {
                self.text.extend((from..line).map(|_| '\n'));
            }
            _ => {
                self.end_line();
                let name = escape(&self.source.origins.files[file], b"\"\\?");
                self.text += &format!("#line {line} \"{name}\"\n");
            }
        }
        let indent = token.column as usize - 1;
        self.text.extend((0..if indent > MAX_INDENT { 0 } else { indent }).map(|_| ' '));
        (self.origin, self.end) = (Some(origin), None);
        true
    }

    fn token(&mut self, token: &Token) {
        let gap = self.end.and_then(|end| self.source.tokens.source.get(end..token.offset));
        match gap.filter(|gap| gap.bytes().all(|byte| byte == b' ')) {
            Some(gap) => self.text += gap,
            None => self.separate(),
        }
        match token.kind {
            Kind::Quoted => self.text += &escape(token.text, b""),
            _ => self.text += &identifier(token.text),
        }
        self.end = Some(token.end());
    }

    fn separate(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with([' ', '\n', '(']) {
            self.text.push(' ');
        }
    }

    fn end_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }
}

/// A name in ASCII.
pub fn identifier(name: &str) -> String {
    if name.is_ascii() {
        return name.to_owned();
    }
    let spell = |letter: char| match letter.is_ascii() {
        true => letter.to_string(),
        false => format!("\\U{:08x}", u32::from(letter)),
    };
    name.chars().map(spell).collect()
}
