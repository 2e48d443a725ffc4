//! Passes on the whole input module.

mod structurize;

pub use structurize::structurize;
