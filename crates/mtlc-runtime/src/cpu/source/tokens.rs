//! Splits MSL into tokens and pairs its brackets.

use std::ops::Range;

use super::Rejection;

/// A word, a number, a string, `::`, `->` or one other character.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
    pub line: u32,
    pub column: u32,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }

    pub fn is_number(&self) -> bool {
        starts_number(self.text.as_bytes())
    }

    pub fn reject(&self, message: impl Into<String>) -> Rejection {
        Rejection { line: self.line, column: self.column, message: message.into() }
    }
}

/// The tokens of one text. Indices refer to `code`.
pub struct Tokens<'a> {
    pub source: &'a str,
    /// Everything outside preprocessor directives.
    pub code: Vec<Token<'a>>,
    /// Each directive, from its `#`.
    pub directives: Vec<Vec<Token<'a>>>,
    /// For a bracket, the index of its partner. For another token, its own.
    partners: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Result<Self, Rejection> {
        let (code, directives) = split(source);
        let partners = pair_brackets(&code)?;
        Ok(Self { source, code, directives, partners })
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

    pub fn partner(&self, index: usize) -> usize {
        self.partners[index]
    }

    /// The indices in `range`, without what is inside brackets and without closing brackets.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let first = Some(range.start).filter(|_| !range.is_empty());
        std::iter::successors(first, move |&index| {
            Some(self.partner(index).max(index) + 1).filter(|next| *next < range.end)
        })
    }

    /// The first of `wanted` in `range` that is not inside brackets.
    pub fn find(&self, range: Range<usize>, wanted: &[&str]) -> Option<usize> {
        self.outer(range).find(|&index| wanted.contains(&self.text(index)))
    }

    /// The index after the template arguments that start at `index`, or `index` if none do.
    pub fn skip_angles(&self, index: usize) -> usize {
        if self.text(index) != "<" {
            return index;
        }
        let mut depth = 0;
        for at in self.outer(index..self.code.len()) {
            match self.text(at) {
                "<" => depth += 1,
                ">" if depth == 1 => return at + 1,
                ">" => depth -= 1,
                ";" | "{" | "}" | ")" | "]" => break,
                _ => {}
            }
        }
        index
    }

    /// The index of the `<` that the `>` at `index` closes.
    pub fn opening_angle(&self, index: usize) -> Option<usize> {
        (0..index)
            .rev()
            .take_while(|&at| !matches!(self.text(at), ";" | "{" | "}"))
            .find(|&at| self.text(at) == "<" && self.skip_angles(at) == index + 1)
    }

    /// The parts of `range` between commas that are in neither brackets nor template arguments.
    pub fn split_commas(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let (mut start, mut resume) = (range.start, 0);
        for index in self.outer(range.clone()) {
            if index >= resume && self.text(index) == "," {
                parts.push(start..index);
                start = index + 1;
            }
            resume = resume.max(self.skip_angles(index));
        }
        if start < range.end {
            parts.push(start..range.end);
        }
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
        number.filter(|_| self.text(index + 3) == ")").ok_or_else(|| {
            self.code[index].reject("the CPU device needs a decimal number in this attribute")
        })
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

fn starts_number(bytes: &[u8]) -> bool {
    matches!(bytes, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

fn split(source: &str) -> (Vec<Token<'_>>, Vec<Vec<Token<'_>>>) {
    let (mut code, mut directives) = (Vec::new(), Vec::<Vec<Token>>::new());
    let (mut offset, mut line, mut line_start) = (0, 1, 0);
    let (mut in_directive, mut first_on_line) = (false, true);
    while offset < source.len() {
        let rest = &source[offset..];
        let (length, is_token) = measure(rest);
        let text = &rest[..length];
        if is_token {
            if first_on_line && text == "#" {
                in_directive = true;
                directives.push(Vec::new());
            }
            first_on_line = false;
            let token = Token { text, offset, line, column: (offset - line_start + 1) as u32 };
            directives.last_mut().filter(|_| in_directive).unwrap_or(&mut code).push(token);
        } else if text == "\n" {
            (in_directive, first_on_line) = (false, true);
        }
        for (newline, _) in text.match_indices('\n') {
            line += 1;
            line_start = offset + newline + 1;
        }
        offset += length;
    }
    (code, directives)
}

/// The length of what `text` starts with, and whether that is a token and not space or a comment.
fn measure(text: &str) -> (usize, bool) {
    let bytes = text.as_bytes();
    let until = |ends: &dyn Fn(usize) -> bool| (1..bytes.len()).find(|&at| ends(at));
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let (length, is_token) = match bytes {
        [b'/', b'/', ..] => (text.find('\n'), false),
        [b'/', b'*', ..] => (text[2..].find("*/").map(|end| end + 4), false),
        [b'\\', b'\n', ..] => (Some(2), false),
        [b'\\', b'\r', b'\n', ..] => (Some(3), false),
        [b':', b':', ..] | [b'-', b'>', ..] => (Some(2), true),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while at < bytes.len() && bytes[at] != *quote && bytes[at] != b'\n' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            (bytes.get(at).map(|last| at + usize::from(last == quote)), true)
        }
        _ if starts_number(bytes) => {
            let ends = |at: usize| match bytes[at] {
                b'+' | b'-' => !b"eEpP".contains(&bytes[at - 1]),
                byte => !is_word(byte) && byte != b'.' && byte != b'\'',
            };
            (until(&ends), true)
        }
        _ if is_word(bytes[0]) => (until(&|at| !is_word(bytes[at])), true),
        _ => (Some(1), !bytes[0].is_ascii_whitespace()),
    };
    (length.unwrap_or(text.len()), is_token)
}

fn pair_brackets(code: &[Token]) -> Result<Vec<usize>, Rejection> {
    let mut partners: Vec<usize> = (0..code.len()).collect();
    let mut open = Vec::new();
    for (index, token) in code.iter().enumerate() {
        let opener = match token.text {
            "(" | "[" | "{" => {
                open.push(index);
                continue;
            }
            ")" => "(",
            "]" => "[",
            "}" => "{",
            _ => continue,
        };
        match open.pop() {
            Some(start) if code[start].text == opener => partners.swap(start, index),
            _ => return Err(token.reject(format!("this `{}` closes no `{opener}`", token.text))),
        }
    }
    match open.pop() {
        Some(start) => Err(code[start].reject("this bracket is never closed")),
        None => Ok(partners),
    }
}
