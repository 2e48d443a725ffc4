//! torch-mlir's `tm_tensor` dialect is not part of MLIR, so the parser can read its ops only in the
//! generic form. This writes them so. An op that is not as torch-mlir prints it stays as it is.

use std::{iter::Peekable, ops::Range};

use super::tokens::{Token, tokens};

const PREFIX: &str = "tm_tensor.";

/// A part of the source, and the text in its place, which is on one line.
type Edit = (Range<usize>, String);

/// Whether `source` may have such ops.
pub fn is_mentioned(source: &[u8]) -> bool {
    memchr::memmem::find(source, PREFIX.as_bytes()).is_some()
}

/// `source` with those ops in the generic form, if it has any in another.
pub fn make_generic(source: &[u8]) -> Option<Vec<u8>> {
    let (mut edits, mut rest) = (Vec::new(), is_mentioned(source).then(|| tokens(source))?);
    while let Some(token) = rest.next() {
        if token.text.starts_with(PREFIX.as_bytes()) {
            let mut reader = Reader { rest: rest.clone().peekable(), end: token.end() };
            edits.extend(reader.op(token).into_iter().flatten());
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut copied) = (Vec::new(), 0);
    for (range, new) in &edits {
        text.extend(source.get(copied..range.start)?);
        text.extend(new.bytes());
        text.extend(source[range.clone()].iter().filter(|&&byte| byte == b'\n'));
        copied = range.end;
    }
    (!edits.is_empty()).then(|| [&text, &source[copied..]].concat())
}

struct Reader<I: Iterator> {
    rest: Peekable<I>,
    /// Where the last token that was taken ends.
    end: usize,
}

/// Values and their types.
#[derive(Default)]
struct Operands {
    names: Vec<String>,
    types: Vec<String>,
}

impl<'a, I: Iterator<Item = Token<'a>>> Reader<I> {
    /// Reads what follows the op's `name`.
    fn op(&mut self, name: Token<'_>) -> Option<Vec<Edit>> {
        let quoted = format!("\"{}\"", str::from_utf8(name.text).ok()?);
        if name.text.ends_with(b".yield") {
            let Operands { names, types } = self.operands()?;
            let text = format!("{quoted}({}) : ({}) -> ()", names.join(", "), types.join(", "));
            return Some(vec![(name.start..self.end, text)]);
        }
        let (mut properties, mut attributes) = (Vec::new(), Vec::new());
        let mut inputs = Operands::default();
        let outputs = loop {
            // Some versions print an op's own attributes as `<name = value>` or `<{name = value}>`.
            if self.is_at(b"{") || self.is_at(b"<") {
                let text = self.bracketed()?;
                let entries = text[1..text.len() - 1].trim();
                let inner = entries.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                attributes.push(inner.unwrap_or(entries).to_owned());
                continue;
            }
            let word = str::from_utf8(self.next().filter(|token| token.is_word())?.text).ok()?;
            self.take(b"(")?;
            match word {
                "dimension" | "inclusive" | "unique_indices" => {
                    let sign = self.take(b"-").map_or("", |()| "-");
                    let value = str::from_utf8(self.next()?.text).ok()?;
                    properties.push(format!("{word} = {sign}{value}"));
                }
                "ins" if inputs.names.is_empty() => inputs = self.operands()?,
                "outs" => break self.operands()?,
                _ => return None,
            }
            self.take(b")")?;
        };
        self.take(b")")?;
        let counts = format!("{}, {}", inputs.names.len(), outputs.names.len());
        let names = [inputs.names, outputs.names].concat().join(", ");
        let types = [inputs.types, outputs.types].concat().join(", ");
        // The types come last in the generic form. This has a mistake in one reported at its line.
        properties
            .push(format!("operandSegmentSizes = array<i32: {counts}>, types = ({types}) -> ()"));
        let mut head = format!("{quoted}({names}) <{{{}}}>", properties.join(", "));
        let (head_end, has_region) = (self.end, self.is_at(b"{"));
        if has_region {
            self.bracketed()?;
            head += " (";
        }
        let tail_start = self.end;
        let results = if self.take(b"->").is_some() { self.list(Self::ty)? } else { Vec::new() };
        let close = if has_region { ")" } else { "" };
        attributes.retain(|entries| !entries.trim().is_empty());
        let (attributes, results) = (attributes.join(", "), results.join(", "));
        let tail = format!("{close} {{{attributes}}} : ({types}) -> ({results})");
        Some(vec![(name.start..head_end, head), (tail_start..self.end, tail)])
    }

    /// Reads `%a, %b#1 : type, type`, or nothing.
    fn operands(&mut self) -> Option<Operands> {
        if !self.rest.peek()?.text.starts_with(b"%") {
            return Some(Operands::default());
        }
        let names = self.list(|reader| {
            let mut name = String::new();
            reader.append_to(&mut name)?;
            if reader.rest.peek()?.text.starts_with(b"#") {
                reader.append_to(&mut name)?;
            }
            Some(name)
        })?;
        self.take(b":")?;
        Some(Operands { names, types: self.list(Self::ty)? })
    }

    fn ty(&mut self) -> Option<String> {
        let mut text = String::new();
        self.append_to(&mut text).filter(|name| name.is_word() || name.text[0] == b'!')?;
        Some(if self.is_at(b"<") { text + &self.bracketed()? } else { text })
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> Option<String>) -> Option<Vec<String>> {
        let mut items = vec![item(self)?];
        while self.take(b",").is_some() {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// The text from the `{` or `<` that comes next to where that is closed.
    fn bracketed(&mut self) -> Option<String> {
        let [open, close] = if self.is_at(b"{") { [b"{", b"}"] } else { [b"<", b">"] };
        let (mut text, mut depth) = (String::new(), 0);
        loop {
            let token = self.append_to(&mut text)?;
            depth += i32::from(token.text == open) - i32::from(token.text == close);
            if depth == 0 {
                return Some(text);
            }
        }
    }

    /// Takes a token, and adds it to `text` after a space if it has one before it.
    fn append_to(&mut self, text: &mut String) -> Option<Token<'a>> {
        let (end, token) = (self.end, self.next()?);
        text.extend((token.start > end && !text.is_empty()).then_some(' '));
        text.push_str(&String::from_utf8_lossy(token.text));
        Some(token)
    }

    fn is_at(&mut self, text: &[u8]) -> bool {
        self.rest.peek().is_some_and(|token| token.text == text)
    }

    fn take(&mut self, text: &[u8]) -> Option<()> {
        self.is_at(text).then(|| _ = self.next())
    }

    fn next(&mut self) -> Option<Token<'a>> {
        self.rest.next().inspect(|token| self.end = token.end())
    }
}
