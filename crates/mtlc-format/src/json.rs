//! JSON for people to read: what fits on a line stays on one.

use serde::Serialize;

const WIDTH: usize = 100;
const INDENT: usize = 2;

/// `value` as JSON text that ends in a newline. Fields keep their order.
pub fn to_readable(value: &impl Serialize) -> serde_json::Result<String> {
    let compact = serde_json::to_string(value)?;
    let tokens = tokenize(&compact);
    let mut layout = Layout { text: String::new(), line_start: 0 };
    layout.item(&tokens, 0);
    Ok(layout.text + "\n")
}

/// Splits compact JSON into punctuation and values. A comma or colon brings its space along.
fn tokenize(mut json: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = json.bytes().next() {
        let length = match first {
            b'{' | b'}' | b'[' | b']' | b',' | b':' => 1,
            b'"' => {
                let mut end = 1;
                while json.as_bytes()[end] != b'"' {
                    end += if json.as_bytes()[end] == b'\\' { 2 } else { 1 };
                }
                end + 1
            }
            _ => json.find([',', ']', '}']).unwrap_or(json.len()),
        };
        let (token, rest) = json.split_at(length);
        tokens.push(match token {
            "," => ", ",
            ":" => ": ",
            _ => token,
        });
        json = rest;
    }
    tokens
}

fn opens(token: &str) -> bool {
    matches!(token, "{" | "[")
}

/// Cuts the inside of an object or array at its own commas.
fn items<'a>(inside: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let mut depth = 0;
    inside.split(move |&token| {
        depth += i32::from(opens(token)) - i32::from(matches!(token, "}" | "]"));
        depth == 0 && token == ", "
    })
}

struct Layout {
    text: String,
    line_start: usize,
}

impl Layout {
    /// Writes a value, with its key if it has one.
    fn item(&mut self, tokens: &[&str], indent: usize) {
        let open = tokens.iter().position(|token| opens(token));
        let Some(open) = open.filter(|open| open + 2 < tokens.len() && !self.fits(tokens)) else {
            self.text.extend(tokens.iter().copied());
            return;
        };
        let close = tokens.len() - 1;
        self.text.extend(tokens[..=open].iter().copied());
        let inside = &tokens[open + 1..close];
        let fill = tokens[open] == "[" && !inside.iter().any(|token| opens(token));
        for (index, item) in items(inside).enumerate() {
            if index > 0 {
                self.text.push(',');
            }
            if fill && index > 0 && self.fits(&[" ", item[0]]) {
                self.text.push(' ');
            } else {
                self.new_line(indent + INDENT);
            }
            self.item(item, indent + INDENT);
        }
        self.new_line(indent);
        self.text += tokens[close];
    }

    /// Whether the line has room for `tokens` and a comma.
    fn fits(&self, tokens: &[&str]) -> bool {
        let mut column = self.text.len() - self.line_start;
        tokens.iter().all(|token| {
            column += token.len();
            column < WIDTH
        })
    }

    fn new_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.line_start = self.text.len();
        self.text.extend(std::iter::repeat_n(' ', indent));
    }
}
