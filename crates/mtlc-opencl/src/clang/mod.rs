//! Running clang, which parses OpenCL C and prints LLVM's IR.

pub mod flags;
mod prelude;
mod reading;

pub use self::reading::{Reader, Reading};
