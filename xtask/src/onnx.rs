//! The checks on other projects' programs. They are Python, because ONNX's tools are.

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
    tools::build(&Llvm::install()?)?;
    venv.module(name).args(arguments).env("PYTHONPATH", root().join("test/utils")).run()
}
