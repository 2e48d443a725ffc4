//! The tokens of one line, and a cursor over them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword or a number.
    Word(&'a str),
    /// `%name`.
    Local(&'a str),
    /// `@name`.
    Global(&'a str),
    /// `!name`, or `!` alone.
    Meta(&'a str),
    /// What stands between quotes, with its escapes.
    Text(&'a str),
    Mark(char),
}

#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str) -> Self {
        Self { rest: line }
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// Takes `token` if it is next.
    pub fn eat(&mut self, token: Token<'_>) -> bool {
        let is_next = self.peek() == Some(token);
        if is_next {
            self.next();
        }
        is_next
    }

    /// Takes `mark`, which must be next.
    pub fn mark(&mut self, mark: char) -> Option<()> {
        self.eat(Token::Mark(mark)).then_some(())
    }

    pub fn word(&mut self) -> Option<&'a str> {
        let Token::Word(word) = self.next()? else { return None };
        Some(word)
    }

    pub fn number(&mut self) -> Option<u64> {
        self.word()?.parse().ok()
    }

    pub fn local(&mut self) -> Option<&'a str> {
        let Token::Local(name) = self.next()? else { return None };
        Some(name)
    }

    /// Passes over a parenthesis and all that it holds, if one is next.
    pub fn skip_parentheses(&mut self) {
        let mut depth = usize::from(self.eat(Token::Mark('(')));
        while depth > 0 {
            match self.next() {
                Some(Token::Mark('(')) => depth += 1,
                Some(Token::Mark(')')) | None => depth -= 1,
                Some(_) => {}
            }
        }
    }

    /// The items up to `close`, with commas between them.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(Token::Mark(close)) {
            items.push(item(self)?);
            self.eat(Token::Mark(','));
        }
        Some(items)
    }

    fn name(&mut self) -> &'a str {
        let (name, rest) = match self.rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => self.rest.split_at(self.rest.find(|c| !is_name(c)).unwrap_or(self.rest.len())),
        };
        self.rest = rest;
        name
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.rest = self.rest.trim_ascii_start();
        let first = self.rest.chars().next().filter(|&first| first != ';')?;
        if first == '"' {
            return Some(Token::Text(self.name()));
        } else if is_name(first) {
            return Some(Token::Word(self.name()));
        }
        self.rest = &self.rest[first.len_utf8()..];
        Some(match first {
            '%' => Token::Local(self.name()),
            '@' => Token::Global(self.name()),
            '!' if self.rest.starts_with('"') => Token::Text(self.name()),
            '!' => Token::Meta(self.name()),
            mark => Token::Mark(mark),
        })
    }
}

fn is_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "._$-+".contains(letter)
}

/// The bytes of a string or a quoted name.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, after)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = after.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

/// Likewise, as text.
pub fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
