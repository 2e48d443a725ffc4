//! The Metal device. It has run against a test double, and never on Apple's systems.
//!
//! [`device`] opens the [`gpu`], [`compiler`] builds pipelines, and a [`queue`] encodes commands,
//! with the help of [`rules`], [`transfer`] and [`mps`]. They reach Metal only through [`api`], which
//! `apple` implements by one call for each method, and `double` by playing Metal on the CPU device.

pub mod api;
#[cfg(target_vendor = "apple")]
mod apple;
mod compiler;
mod device;
#[cfg(feature = "metal-double")]
pub mod double;
mod gpu;
mod mps;
mod queue;
mod rules;
mod transfer;

use std::path::PathBuf;

pub use self::device::open_with;
use crate::{Error, backend::Backend};

/// Opens the system's default GPU.
#[cfg(target_vendor = "apple")]
pub fn open(options: &MetalOptions) -> Result<Box<dyn Backend>, Error> {
    open_with(apple::Apple::find, options)
}

#[cfg(not(target_vendor = "apple"))]
pub fn open(_: &MetalOptions) -> Result<Box<dyn Backend>, Error> {
    Err(Error::NoMetal("only Apple's systems have one".into()))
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
