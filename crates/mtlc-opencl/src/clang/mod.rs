//! Running clang, which parses OpenCL C and prints LLVM's IR.

pub mod flags;
mod outcome;
mod prelude;
mod reading;

pub use self::{
    outcome::{LITERALS_HELP, blame, run},
    reading::Reading,
};
