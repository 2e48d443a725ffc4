//! What the tests of the OpenCL platform need: OpenCL's headers, a loader, and `clinfo`.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip};

/// Installs them, where apt has them. piglit's programs load EGL, though they do not use it.
pub fn install() -> Result<()> {
    if on_path("apt-get").is_none() {
        return skip("without apt, OpenCL's headers and loader are not installed");
    }
    packages::apt_install(&["clinfo", "libegl1", "ocl-icd-opencl-dev", "opencl-c-headers"])
        .or_else(|error| skip(&format!("cannot install OpenCL's headers and loader: {error:#}")))
}
