//! PoCL, the OpenCL implementation that gives the fuzzer its reference results.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip};

/// Installs it, where apt has it.
pub fn install() -> Result<()> {
    if on_path("apt-get").is_none() {
        return skip("without apt, PoCL is not installed for the fuzzing of kernels");
    }
    packages::apt_install(&["pocl-opencl-icd"])
        .or_else(|error| skip(&format!("cannot install PoCL: {error:#}")))
}
