//! The typed kernel that every front end gives and the back end takes, and the checks that its
//! SPIR-V must pass on the way.
//!
//! Internal to mtlc.

mod kernel;
mod needs;
pub mod partition;
pub mod sharing;
pub mod support;
pub mod validate;

pub use kernel::{Code, ENTRY_POINT, HandWritten, Interface, Kernel, Lowered, Piece};
pub use needs::{Feature, Need};
pub use validate::{Validated, validate};

/// In SPIR-V from mtlc's emitter, the name of each result that Metal's fast function may compute.
/// Vulkan has only those, and so no way to say it.
pub const FAST_RESULT: &str = "mtlc.fast";
