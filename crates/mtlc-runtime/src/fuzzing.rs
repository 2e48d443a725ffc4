//! Internal to mtlc: what its fuzz targets need to load programs without running any kernel.

use crate::Device;
pub use crate::backend::{Backend, Compiled, Limits, Memory, Pipeline, Queue, own, own_mut};

/// A device with the pools and checks of every other.
pub fn device(backend: impl Backend + 'static) -> Device {
    Device::new(Box::new(backend))
}
