//! The tokens and the outline of MSL, for all of mtlc that reads it.
//!
//! Internal to mtlc: this crate's API may change in any release.
//!
//! - [`Lexer`] splits any text into tokens, and allocates nothing.
//! - [`Tokens`] sets directives apart from code, and pairs brackets.
//! - [`Outline`] finds the functions, structs and other declarations.
//!
//! Each takes linear time. None expands macros or knows types: that is left to a compiler.

mod lexer;
mod outline;
mod tokens;

pub use lexer::{Kind, Lexer, Rejection, Token};
pub use outline::{Function, Item, Outline, Struct};
pub use tokens::{Tokens, is_directive};
