//! Running clang, which parses OpenCL C and prints LLVM's IR.

mod files;
pub mod flags;
pub mod messages;
mod prelude;
mod reading;

pub use self::{
    files::Files,
    reading::{Reader, Reading},
};
