//! Splits text into tokens, as C++ does before it preprocesses.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    /// With its suffix.
    Number,
    /// A string or a character. One that lacks its closing quote ends with its line.
    Quoted,
    /// `::`, `->` or one other character, so that `>>` can close two templates.
    Symbol,
    Comment,
}

/// Lines and columns count from 1, and columns count bytes.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, with any `\` that continues it on the next line.
    pub text: &'a str,
    pub offset: usize,
    pub line: u32,
    pub column: u32,
    /// Whether only comments come before it on its line. Continued lines count as one.
    pub starts_line: bool,
}

/// Why MSL is rejected, and where.
#[derive(Debug)]
pub struct Rejection {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    pub fn is_number(&self) -> bool {
        self.kind == Kind::Number
    }

    /// The offset of the byte after it.
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub fn reject(&self, message: impl Into<String>) -> Rejection {
        Rejection { line: self.line, column: self.column, message: message.into() }
    }
}

/// The tokens and comments of a text.
pub struct Lexer<'a> {
    source: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
    starts_line: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        let offset = source.len() - source.trim_start_matches('\u{feff}').len();
        Self { source, offset, line: 1, line_start: offset, starts_line: true }
    }

    /// Passes `length` bytes that may hold line breaks.
    fn pass_lines(&mut self, length: usize) {
        for _ in 0..length {
            let is_break = line_break(&self.source.as_bytes()[self.offset..]) == Some(1);
            self.offset += 1;
            if is_break {
                (self.line, self.line_start) = (self.line + 1, self.offset);
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = loop {
            let rest = &self.source.as_bytes()[self.offset..];
            if matches!(rest.first()?, b' ' | b'\t' | 0x0b | 0x0c) {
                self.offset += 1;
            } else if let Some(length) = line_break(rest) {
                self.pass_lines(length);
                self.starts_line = true;
            } else if let Some(length) = splice(rest) {
                self.pass_lines(length);
            } else {
                break rest;
            }
        };
        let (kind, length) = measure(rest);
        let Self { offset, line, line_start, starts_line, .. } = *self;
        let (text, column) = (&self.source[offset..offset + length], offset - line_start + 1);
        self.starts_line &= kind == Kind::Comment;
        self.pass_lines(length);
        Some(Token { kind, text, offset, line, column: column as u32, starts_line })
    }
}

fn line_break(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

/// The length of a `\` that continues its line, with the break. clang allows spaces between them.
fn splice(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let spaces = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    Some(1 + spaces + line_break(&rest[spaces..])?)
}

/// The kind and length of the token that `bytes` start with.
fn measure(bytes: &[u8]) -> (Kind, usize) {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let is_in_line = |byte: u8| byte != b'\n' && byte != b'\r';
    match *bytes {
        [b'/', b'/', ..] => (Kind::Comment, span(bytes, |_, byte| is_in_line(byte))),
        [b'/', b'*', ..] => (Kind::Comment, through(bytes, 2, b"*/")),
        [b':', b':', ..] | [b'-', b'>', ..] => (Kind::Symbol, 2),
        [quote @ (b'"' | b'\''), ..] => {
            let (mut is_escaped, mut is_closed) = (false, false);
            let continues = |last, byte| {
                is_escaped = last == b'\\' && !is_escaped;
                let was_closed = std::mem::replace(&mut is_closed, byte == quote && !is_escaped);
                !was_closed && is_in_line(byte)
            };
            (Kind::Quoted, span(bytes, continues))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |last, byte| match byte {
                b'+' | b'-' => b"eEpP".contains(&last),
                _ => is_word(byte) || byte == b'.' || byte == b'\'',
            };
            (Kind::Number, span(bytes, continues))
        }
        [first, ..] if is_word(first) => {
            let length = span(bytes, |_, byte| is_word(byte));
            raw_string(bytes, length).map_or((Kind::Word, length), |all| (Kind::Quoted, all))
        }
        _ => (Kind::Symbol, 1),
    }
}

/// The length of the first byte and all that `continues` accepts, given the byte before. It does
/// not see where a line is continued.
fn span(bytes: &[u8], mut continues: impl FnMut(u8, u8) -> bool) -> usize {
    let (mut length, mut next) = (1, 1);
    while let Some(&byte) = bytes.get(next) {
        match splice(&bytes[next..]) {
            Some(skipped) => next += skipped,
            None if continues(bytes[length - 1], byte) => (length, next) = (next + 1, next + 1),
            None => break,
        }
    }
    length
}

/// The length of a string such as `R"x(text)x"`, if the word of `prefix` bytes starts one.
fn raw_string(bytes: &[u8], prefix: usize) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let rest = bytes[prefix..].strip_prefix(b"\"")?;
    matches!(&bytes[..prefix], b"R" | b"u8R" | b"uR" | b"UR" | b"LR").then_some(())?;
    let open = rest.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(')?;
    Some(through(bytes, prefix + open + 2, &[b")", &rest[..open], b"\""].concat()))
}

/// The length up to the first `end` from `start` on and with it, or else that of all.
fn through(bytes: &[u8], start: usize, end: &[u8]) -> usize {
    let found = bytes[start..].windows(end.len()).position(|window| window == end);
    found.map_or(bytes.len(), |at| start + at + end.len())
}
