//! What checks the macOS code and workflow without a Mac.

use std::path::PathBuf;

use anyhow::Result;

use super::packages;
use crate::{skip, target};

pub const TARGET: &str = "aarch64-apple-darwin";
const FOLDER: &str = "macos-lints";
const PACKAGES: [&str; 3] =
    ["rust=1.96.0", "rust-std-aarch64-apple-darwin=1.96.0", "actionlint=1.7.12"];

/// Installs actionlint, and a Rust that has the target's standard library. A Mac needs neither.
pub fn install() -> Result<()> {
    if find().is_some() || cfg!(target_os = "macos") {
        return Ok(());
    }
    packages::conda_create(FOLDER, &PACKAGES)
        .or_else(|error| skip(&format!("cannot install Rust for macOS and actionlint: {error:#}")))
}

/// The folder of their programs.
pub fn find() -> Option<PathBuf> {
    let folder = target(FOLDER);
    let parts = ["bin/cargo-clippy", "bin/actionlint", &format!("lib/rustlib/{TARGET}")];
    parts.iter().all(|part| folder.join(part).exists()).then(|| folder.join("bin"))
}
