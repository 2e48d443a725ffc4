//! The command line, as far as OpenCL C depends on it.

use std::path::PathBuf;

use mtlc_format::opencl_program::KnownPointer;

/// The options of one compilation.
pub struct Options<'a> {
    /// OpenCL's build options.
    pub flags: &'a [String],
    /// Macros, each `NAME` or `NAME=V`.
    pub defines: &'a [String],
    /// Extensions and features that the device lacks, and whose macros are left undefined.
    pub absent: &'a [String],
    pub include_folders: &'a [PathBuf],
    pub demote_f64: bool,
    /// If not empty, the only kernels to compile.
    pub kernels: &'a [String],
    pub threadgroup_sizes: &'a [(String, [u32; 3])],
    pub has_default_threadgroup_size: bool,
    /// A kernel, one of its parameters by name or position, and its bytes.
    pub local_memory: &'a [(String, String, u32)],
    /// Whether what is passed by value lies in one more buffer, and not in the constants.
    pub values_in_buffer: bool,
    pub known_pointers: &'a [KnownPointer],
}
