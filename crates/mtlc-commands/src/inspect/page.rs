//! Indented lines of text.

use std::fmt::Display;

use mtlc_format::{element::ElementType, source_type::SourceType};

/// The width of a field's label.
const LABEL: usize = 20;

#[derive(Default)]
pub struct Page {
    text: String,
    depth: usize,
}

impl Page {
    /// Adds one line. Names come from the file, so control characters are escaped.
    pub fn line(&mut self, line: impl Display) {
        self.text += &"  ".repeat(self.depth);
        for character in line.to_string().chars() {
            if character.is_control() {
                self.text.extend(character.escape_default());
            } else {
                self.text.push(character);
            }
        }
        self.text.push('\n');
    }

    /// Adds a label and a value, in columns.
    pub fn field(&mut self, label: impl Display, value: impl Display) {
        self.line(format_args!("{:<LABEL$} {value}", label.to_string()));
    }

    /// Adds a heading, and what `body` adds under it. Outer blocks are set apart by an empty line.
    pub fn block(&mut self, heading: impl Display, body: impl FnOnce(&mut Self)) {
        if self.depth == 0 && !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(heading);
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

/// The items with commas between them.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A shape and element type as MLIR writes them: `4x?xf32`.
pub fn shaped(sizes: impl IntoIterator<Item = impl Display>, element: impl Display) -> String {
    sizes.into_iter().map(|size| format!("{size}x")).chain([element.to_string()]).collect()
}

/// An element type as the source has it.
pub fn spell_element(element: ElementType, source_type: Option<SourceType>) -> String {
    source_type.map_or(element.to_string(), String::from)
}
