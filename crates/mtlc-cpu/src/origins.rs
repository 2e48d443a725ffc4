//! Which file and line each line of hand-written MSL came from.

use mtlc_msl_syntax::{Kind, Lexer};

/// The `#line` directives of a text, in order.
pub struct Origins(Vec<Jump>);

struct Jump {
    /// The line of the directive itself.
    at: u32,
    file: String,
    line: u32,
}

impl Origins {
    pub fn new(code: &str) -> Self {
        let mut jumps = Vec::<Jump>::new();
        for (at, text) in (1..).zip(code.lines()) {
            let Some(rest) = text.strip_prefix("#line ") else { continue };
            let mut words = Lexer::new(rest);
            let Some(line) = words.next().and_then(|word| word.text.parse().ok()) else { continue };
            let named = words.next().filter(|word| word.kind == Kind::Quoted);
            let file = named.map(|name| unquote(name.text));
            let file = file.or_else(|| Some(jumps.last()?.file.clone()));
            jumps.extend(file.map(|file| Jump { at, file, line }));
        }
        Self(jumps)
    }

    pub fn of(&self, line: u32) -> Option<(&str, u32)> {
        let jump = self.0[..self.0.partition_point(|jump| jump.at < line)].last()?;
        Some((&jump.file, jump.line.saturating_add(line - jump.at - 1)))
    }
}

/// The text of a C string, in which other bytes than printable ASCII are three octal digits.
fn unquote(quoted: &str) -> String {
    let (mut rest, mut bytes) = (&quoted.as_bytes()[1..], Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] | [b'"'] => return String::from_utf8_lossy(&bytes).replace(char::is_control, " "),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
