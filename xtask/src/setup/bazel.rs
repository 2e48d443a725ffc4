//! Bazel, with which tests build the example project.

use anyhow::Result;

use super::packages;
use crate::{process::on_path, skip, target};

/// The last release that works with Debian's rules_cc, so that the tests need no network.
const PACKAGE: &str = "bazel=7.7.1";

/// Installs it in target/bazel from conda-forge, and Debian's rules_cc.
pub fn install() -> Result<()> {
    if on_path("apt-get").is_none() {
        return skip("without apt, Bazel and its rules for C are not installed");
    }
    let installed = packages::apt_install(&["bazel-rules-cc"]).and_then(|()| {
        if target("bazel/bin/bazel-real").exists() {
            return Ok(());
        }
        packages::conda_create("bazel", &[PACKAGE])
    });
    installed.or_else(|error| skip(&format!("cannot install Bazel: {error:#}")))
}
