//! What every part of mtlc needs: diagnostics, whole files, child processes and the disk cache.
//!
//! Internal to mtlc.

pub mod cache;
pub mod clang;
pub mod cleanup;
mod diagnostic;
pub mod dominators;
pub mod files;
pub mod input;
pub mod outside;
pub mod parallel;
pub mod process;

pub use diagnostic::{Diagnostic, DiagnosticKind, Position, Result};
