//! Changes to MLIR's text before the parser sees it. Every line keeps its number.

mod quotients;
mod tokens;
mod transform;

pub use tokens::string_length;

/// The text to parse in place of `source`, if that is text and must change.
pub fn prepare(source: &[u8]) -> Option<Vec<u8>> {
    if source.starts_with(b"ML\xefR") {
        return None;
    }
    let stripped = transform::blank_scripts(source);
    quotients::hide_misread(stripped.as_deref().unwrap_or(source)).or(stripped)
}
