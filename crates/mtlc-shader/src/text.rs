//! A shader's text, and places in it.

use mtlc_support::Position;

/// A source file.
pub struct File {
    pub(super) name: String,
    /// It has the offsets of the file's bytes.
    pub(super) text: String,
    line_starts: Vec<usize>,
}

impl File {
    /// A file that positions call `name`. Bytes that are not UTF-8, such as Latin-1, become a control
    /// character, which only a comment may hold.
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|_| '\x7f'));
        }
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = [0].into_iter().chain(breaks).collect();
        Self { name: name.to_owned(), text, line_starts }
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = offset - self.line_starts[line - 1] + 1;
        Position { file: self.name.clone(), line: line as u32, column: column as u32 }
    }

    /// The line with this number, or nothing.
    pub(super) fn line(&self, number: u32) -> &str {
        let rest = self.offset(number, 1).map_or("", |start| &self.text[start..]);
        rest.lines().next().unwrap_or_default()
    }

    /// The offset of a line and column, which count from 1.
    pub(super) fn offset(&self, line: u32, column: u32) -> Option<usize> {
        let start = self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(start + column.saturating_sub(1) as usize)
    }
}

/// The text that naga or glslang reads, and the way back to what the user wrote.
pub(super) struct Parsed<'a> {
    pub(super) file: &'a File,
    /// Gives nothing for text that mtlc added.
    pub(super) locate: &'a dyn Fn(usize) -> Option<Position>,
}

impl Parsed<'_> {
    pub(super) fn position(&self, span: naga::Span) -> Option<Position> {
        (self.locate)(span.to_range()?.start)
    }
}
