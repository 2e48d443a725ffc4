//! What each kind of device provides.
//!
//! Callers check everything first: a backend sees no empty buffer or grid, no range out of bounds,
//! and no dispatch that disagrees with its pipeline or exceeds the limits.

use std::{
    any::Any,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{Error, Program};

/// What a device can run.
#[derive(Clone, Copy)]
pub struct Limits {
    pub simd_width: u32,
    /// In one threadgroup.
    pub threads: u32,
    /// In bytes.
    pub threadgroup_memory: u32,
}

/// Pipelines, each with its index in the executable.
pub type Compiled = Vec<(usize, Box<dyn Pipeline>)>;

pub trait Backend: Send + Sync {
    fn name(&self) -> &str;

    fn limits(&self) -> Limits;

    /// Memory with undefined contents, aligned for any type.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error>;

    /// Memory with undefined contents that may be the `bytes` bytes at `offset` of `arena`, and
    /// then keeps that alive. `arena` comes from [`Self::allocate`], and `offset` is a multiple of
    /// 256. What earlier places held in those bytes is no longer needed.
    fn place(
        &self,
        arena: &Arc<dyn Memory>,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Memory>, Error>;

    /// Builds the pipelines at these indices, and any others that come at no further cost.
    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error>;

    /// How long the device takes for all that `work` asks of it.
    fn time(&self, work: &mut dyn FnMut() -> Result<(), Error>) -> Result<Duration, Error>;
}

/// Device memory. Each operation sees what earlier operations and dispatches wrote.
///
/// Concurrent calls share only weights, which nothing writes.
pub trait Memory: Any + Send + Sync {
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Copies the first `bytes` bytes of `source`, which is on the same device.
    fn copy_from(&self, source: &dyn Memory, bytes: usize) -> Result<(), Error>;
}

/// A kernel that is ready to run. A dispatch may be put off until memory is read, which then
/// reports its failure.
pub trait Pipeline: Send + Sync {
    fn dispatch(
        &self,
        bindings: &[&dyn Memory],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error>;
}
