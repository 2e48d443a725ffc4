//! Launches with more buffers than a kernel has bindings. The smallest are copied into one, and back.

use mtlc_runtime::{Buffer, Device, Error};

/// One buffer that stands in for several.
pub struct Pack {
    pub whole: Buffer,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub original: Buffer,
    pub is_writable: bool,
    /// Where its copy starts.
    pub offset: usize,
}

impl Pack {
    /// Lays out buffers, each with whether a kernel may write it.
    pub fn new(
        device: &Device,
        buffers: impl Iterator<Item = (Buffer, bool)>,
    ) -> Result<Self, Error> {
        let (mut parts, mut offset) = (Vec::new(), 0);
        for (original, is_writable) in buffers {
            // The offsets are compiled in, so similar sizes get the same.
            let size = original.size().max(Buffer::ALIGNMENT);
            let step = (size.next_power_of_two() / 4).max(Buffer::ALIGNMENT);
            parts.push(Part { original, is_writable, offset });
            offset += size.next_multiple_of(step);
        }
        Ok(Self { whole: Buffer::zeroed(device, offset)?, parts })
    }

    pub fn copy_in(&self) -> Result<(), Error> {
        self.parts.iter().try_for_each(|part| self.copy_of(part)?.copy_from(&part.original))
    }

    pub fn copy_out(&self) -> Result<(), Error> {
        let mut written = self.parts.iter().filter(|part| part.is_writable);
        written.try_for_each(|part| part.original.copy_from(&self.copy_of(part)?))
    }

    fn copy_of(&self, part: &Part) -> Result<Buffer, Error> {
        self.whole.range(part.offset, part.original.size())
    }
}
