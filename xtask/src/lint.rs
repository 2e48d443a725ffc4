//! Checks of the source that run none of it.

use std::{env, process::Command};

use anyhow::{Result, ensure};

use crate::{
    fuzz, generate,
    process::{CommandExt, command},
    setup::{self, Llvm, Venv, macos},
    skip, target,
};

/// The Python that is not itself a test.
const TYPED_PYTHON: [&str; 8] = [
    "crates/mtlc-kernel/scripts",
    "crates/mtlc-python/packaging",
    "crates/mtlc-python/python",
    "docs/examples",
    "test/bench",
    "test/conformance",
    "test/fuzz",
    "test/support",
];

/// The runtime and its users that need no C++ for macOS.
const MACOS_CRATES: [&str; 6] =
    ["mtlc-cpu", "mtlc-runtime", "mtlc-capi", "mtlc-icd", "mtlc-commands", "mtlc-run"];

/// Runs every check, the quick ones first, and then lists those that failed.
pub fn everything() -> Result<()> {
    let setup::Tools { llvm, venv, flatc } = setup::everything()?;
    let outcomes = [
        command("cargo").args(["fmt", "--all", "--check"]).run(),
        flatc.map_or_else(|| skip("generated code was not checked"), |f| generate::check(&f)),
        python_check(&venv, "ruff", |ruff| ruff.args(["format", "--check"])),
        python_check(&venv, "ruff", |ruff| ruff.arg("check")),
        python_check(&venv, "mypy", |mypy| {
            mypy.args(["--strict", "--cache-dir=target/mypy", "--exclude=/tests/"])
                .args(TYPED_PYTHON)
        }),
        llvm.cargo("clippy").args(["--all-targets", "--", "-D", "warnings"]).run(),
        fuzz::readers::lint(),
        macos_check(&llvm),
    ];
    let failures: Vec<_> = outcomes
        .into_iter()
        .filter_map(Result::err)
        .map(|error| format!("\n  {error:#}"))
        .collect();
    ensure!(failures.is_empty(), "these checks failed:{}", failures.concat());
    Ok(())
}

/// Checks the macOS workflow, and type-checks and lints the runtime with its Metal device.
fn macos_check(llvm: &Llvm) -> Result<()> {
    let Some(tools) = macos::find() else {
        return skip("actionlint did not run, nor clippy for macOS from another system");
    };
    let workflow = command(tools.join("actionlint")).arg(".github/workflows/macos.yml").run();

    // `cargo clippy` might find the clippy of rustup, which lacks the target.
    let mut cargo = command(tools.join("cargo-clippy"));
    cargo.env("CARGO", tools.join("cargo"));
    let path = env::var_os("PATH").unwrap_or_default();
    cargo.env("PATH", env::join_paths([tools].into_iter().chain(env::split_paths(&path)))?);
    cargo.env_remove("RUSTC").env("CARGO_TARGET_DIR", target("macos-check"));
    // Build scripts can assemble for the target, but not compile C, which needs Apple's SDK.
    cargo.env(format!("CC_{}", macos::TARGET), llvm.program("clang"));
    cargo.env(format!("AR_{}", macos::TARGET), llvm.program("llvm-ar"));
    cargo.args(["clippy", "--target", macos::TARGET, "--all-targets", "--features=blake3/pure"]);
    cargo.args(MACOS_CRATES.iter().flat_map(|name| ["--package", name]));
    workflow.and(cargo.args(["--", "-D", "warnings"]).run())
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
