//! The Metal device. It is type-checked and linted for macOS, and has never been run.
//!
//! [`device`] opens the GPU, [`compiler`] builds pipelines, and a [`queue`] encodes commands. What
//! they decide without calling Metal is in [`rules`] and [`transfer`], whose tests run on any host.

#[cfg(target_vendor = "apple")]
mod compiler;
#[cfg(target_vendor = "apple")]
mod device;
#[cfg(target_vendor = "apple")]
mod queue;
#[cfg(any(target_vendor = "apple", test))]
mod rules;
#[cfg(any(target_vendor = "apple", test))]
mod transfer;

use std::{fmt, path::PathBuf};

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

/// The kind of an [`Error::Metal`](crate::Error::Metal).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetalFailure {
    /// A library or a pipeline could not be built.
    Compile,
    /// The system stopped a kernel that ran for too long.
    Watchdog,
    /// A kernel accessed memory that is not its own, or overflowed its stack.
    Fault,
    /// The GPU lacks the memory for the commands.
    OutOfMemory,
    /// The process may not use the GPU, as in the background on iOS or after many faults.
    Denied,
    /// The GPU was unplugged, or the device was given up after a timeout.
    Lost,
    /// Any other failure.
    Internal,
}

impl fmt::Display for MetalFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compile => "compilation failed",
            Self::Watchdog => "the system stopped a kernel that ran for too long",
            Self::Fault => "a kernel faulted",
            Self::OutOfMemory => "the GPU is out of memory",
            Self::Denied => "this process may not use the GPU",
            Self::Lost => "the device is lost",
            Self::Internal => "Metal failed",
        })
    }
}
