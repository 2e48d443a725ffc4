//! Coverage-guided fuzzing of the targets in test/fuzz/readers.
//!
//! They are built with the flags of `cargo fuzz --sanitizer none`, so nothing needs installing.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, builder::PossibleValuesParser};

use crate::{
    process::{CommandExt, command},
    root,
    setup::{Llvm, Venv},
    target, tools,
};

const PACKAGE: &str = "test/fuzz/readers";
const TARGETS: [&str; 5] = ["executable", "manifest", "cache", "values", "onnx"];
const INSTRUMENTATION: &str = "--cfg=fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(Args)]
pub struct Arguments {
    /// Only these targets
    #[arg(value_name = "TARGET", value_parser = PossibleValuesParser::new(TARGETS))]
    targets: Vec<String>,
    /// How long to run each target
    #[arg(long, value_name = "S", default_value_t = 600)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

/// Runs the targets in turn, and stops at the first fault.
pub fn run(arguments: &Arguments) -> Result<()> {
    let seeds = target("fuzz/seeds");
    write_seeds(&seeds)?;
    // With a target named, build scripts and macros are not instrumented.
    let host = command("rustc").args(["--print", "host-tuple"]).read()?;
    let chosen = |name: &&str| {
        arguments.targets.is_empty() || arguments.targets.iter().any(|given| given == name)
    };
    for name in TARGETS.into_iter().filter(chosen) {
        let mut build = cargo("build", &target("fuzz"))?;
        if name == "onnx" {
            build.args(["--features", name]);
            Llvm::install()?.export(&mut build);
        }
        build.args(["--bin", name, "--target", &host]).env("RUSTFLAGS", INSTRUMENTATION).run()?;
        let program = target(&format!("fuzz/{host}/debug/{name}"));
        check_seeds(&program, &seeds.join(name))?;
        fuzz(&program, name, &seeds.join(name), arguments.seconds)?;
    }
    Ok(())
}

/// Checks the package's format and lints, reusing what the workspace's lint has built.
pub fn lint() -> Result<()> {
    cargo("fmt", &target(""))?.arg("--check").run()?;
    let flags = ["--release", "--no-default-features", "--", "-D", "warnings"];
    cargo("clippy", &target(""))?.args(flags).run()
}

/// A cargo command on the package, with the versions of dependencies that the workspace has.
fn cargo(subcommand: &str, folder: &Path) -> Result<Command> {
    let package = root().join(PACKAGE);
    fs::copy(root().join("Cargo.lock"), package.join("Cargo.lock"))?;
    let mut cargo = command("cargo");
    cargo.args([subcommand, "--manifest-path"]).arg(package.join("Cargo.toml"));
    cargo.env("CARGO_TARGET_DIR", folder);
    Ok(cargo)
}

fn write_seeds(folder: &Path) -> Result<()> {
    let venv = Venv::install()?;
    tools::build(&Llvm::install()?)?;
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let mut script = venv.module("fuzz.reader_seeds");
    script.arg(folder).arg(target("release/mtlc"));
    script.env("PYTHONPATH", root().join("test")).run()
}

/// A target that refuses its own seeds would reach nothing.
fn check_seeds(program: &Path, folder: &Path) -> Result<()> {
    let listing = fs::read_dir(folder).with_context(|| format!("no {}", folder.display()))?;
    let seeds = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    let output = command(program).args(seeds).env("MTLC_FUZZ_SEEDS", "1").output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} fails on a seed:\n{errors}", program.display());
    Ok(())
}

fn fuzz(program: &Path, name: &str, seeds: &Path, seconds: u32) -> Result<()> {
    let (corpus, finds) = (target("fuzz/corpus").join(name), target("fuzz/finds"));
    fs::create_dir_all(&corpus)?;
    fs::create_dir_all(&finds)?;
    let mut fuzzer = command(program);
    fuzzer.arg(corpus).arg(seeds).args(["-timeout=10", "-print_final_stats=1"]);
    fuzzer.arg(format!("-max_total_time={seconds}"));
    fuzzer.arg(format!("-artifact_prefix={}/{name}-", finds.display())).run().with_context(|| {
        format!("the input is in {}; give it to {} to repeat", finds.display(), program.display())
    })
}
