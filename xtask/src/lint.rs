//! Checks of the source that run none of it.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{
    generate,
    process::{CommandExt, command},
    setup::{self, Venv},
    skip,
};

/// The Python that is not itself a test.
const TYPED_PYTHON: [&str; 3] = ["crates/mtlc-passes/scripts", "test/doubles", "test/utils"];

/// Runs every check, the quick ones first, and then lists those that failed.
pub fn everything() -> Result<()> {
    let setup::Tools { llvm, venv, flatc } = setup::everything()?;
    let outcomes = [
        command("cargo").args(["fmt", "--all", "--check"]).run(),
        flatc.map_or_else(|| skip("generated code was not checked"), |f| generate::check(&f)),
        python_check(&venv, "ruff", |ruff| ruff.args(["format", "--check"])),
        python_check(&venv, "ruff", |ruff| ruff.arg("check")),
        python_check(&venv, "mypy", |mypy| {
            mypy.args(["--strict", "--cache-dir=target/mypy"]).args(TYPED_PYTHON)
        }),
        llvm.cargo("clippy").args(["--all-targets", "--", "-D", "warnings"]).run(),
    ];
    let failures: Vec<_> = outcomes
        .into_iter()
        .filter_map(Result::err)
        .map(|error| format!("\n  {error:#}"))
        .collect();
    ensure!(failures.is_empty(), "these checks failed:{}", failures.concat());
    Ok(())
}

fn python_check(
    venv: &Venv,
    name: &str,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<()> {
    match venv.program(name) {
        Some(program) => arguments(&mut command(program)).run(),
        None => skip(&format!("{name} did not run")),
    }
}
