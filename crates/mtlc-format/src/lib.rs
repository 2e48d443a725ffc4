//! The files that mtlc writes: executables and their manifests.
//!
//! Internal to mtlc: this crate's API may change in any release. The file formats may not.

pub mod element;
pub mod executable;
pub mod manifest;
pub mod plan;
pub mod target;
