//! glslang and SPIRV-Tools, which make the SPIR-V binaries that tests read.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip};

/// Installs them if they are missing.
pub fn install() -> Result<()> {
    let installed = if on_path("glslangValidator").and(on_path("spirv-as")).is_some() {
        Ok(())
    } else if on_path("apt-get").is_some() {
        packages::apt_install(&["glslang-tools", "spirv-tools"])
    } else {
        packages::brew_install("glslang").and_then(|()| packages::brew_install("spirv-tools"))
    };
    installed.or_else(|error| skip(&format!("cannot install glslang: {error:#}")))
}
