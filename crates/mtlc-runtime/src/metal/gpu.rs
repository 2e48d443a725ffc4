//! The GPU and its buffers.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
};

use objc2::{
    rc::{Retained, autoreleasepool},
    runtime::ProtocolObject,
};
use objc2_metal::{MTLBuffer, MTLDevice, MTLResourceOptions};

use super::rules::Abilities;
use crate::{Error, MetalFailure};

/// A counted reference to an object that has the protocol `P`.
pub type Object<P> = Retained<ProtocolObject<P>>;

#[derive(Clone)]
pub struct Buffer(pub Object<dyn MTLBuffer>);

// SAFETY: Metal's objects belong to no thread. A buffer's properties never change, and the
// contract of `Memory` keeps one queue's writes to its contents from meeting another's accesses.
unsafe impl Send for Buffer {}
// SAFETY: As above.
unsafe impl Sync for Buffer {}

/// What the device, its compiler and its queues share.
pub struct Gpu {
    pub device: Object<dyn MTLDevice>,
    pub abilities: Abilities,
    /// Whether the GPU uses the host's memory.
    pub is_unified: bool,
    pub is_abandoned: AtomicBool,
}

impl Gpu {
    /// A buffer whose uses Metal orders, across encoders and command buffers.
    pub fn new_buffer(&self, bytes: usize, is_shared: bool) -> Result<Buffer, Error> {
        let refused = |cause: String| Error::OutOfMemory { bytes, error: io::Error::other(cause) };
        let most = self.device.maxBufferLength();
        if bytes > most {
            return Err(refused(format!("a buffer of this GPU holds at most {most}")));
        }
        let storage = match is_shared {
            true => MTLResourceOptions::StorageModeShared,
            false => MTLResourceOptions::StorageModePrivate,
        };
        let options = storage | MTLResourceOptions::HazardTrackingModeTracked;
        let buffer = autoreleasepool(|_| self.device.newBufferWithLength_options(bytes, options));
        buffer.map(Buffer).ok_or_else(|| refused("Metal has no more memory".into()))
    }

    /// Gives up on work that has not ended. Metal cannot stop it, and it may write any buffer
    /// that it was given, so from now on no command is accepted.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::SeqCst);
    }

    pub fn check_alive(&self) -> Result<(), Error> {
        if self.is_abandoned.load(Ordering::SeqCst) {
            let (action, message) = ("go on".into(), "an earlier call timed out".into());
            return Err(Error::Metal { action, failure: MetalFailure::Lost, message });
        }
        Ok(())
    }
}
