//! MLIR's tokens, told apart only as far as this module needs.

/// A name with its sigil, a number, a string, `->`, or one other character.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub start: usize,
    pub text: &'a [u8],
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is a name without a sigil.
    pub fn is_word(self) -> bool {
        self.text[0].is_ascii_alphabetic() || self.text[0] == b'_'
    }
}

/// The tokens of `source`, without its comments.
pub fn tokens(source: &[u8]) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut end = 0;
    std::iter::from_fn(move || {
        let mut rest = source[end..].trim_ascii_start();
        while rest.starts_with(b"//") {
            rest = rest[memchr::memchr2(b'\n', b'\r', rest)?..].trim_ascii_start();
        }
        let start = source.len() - rest.len();
        end = start + length(rest)?;
        Some(Token { start, text: &source[start..end] })
    })
}

fn length(text: &[u8]) -> Option<usize> {
    let name = |others: &[u8]| {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || others.contains(byte);
        1 + text[1..].iter().take_while(is_part).count()
    };
    Some(match text {
        [] => return None,
        [b'"', ..] => string_length(text),
        [b'@', b'"', ..] => 1 + string_length(&text[1..]),
        [b'-', b'>', ..] => 2,
        [b'0', b'x', rest @ ..] => 2 + rest.iter().take_while(|x| x.is_ascii_hexdigit()).count(),
        [b'0'..=b'9', ..] | [b'%' | b'#', b'0'..=b'9', ..] => {
            1 + text[1..].iter().take_while(|byte| byte.is_ascii_digit()).count()
        }
        [b'%' | b'#' | b'!' | b'^', ..] => name(b"_$.-"),
        [b'@' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..] => name(b"_$."),
        _ => 1,
    })
}

/// The length of the string with which `text` starts, with both its quotes.
pub fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(found) = text.get(length..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        length += found + 1;
        if text[length - 1] == b'"' {
            return length;
        }
        length += 1;
    }
    text.len()
}
