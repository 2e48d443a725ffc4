//! The Metal device. It is type-checked and linted for macOS, and has never been run.
//!
//! [`device`] opens the [`gpu`], [`compiler`] builds pipelines, and a [`queue`] encodes commands. What
//! they decide without calling Metal is in [`rules`] and [`transfer`], whose tests run on any host.

#[cfg(target_vendor = "apple")]
mod compiler;
#[cfg(target_vendor = "apple")]
mod device;
#[cfg(target_vendor = "apple")]
mod gpu;
#[cfg(target_vendor = "apple")]
mod queue;
#[cfg(any(target_vendor = "apple", test))]
mod rules;
#[cfg(any(target_vendor = "apple", test))]
mod transfer;

use std::path::PathBuf;

#[cfg(target_vendor = "apple")]
pub use self::device::open;

#[cfg(not(target_vendor = "apple"))]
pub fn open(_: &MetalOptions) -> Result<Box<dyn crate::backend::Backend>, crate::Error> {
    Err(crate::Error::NoMetal("only Apple's systems have one".into()))
}

/// The settings of a Metal device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MetalOptions {
    /// Where binary archives are kept: by default, `mtlc/metal` in the user's cache folder.
    pub cache_folder: Option<PathBuf>,
}

impl Default for MetalOptions {
    fn default() -> Self {
        Self { cache_folder: dirs::cache_dir().map(|folder| folder.join("mtlc").join("metal")) }
    }
}
