//! The disk cache of the compiler and of the devices.

pub mod entry;
mod folder;
pub mod libraries;

pub use folder::Folder;
