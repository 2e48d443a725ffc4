//! The settings of the CPU device, which the runtime exports.

use std::path::PathBuf;

/// How the CPU device treats what Metal leaves open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuMode {
    /// Keeps denormals, rounds functions to nearest, and zeroes new memory.
    #[default]
    Exact,
    /// Flushes denormals, errs as far as Metal may, poisons what Metal leaves undefined, and
    /// reorders commands that no barrier separates.
    Harsh,
}

impl CpuMode {
    /// What memory with undefined contents holds. All ones is NaN in every floating-point type.
    pub(crate) fn undefined_byte(self) -> u8 {
        match self {
            Self::Exact => 0,
            Self::Harsh => 0xff,
        }
    }
}

/// The settings of a CPU device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CpuOptions {
    /// [`CpuMode::Exact`] by default.
    pub mode: CpuMode,
    /// Where compiled libraries are kept: by default, `mtlc/cpu` in the user's cache folder.
    pub cache_folder: Option<PathBuf>,
    /// Watch every access and barrier, and fail a dispatch that has faults with `Error::Check`.
    /// Kernels then run on one core, and many times slower.
    pub check: bool,
}

impl Default for CpuOptions {
    fn default() -> Self {
        let cache_folder = dirs::cache_dir().map(|folder| folder.join("mtlc").join("cpu"));
        Self { mode: CpuMode::default(), cache_folder, check: false }
    }
}
