//! Changes to MLIR's text before the parser sees it. Every line keeps its number.

mod loop_annotations;
mod quotients;
mod tm_tensor;
mod tokens;
mod transform;

pub use tokens::string_length;

/// The text to parse in place of `source`, if that is text and must change.
pub fn prepare(source: &[u8]) -> Option<Vec<u8>> {
    if is_bytecode(source) {
        return None;
    }
    let changes = [
        transform::blank_scripts,
        tm_tensor::make_generic,
        loop_annotations::as_dictionaries,
        quotients::hide_misread,
    ];
    changes
        .into_iter()
        .fold(None, |text, change| change(text.as_deref().unwrap_or(source)).or(text))
}

/// Whether `source` is text that may have ops of `tm_tensor`, which MLIR does not know.
pub fn may_have_tm_tensor(source: &[u8]) -> bool {
    !is_bytecode(source) && tm_tensor::is_mentioned(source)
}

fn is_bytecode(source: &[u8]) -> bool {
    source.starts_with(b"ML\xefR")
}
