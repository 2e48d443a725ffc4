//! The GPU and the system that the test double plays.

use std::{env, time::Duration};

use mtlc_format::target::MslVersion;

use crate::{CpuOptions, Error};

/// By default, Apple silicon with the latest system.
#[derive(Clone)]
pub struct Role {
    /// Otherwise the host can reach only the buffers that were asked for as shared.
    pub is_unified: bool,
    /// Otherwise it is of the family Mac2 alone, and builds no library with `simdgroup_matrix`.
    pub apple7: bool,
    pub has_mps: bool,
    /// The latest, which stands for the version of the system.
    pub language: MslVersion,
    /// A virtual machine's GPU, which before macOS 15 aborts at an argument encoder.
    pub is_virtual: bool,
    /// As after an update of the system.
    pub refuses_archives: bool,
    /// What it says of each pipeline. The CPU device's SIMD groups are of 32 whatever this is.
    pub simd_width: usize,
    pub most_pipeline_threads: usize,
    pub most_buffer_bytes: usize,
    /// The watchdog stops a command buffer that runs for longer than this.
    pub watchdog_time: Duration,
    /// It stops one whose commands work on more memory than this too, for "Impacting Interactivity".
    pub watchdog_bytes: usize,
    /// How kernels run.
    pub cpu: CpuOptions,
}

impl Default for Role {
    fn default() -> Self {
        Self {
            is_unified: true,
            apple7: true,
            has_mps: true,
            language: MslVersion::V4_0,
            is_virtual: false,
            refuses_archives: false,
            simd_width: 32,
            most_pipeline_threads: 1024,
            most_buffer_bytes: 1 << 33,
            watchdog_time: Duration::from_secs(600),
            watchdog_bytes: usize::MAX,
            cpu: CpuOptions::default(),
        }
    }
}

impl Role {
    /// The default, changed by each of the comma-separated words in `MTLC_METAL_DOUBLE`.
    pub fn from_environment() -> Result<Self, Error> {
        let (mut role, words) =
            (Self::default(), env::var("MTLC_METAL_DOUBLE").unwrap_or_default());
        for word in words.split(',').filter(|word| !word.is_empty()) {
            match word {
                "private" => role.is_unified = false,
                "old" => role.apple7 = false,
                "no-mps" => role.has_mps = false,
                "macos14" => role.language = MslVersion::V3_1,
                "virtual" => (role.is_virtual, role.apple7, role.has_mps) = (true, false, false),
                "refused-archives" => role.refuses_archives = true,
                "watchdog" => role.watchdog_bytes = 64 << 20,
                _ => return Err(Error::UnknownDevice(format!("`{word}` (MTLC_METAL_DOUBLE)"))),
            }
        }
        Ok(role)
    }

    pub(super) fn name(&self) -> String {
        let part = match self {
            Self { is_virtual: true, .. } => " playing Apple Paravirtual device",
            Self { apple7: false, .. } => " playing Mac2",
            _ => "",
        };
        format!("the test double for Metal{part}")
    }
}
