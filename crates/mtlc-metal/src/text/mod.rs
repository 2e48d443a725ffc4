//! From a file to tokens that know their lines, and from tokens back to text.

mod columns;
pub mod preprocess;
pub mod source;
pub mod writer;
