//! The tokens and the outline of MSL, for all of mtlc that reads it.
//!
//! Internal to mtlc: this crate's API may change in any release.
//!
//! - [`Lexer`] splits any text into tokens, and allocates nothing.
//! - [`Tokens`] sets directives apart from code, and pairs brackets.
//! - [`Outline`] finds the functions, structs and other declarations.
//! - [`Origins`] follows `#line`.
//!
//! Each takes linear time. None expands macros or knows types: that is left to a compiler.

mod lexer;
mod origins;
mod outline;
mod tokens;

pub use lexer::{Kind, Lexer, Rejection, Token};
pub use origins::{Origin, Origins, escape, unescape};
pub use outline::{Function, Item, Member, Outline, Struct};
pub use tokens::{Tokens, is_directive};

/// The first line of a library whose kernels were written in MSL.
pub const HAND_WRITTEN: &str = "// mtlc: hand-written MSL";

/// Whether `code` starts with [`HAND_WRITTEN`].
pub fn is_hand_written(code: &str) -> bool {
    code.starts_with(HAND_WRITTEN)
}
