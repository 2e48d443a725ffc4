//! The tasks that are written in Python, as the tools of ONNX and the references are.

use std::ffi::OsString;

use anyhow::Result;

use crate::{
    process::CommandExt,
    root,
    setup::{Llvm, Venv},
    tools,
};

/// Builds the tools, and runs the module `name` of test/utils.
pub fn run(name: &str, arguments: &[OsString]) -> Result<()> {
    let venv = Venv::install()?;
    let llvm = Llvm::install()?;
    tools::build(&llvm)?;
    let mut python = venv.module(name);
    llvm.export(&mut python);
    python.args(arguments).env("PYTHONPATH", root().join("test/utils")).run()
}
