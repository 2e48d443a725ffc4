//! Changes to a text that leave every other token at its line and column.

use std::{fmt::Write, ops::Range};

use mtlc_msl_syntax::{Token, Tokens};

/// Past this column, padding each change would make a long line quadratically longer.
const LAST_KEPT_COLUMN: u32 = 1000;

pub struct Edits<'a> {
    tokens: &'a Tokens<'a>,
    edits: Vec<Edit>,
}

struct Edit {
    bytes: Range<usize>,
    text: String,
    /// The line and column of what follows, if `#line` may restore them.
    resumes_at: Option<(u32, u32)>,
}

impl<'a> Edits<'a> {
    pub fn new(tokens: &'a Tokens<'a>) -> Self {
        Self { tokens, edits: Vec::new() }
    }

    pub fn replace(&mut self, index: usize, text: impl Into<String>) {
        let token = self.tokens.code[index];
        self.push(token, 0..token.text.len(), text.into());
    }

    pub fn insert_before(&mut self, index: usize, text: impl Into<String>) {
        self.push(self.tokens.code[index], 0..0, text.into());
    }

    pub fn insert_after(&mut self, index: usize, text: impl Into<String>) {
        let token = self.tokens.code[index];
        self.push(token, token.text.len()..token.text.len(), text.into());
    }

    /// Replaces a token of a directive, which must stay on its line.
    pub fn replace_in_directive(&mut self, token: Token, text: String) {
        let bytes = token.offset..token.end();
        self.edits.push(Edit { bytes, text, resumes_at: None });
    }

    fn push(&mut self, token: Token, part: Range<usize>, mut text: String) {
        let fits = text.len() <= part.len() && !part.is_empty();
        if fits {
            text = format!("{text:<0$}", part.len());
        }
        self.edits.push(Edit {
            bytes: token.offset + part.start..token.offset + part.end,
            text,
            resumes_at: (!fits).then_some((token.line, token.column + part.end as u32)),
        });
    }

    /// The changed text. Insertions at one place appear in the order in which they were made.
    pub fn apply(mut self) -> String {
        self.edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
        let source = self.tokens.source;
        let (mut text, mut copied) = (String::new(), 0);
        for edit in self.edits {
            // Only text that is not valid MSL makes two rules claim one token.
            let Some(kept) = source.get(copied..edit.bytes.start) else { continue };
            text.push_str(kept);
            text.push_str(&edit.text);
            if let Some((line, column)) = edit.resumes_at {
                let padding = if column > LAST_KEPT_COLUMN { 0 } else { column as usize - 1 };
                write!(text, "\n#line {line}\n{:padding$}", "").expect("a string takes any text");
            }
            copied = edit.bytes.end;
        }
        text + &source[copied..]
    }
}

/// The tokens in `range`, apart where the source has them apart, and each as `rename` gives it.
pub fn on_one_line<'a>(
    tokens: &Tokens<'a>,
    range: Range<usize>,
    rename: impl Fn(usize) -> Option<&'a str>,
) -> String {
    let spaced = range.clone().flat_map(|index| {
        let is_apart =
            index > range.start && tokens.code[index - 1].end() < tokens.code[index].offset;
        [if is_apart { " " } else { "" }, rename(index).unwrap_or(tokens.text(index))]
    });
    spaced.collect()
}
