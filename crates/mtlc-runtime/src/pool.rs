//! What a device keeps between calls, whatever its backend.

mod buffers;
mod pipelines;
mod queues;

pub use self::{
    buffers::{Block, BufferPool, GRANULE, bucket},
    pipelines::PipelineCache,
    queues::{Lease, QueuePool},
};

/// What a device's pools have done since it was opened, and what they hold now.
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
}
