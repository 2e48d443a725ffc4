//! Lowering a kernel, and emitting its SPIR-V.
//!
//! Internal to mtlc. Passes do no I/O. [`pipeline`] lists them in order.

pub mod builtins;
pub mod double;
pub mod emit;
pub mod faults;
pub mod fences;
mod flow;
pub mod frames;
pub mod integers;
pub mod lower;
mod optimize;
pub mod pipeline;
pub mod ranges;
mod scalar;
