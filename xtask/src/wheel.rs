//! The wheel of the Python package.

use std::path::Path;

use anyhow::Result;

use crate::{
    process::{CommandExt, command},
    setup::{self, Llvm},
    target, tools,
};

/// Builds it into `out` as `pip install` would, which reuses the tools in target/release.
pub fn build(llvm: &Llvm, out: &Path) -> Result<()> {
    // The system's Python may have no pip, and target/venv has much that this does not need.
    let environment = target("wheel-venv");
    command(setup::interpreter()?).args(["-m", "venv", "--clear"]).arg(&environment).run()?;
    let mut pip = command(environment.join("bin/python"));
    llvm.export(&mut pip);
    pip.args(["-m", "pip", "wheel", "--disable-pip-version-check", "--no-deps", "."]);
    pip.arg("--wheel-dir").arg(out).env("CARGO_TARGET_DIR", target("")).run()?;
    tools::prelink_runtime()
}
