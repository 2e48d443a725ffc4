//! Internal to mtlc: what its fuzz targets need to load programs without running any kernel.

use mtlc_format::executable::Pipeline as PipelineInfo;

pub use crate::backend::{Backend, Compiled, Limits, Memory, Pipeline, Queue, own, own_mut};
use crate::{Device, cpu::source};

/// A device with the pools and checks of every other.
pub fn device(backend: impl Backend + 'static) -> Device {
    Device::new(Box::new(backend))
}

/// All that the CPU device does to a library before it starts clang.
pub fn translate(code: &str, pipelines: &[&PipelineInfo], is_checked: bool) -> Result<(), String> {
    source::translate(code, 300, pipelines, is_checked).map(drop).map_err(|found| found.message)
}
