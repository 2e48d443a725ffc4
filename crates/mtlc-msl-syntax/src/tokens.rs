//! Sets directives apart from code, and pairs the code's brackets.

use std::{iter, ops::Range};

use crate::lexer::{Kind, Lexer, Rejection, Token};

/// The tokens of one text, without its comments. Indices refer to `code`.
#[derive(Default)]
pub struct Tokens<'a> {
    pub source: &'a str,
    /// Everything outside preprocessor directives and `#if 0`.
    pub code: Vec<Token<'a>>,
    /// Each directive, from its `#`.
    pub directives: Vec<Vec<Token<'a>>>,
    /// Where code was first left out that may be compiled. All branches of a conditional are in
    /// `code`, up to one that opens more brackets than it closes, or fewer.
    pub left_out: Option<Token<'a>>,
    /// For a bracket or an angle, the index of its partner. For another token, its own.
    partners: Vec<usize>,
}

/// A conditional whose `#endif` is still to come.
struct Conditional {
    /// How many brackets were open at its start.
    depth: usize,
    /// Whether it is at an `#if 0`, or inside one.
    is_dead: bool,
    /// Whether an earlier branch of it, or of one around it, has changed the depth.
    is_left_out: bool,
}

/// Whether `directive` is `#name`.
pub fn is_directive(directive: &[Token], name: &str) -> bool {
    directive.get(1).is_some_and(|word| word.text == name)
}

impl<'a> Tokens<'a> {
    /// Rejects a text whose brackets do not match.
    pub fn new(source: &'a str) -> Result<Self, Rejection> {
        let mut tokens = Self { source, ..Self::default() };
        let (mut brackets, mut angles, mut conditionals) = (Vec::new(), Vec::new(), Vec::new());
        let mut lexer = Lexer::new(source).filter(|token| token.kind != Kind::Comment).peekable();
        while let Some(token) = lexer.next() {
            if token.starts_line && token.text == "#" {
                let rest = iter::from_fn(|| lexer.next_if(|next| !next.starts_line));
                let directive = Vec::from_iter(iter::once(token).chain(rest));
                follow(&directive, brackets.len(), &mut conditionals);
                tokens.directives.push(directive);
                continue;
            }
            match conditionals.last() {
                Some(Conditional { is_dead: true, .. }) => {}
                Some(Conditional { is_left_out: true, .. }) => {
                    tokens.left_out.get_or_insert(token);
                }
                _ => tokens.push(token, &mut brackets, &mut angles)?,
            }
        }
        match brackets.pop() {
            Some(start) => Err(tokens.code[start].reject("this bracket is never closed")),
            None => Ok(tokens),
        }
    }

    /// `brackets` and `angles` are those that are open. A `<` pairs with a `>` of the same statement
    /// and in the same brackets, be they a template's or not.
    fn push(
        &mut self,
        token: Token<'a>,
        brackets: &mut Vec<usize>,
        angles: &mut Vec<usize>,
    ) -> Result<(), Rejection> {
        let index = self.code.len();
        let is_operator = self.is_surely_operator(&token);
        self.code.push(token);
        self.partners.push(index);
        let mut pop_angle = || angles.pop_if(|angle| Some(&*angle) > brackets.last());
        match token.text {
            ";" | "{" | "}" | ")" | "]" => while pop_angle().is_some() {},
            "<" | ">" if is_operator => {}
            ">" => self.partners.swap(pop_angle().unwrap_or(index), index),
            "<" => angles.push(index),
            _ => {}
        }
        let opener = match token.text {
            ")" => "(",
            "]" => "[",
            "}" => "{",
            other => {
                brackets.extend(matches!(other, "(" | "[" | "{").then_some(index));
                return Ok(());
            }
        };
        let start = brackets.pop().filter(|&start| self.text(start) == opener);
        let stray = || token.reject(format!("this `{}` closes no `{opener}`", token.text));
        self.partners.swap(start.ok_or_else(stray)?, index);
        Ok(())
    }

    /// Whether the next token, if it is an angle, is no template's.
    fn is_surely_operator(&self, token: &Token) -> bool {
        let (Some(last), rest) = (self.code.last(), &self.source[token.offset..]) else {
            return false;
        };
        last.text == "operator"
            || (token.text == "<" && !last.is_word() && last.text != "]")
            || ["<=", "<<"].iter().any(|operator| rest.starts_with(operator))
            || (rest.starts_with(">=") && !rest.starts_with(">=="))
    }

