//! What a device says of itself.

use mtlc_format::target::MAX_CONSTANTS;

/// A device's kind and limits, from [`Device::properties`](crate::Device::properties).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// False if the host's own processor runs the kernels.
    pub is_gpu: bool,
    /// Whether it uses the host's memory.
    pub is_unified: bool,
    /// Whether kernels can compute with 16-bit floats.
    pub has_half: bool,
    /// The lanes of a SIMD group. `None` if each kernel has a width of its own.
    pub simd_width: Option<u32>,
    /// The most threads in one threadgroup.
    pub threads: u32,
    /// The most of them along each axis.
    pub threads_along: [u32; 3],
    /// The most bytes of threadgroup memory in one kernel.
    pub threadgroup_memory: u32,
    /// The most bytes of constants in one dispatch.
    pub constant_bytes: u32,
    /// The most bytes that a kernel can reach in one buffer.
    pub buffer_bytes: u64,
    /// The bytes of all its memory, if that is known to be less than the host's or apart from it.
    pub memory_bytes: Option<u64>,
}

impl Properties {
    /// Those of the host's processor, with these limits.
    pub(crate) fn of_host(simd_width: u32, threads: u32, threadgroup_memory: u32) -> Self {
        Self {
            is_gpu: false,
            is_unified: true,
            has_half: true,
            simd_width: Some(simd_width),
            threads,
            threads_along: [threads; 3],
            threadgroup_memory,
            constant_bytes: 4 * MAX_CONSTANTS as u32,
            buffer_bytes: isize::MAX as u64,
            memory_bytes: None,
        }
    }
}
