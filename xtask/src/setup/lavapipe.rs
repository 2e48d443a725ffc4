//! Mesa's Vulkan driver for the processor, on which tests run the Vulkan device.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip};

/// Installs it and Vulkan's loader, where apt has them.
pub fn install() -> Result<()> {
    if on_path("apt-get").is_none() {
        return skip("without apt, lavapipe is not installed for the tests of the Vulkan device");
    }
    packages::apt_install(&["libvulkan1", "mesa-vulkan-drivers"])
        .or_else(|error| skip(&format!("cannot install lavapipe: {error:#}")))
}
