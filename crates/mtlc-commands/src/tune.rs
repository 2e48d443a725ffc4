//! The parts of `mtlc tune` that need no compiler.

pub mod climb;
pub mod contest;
pub mod inputs;
