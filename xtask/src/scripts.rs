//! The tasks that are written in Python, as the tools of ONNX and the references are.

use std::{env, ffi::OsString};

use anyhow::Result;

use crate::{
    process::CommandExt,
    root,
    setup::{Llvm, Venv},
    tools,
};

/// Builds the tools, and runs the module `name` of test/.
pub fn run(name: &str, arguments: &[OsString]) -> Result<()> {
    let venv = Venv::install()?;
    let llvm = Llvm::install()?;
    tools::build(&llvm)?;
    let mut python = venv.module(name);
    llvm.export(&mut python);
    let folders = ["test", "test/support"].map(|folder| root().join(folder));
    python.args(arguments).env("PYTHONPATH", env::join_paths(folders)?).run()
}
