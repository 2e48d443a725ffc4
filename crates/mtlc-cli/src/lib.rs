//! The commands that need no MLIR, shared by `mtlc` and `mtlc-run`.
//!
//! Internal to mtlc: this crate's API may change in any release.

pub mod inspect;
pub mod run;
