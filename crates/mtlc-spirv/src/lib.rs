//! The one editor of SPIR-V: loading a module, looking things up in it, and changing it.
//!
//! Internal to mtlc. It links no C++, so that the runtime can use it.

pub mod constants;
mod error;
pub mod graph;
pub mod load;
pub mod program;
pub mod rewriter;
pub mod usage;

pub use error::Error;