    /// The text of a token, or nothing if there is no such token.
    pub fn text(&self, index: usize) -> &'a str {
        self.code.get(index).map_or("", |token| token.text)
    }

    /// The text of the token before `index`.
    pub fn before(&self, index: usize) -> &'a str {
        self.text(index.wrapping_sub(1))
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.code.get(index).is_some_and(Token::is_word)
    }

    /// The source from the first token of `range` to its last, with all that is between them.
    pub fn slice(&self, range: Range<usize>) -> &'a str {
        let tokens = &self.code[range];
        let ends = tokens.first().zip(tokens.last());
        ends.map_or("", |(first, last)| &self.source[first.offset..last.end()])
    }

    /// For a bracket, the index of its partner. For another token, its own.
    pub fn partner(&self, index: usize) -> usize {
        if matches!(self.text(index), "<" | ">") { index } else { self.partners[index] }
    }

    /// The indices in `range`, without what is inside brackets and without closing brackets.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        walk(range, |index| self.partner(index))
    }

    /// Like [`outer`](Self::outer), with template arguments taken for brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        walk(range, |index| self.partners[index])
    }

    /// The first of `wanted` in `range` that is not inside brackets.
    pub fn find(&self, range: Range<usize>, wanted: &[&str]) -> Option<usize> {
        self.outer(range).find(|&index| wanted.contains(&self.text(index)))
    }

    /// The index after the template arguments that start at `index`, or `index` if none do.
    pub fn skip_angles(&self, index: usize) -> usize {
        let is_open = self.text(index) == "<" && self.partners[index] > index;
        if is_open { self.partners[index] + 1 } else { index }
    }

    /// The index of the `<` that the `>` at `index` closes.
    pub fn opening_angle(&self, index: usize) -> Option<usize> {
        Some(self.partners[index]).filter(|&open| self.text(open) == "<")
    }

    /// The parts of `range` between commas that are in neither brackets nor template arguments.
    pub fn split_commas(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut parts, mut start) = (Vec::new(), range.start);
        for comma in self.outermost(range.clone()).filter(|&index| self.text(index) == ",") {
            parts.push(start..comma);
            start = comma + 1;
        }
        parts.extend((start < range.end).then_some(start..range.end));
        parts
    }

    pub fn is_attribute(&self, index: usize) -> bool {
        self.text(index) == "[" && self.text(index + 1) == "["
    }

    /// The index of the name of each `[[attribute]]` in `range`.
    pub fn attributes(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        self.outer(range)
            .filter(|&index| self.is_attribute(index))
            .flat_map(|index| self.split_commas(index + 2..self.partner(index + 1)))
            .map(|attribute| attribute.start)
    }

    /// The number in an attribute such as `id(3)`, whose name is at `index`.
    pub fn attribute_number(&self, index: usize) -> Result<u32, Rejection> {
        let number = self.text(index + 2).trim_end_matches(['u', 'U']).parse().ok();
        number
            .filter(|_| self.text(index + 3) == ")")
            .ok_or_else(|| self.code[index].reject("mtlc needs a decimal number in this attribute"))
    }

    /// The index of the name that a declaration without initialiser declares.
    pub fn declared_name(&self, range: Range<usize>) -> Option<usize> {
        self.outer(range).filter(|&index| self.is_word(index)).last()
    }

    /// The tokens in `range` on one line, without attributes.
    pub fn spell(&self, range: Range<usize>) -> String {
        let mut words = Vec::new();
        for index in self.outer(range).filter(|&index| !self.is_attribute(index)) {
            words.extend((index..=self.partner(index)).map(|index| self.text(index)));
        }
        words.join(" ")
    }
}

/// The indices in `range`, going on from each after its partner if that is later.
fn walk(range: Range<usize>, partner: impl Fn(usize) -> usize) -> impl Iterator<Item = usize> {
    iter::successors(Some(range.start).filter(|_| !range.is_empty()), move |&index| {
        Some(partner(index).max(index) + 1).filter(|next| *next < range.end)
    })
}

/// Applies a directive, at which `depth` brackets are open, to the conditionals around it.
fn follow(directive: &[Token], depth: usize, open: &mut Vec<Conditional>) {
    let (depth_at_start, is_left_out) = match directive.get(1).map_or("", |name| name.text) {
        "if" | "ifdef" | "ifndef" => (depth, open.last().is_some_and(|outer| outer.is_left_out)),
        "else" | "elif" | "elifdef" | "elifndef" => match open.pop() {
            Some(before) => (before.depth, before.is_left_out || before.depth != depth),
            None => return,
        },
        "endif" => return open.truncate(open.len().saturating_sub(1)),
        _ => return,
    };
    let is_dead = matches!(directive, [_, _, condition] if condition.text == "0")
        || open.last().is_some_and(|outer| outer.is_dead);
    open.push(Conditional { depth: depth_at_start, is_dead, is_left_out });
}
