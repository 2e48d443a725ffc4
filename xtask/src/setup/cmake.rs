//! CMake and Ninja, with which tests build the example project.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip};

/// Installs them with the system's package manager, unless they are on `PATH`.
pub fn install() -> Result<()> {
    let installed = if on_path("cmake").and(on_path("ninja")).is_some() {
        Ok(())
    } else if cfg!(target_os = "macos") {
        ["cmake", "ninja"].into_iter().try_for_each(packages::brew_install)
    } else {
        packages::apt_install(&["cmake", "ninja-build"])
    };
    installed.or_else(|error| skip(&format!("cannot install CMake and Ninja: {error:#}")))
}
