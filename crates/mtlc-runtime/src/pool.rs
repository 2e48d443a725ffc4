//! What a device keeps between calls, whatever its backend.

mod buffers;
mod counters;
mod pipelines;
mod queues;
mod workers;

pub use self::{
    buffers::{Block, BufferPool, GRANULE, bucket},
    counters::Counters,
    pipelines::PipelineCache,
    queues::{Lease, QueuePool},
    workers::Workers,
};

/// What a device has done since it was opened, and what its pools hold now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Requests for memory that a released buffer served.
    pub buffers_reused: u64,
    /// Requests for memory that went to the system.
    pub buffers_allocated: u64,
    /// The capacity of the released buffers that are kept.
    pub idle_bytes: usize,
    /// Pipelines that a module needed, and found in the device's cache.
    pub pipelines_found: u64,
    /// Pipelines that were compiled, or loaded from a cache on disk.
    pub pipelines_built: u64,
    /// The command queues that exist.
    pub queues: usize,
    /// Kernels that were run.
    pub dispatches: u64,
    /// How often the host waited for the device, or would have for a GPU.
    pub waits: u64,
    /// Bytes that went from the host to the device, weights included.
    pub bytes_to_device: u64,
    /// Bytes that went from the device to the host.
    pub bytes_to_host: u64,
    /// Bytes that were copied within the device, other than by kernels.
    pub bytes_copied: u64,
}
