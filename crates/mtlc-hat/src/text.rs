//! Any bytes as harmless text. A `.hat` file goes through both a TOML parser and C's preprocessor,
//! which reads strings, comments, trigraphs and line splices even where it skips, so these escape
//! more than either language asks.

use std::fmt::{Display, Write};

/// The bytes on one line of an embedded file.
const LINE: usize = 96;

/// A TOML string that is also one string literal to C, in ASCII.
pub fn toml_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let is_trigraph = character == '?' && quoted.ends_with('?');
        let _ = match character {
            ' '..='~' if !is_trigraph && !"\"\\/".contains(character) => {
                quoted.write_char(character)
            }
            ..='\u{ffff}' => write!(quoted, "\\u{:04X}", u32::from(character)),
            _ => write!(quoted, "\\U{:08X}", u32::from(character)),
        };
    }
    quoted + "\""
}

/// A string literal of C, which may also stand in a comment and in a literal string of TOML.
pub fn c_string(text: &str) -> String {
    let mut quoted = String::new();
    push_c_string(&mut quoted, text.as_bytes());
    quoted
}

fn push_c_string(text: &mut String, bytes: &[u8]) {
    text.push('"');
    for &byte in bytes {
        match byte {
            b'\n' => text.push_str("\\n"),
            b' '..=b'~' if !b"\"\\?'*".contains(&byte) => text.push(byte.into()),
            _ => {
                text.push('\\');
                text.extend([6, 3, 0].map(|shift| char::from(b'0' + (byte >> shift & 7))));
            }
        }
    }
    text.push('"');
}

/// Adds the definition of an array that holds `bytes` and then a zero. It is written as a string,
/// which compilers read many times faster than a list of numbers.
pub fn push_array(text: &mut String, name: &str, bytes: &[u8]) {
    *text += "#pragma GCC diagnostic push\n";
    *text += "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n";
    let _ = write!(text, "static const unsigned char {name}[] __attribute__((aligned(16))) = \"\"");
    for line in bytes.chunks(LINE) {
        text.push('\n');
        push_c_string(text, line);
    }
    *text += ";\n#pragma GCC diagnostic pop\n";
}

/// The items, with `separator` between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toml_reads_back_every_character() {
        let text: String = ('\0'..='\u{17f}').chain(['\u{2028}', '\u{1f600}']).collect();
        let line = format!("key = {}", toml_string(&text));
        assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        assert_eq!(line.parse::<toml::Table>().unwrap()["key"].as_str(), Some(&*text));
    }

    #[test]
    fn a_c_string_ends_no_comment_and_holds_no_trigraph() {
        assert_eq!(c_string("*/??/'\"\\\u{1}1\n"), r#""\052/\077\077/\047\042\134\0011\n""#);
    }
}
