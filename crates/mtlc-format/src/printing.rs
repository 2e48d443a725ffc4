//! How a kernel prints: it appends records to one more buffer, and the host formats them.
//!
//! The buffer holds 32-bit words. After a header of [`HEADER_WORDS`] comes a record for each call:
//! its number in [`Prints::calls`] plus one, its format as a string, and its arguments.

use serde::{Deserialize, Serialize};

use crate::element::ElementType;

/// The word that counts the words which records have taken.
pub const USED: usize = 0;
/// The word in which the host says how many words follow the header.
pub const CAPACITY: usize = 1;
/// The word that counts the records which did not fit.
pub const DROPPED: usize = 2;
pub const HEADER_WORDS: usize = 4;
/// The most words of the whole buffer.
pub const MAX_WORDS: usize = 1 << 28;
/// In place of a string: the null pointer.
pub const NO_STRING: u32 = u32::MAX;

/// What the records of one kernel refer to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prints {
    /// A record gives a string as an offset into these, laid end to end with a zero after each.
    pub strings: Vec<Literal>,
    /// The arguments of each call, without its format.
    pub calls: Vec<Vec<Printed>>,
}

/// A string of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Literal {
    Text(String),
    /// One that is not UTF-8.
    Bytes(Vec<u8>),
}

/// One argument in a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Printed {
    /// One word.
    String,
    /// Each lane takes the words that it would take as a constant.
    Number { element: ElementType, lanes: u8 },
}

impl Literal {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

impl Printed {
    pub fn words(self) -> usize {
        match self {
            Self::String => 1,
            Self::Number { element, lanes } => element.words() as usize * usize::from(lanes),
        }
    }
}

impl Prints {
    /// The offset of a string, which is added if it is new.
    pub fn intern(&mut self, bytes: &[u8]) -> u32 {
        let bytes = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        let known = self.strings.iter().position(|string| string.bytes() == bytes);
        let earlier = &self.strings[..known.unwrap_or(self.strings.len())];
        let offset = earlier.iter().map(|string| string.bytes().len() as u32 + 1).sum();
        if known.is_none() {
            let text = String::from_utf8(bytes.into());
            self.strings.push(text.map_or_else(|_| Literal::Bytes(bytes.into()), Literal::Text));
        }
        offset
    }

    /// The text of an attribute.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it has only strings as keys")
    }

    /// The inverse of [`Self::to_json`].
    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }
}

/// A part of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a [u8]),
    Conversion(Conversion<'a>),
    /// A `%` that starts no conversion, with as much as could be read.
    Malformed(&'a [u8]),
}

/// `%[flags][width][.precision][vN][length]letter`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion<'a> {
    pub text: &'a [u8],
    pub flags: &'a [u8],
    pub width: Option<Count>,
    pub precision: Option<Count>,
    /// Of an integer, as its length says.
    pub bits: u32,
    pub letter: u8,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Fixed(usize),
    /// `*`: the next argument.
    Argument,
}

impl Conversion<'_> {
    /// For each argument that it takes, the letter of a conversion for that.
    pub fn arguments(self) -> impl Iterator<Item = u8> {
        let counts = [self.width, self.precision].into_iter();
        counts.filter(|&count| count == Some(Count::Argument)).map(|_| b'd').chain([self.letter])
    }

    /// Whether a conversion with this letter prints a float.
    pub fn is_for_floats(letter: u8) -> bool {
        b"aefg".contains(&letter.to_ascii_lowercase())
    }
}

/// The pieces of a format, which ends at its first zero.
pub fn pieces(format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = format.split(|&byte| byte == 0).next().unwrap_or_default();
    std::iter::from_fn(move || {
        let whole = rest;
        Some(match whole {
            [] => return None,
            [b'%', b'%', after @ ..] => {
                rest = after;
                Piece::Text(b"%")
            }
            [b'%', ..] => conversion(&mut rest).map_or_else(
                || Piece::Malformed(&whole[..whole.len() - rest.len()]),
                Piece::Conversion,
            ),
            _ => Piece::Text(take(&mut rest, |byte| byte != b'%')),
        })
    })
}

fn conversion<'a>(rest: &mut &'a [u8]) -> Option<Conversion<'a>> {
    let whole = *rest;
    rest.split_off_first();
    let flags = take(rest, |byte| b"-+ #0".contains(&byte));
    let width = count(rest);
    let precision = skip(rest, b'.').then(|| count(rest).unwrap_or(Count::Fixed(0)));
    // The argument says how many lanes it has.
    if skip(rest, b'v') {
        count(rest);
    }
    let bits = match take(rest, |byte| b"hljztL".contains(&byte)) {
        b"hh" => 8,
        b"h" => 16,
        b"" | b"hl" => 32,
        b"l" | b"ll" | b"j" | b"z" | b"t" | b"L" => 64,
        _ => return None,
    };
    let letter = *rest.split_off_first().filter(|letter| b"diouxXaAeEfFgGcsp".contains(letter))?;
    let text = &whole[..whole.len() - rest.len()];
    Some(Conversion { text, flags, width, precision, bits, letter })
}

fn count(rest: &mut &[u8]) -> Option<Count> {
    if skip(rest, b'*') {
        return Some(Count::Argument);
    }
    let digits = take(rest, |byte| byte.is_ascii_digit()).iter();
    let digits = digits.map(|digit| usize::from(digit - b'0'));
    digits.reduce(|high, low| high.saturating_mul(10).saturating_add(low)).map(Count::Fixed)
}

fn skip(rest: &mut &[u8], byte: u8) -> bool {
    rest.strip_prefix(&[byte]).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a [u8], is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| is_wanted(byte)).count());
    taken
}
