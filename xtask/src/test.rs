//! Running cargo's tests and lit's, and adding up their results.

use std::{ffi::OsString, fmt};

use anyhow::{Context, Result, ensure};

use crate::{
    process::CommandExt,
    root,
    setup::{self, Llvm, Venv},
    skip, tools,
};

/// Sets up, builds and runs every test.
pub fn everything() -> Result<()> {
    let setup::Tools { llvm, venv, .. } = setup::everything()?;
    // One build of tools and tests together resolves features once, as `cargo test` will.
    llvm.cargo("build").args(["--lib", "--bins", "--tests"]).run()?;

    let mut tally = Tally::default();
    let (status, output) = llvm.cargo("test").args(["--no-fail-fast", "--quiet"]).tee()?;
    tally.add(cargo_counts(&output), status.success());
    tools::prelink_runtime()?;
    lit(&llvm, &venv, &[], &mut tally)?;
    tally.conclude()
}

/// Runs lit on the tools as they were last built.
pub fn lit_only(arguments: &[OsString]) -> Result<()> {
    let mut tally = Tally::default();
    lit(&Llvm::find()?, &Venv::find()?, arguments, &mut tally)?;
    tally.conclude()
}

fn lit(llvm: &Llvm, venv: &Venv, arguments: &[OsString], tally: &mut Tally) -> Result<()> {
    // Not `process::command`: the user's paths are relative to the current folder.
    let program = venv.program("lit").context("lit is missing; run `cargo xtask setup`")?;
    let mut lit = std::process::Command::new(program);
    llvm.export(&mut lit);
    lit.env("PYTHONUNBUFFERED", "1");
    lit.args(["--succinct", "--verbose", "--no-progress-bar", "--show-unsupported"])
        .args(arguments);
    if !arguments.iter().any(|argument| std::path::Path::new(argument).exists()) {
        lit.arg(root().join("test"));
    }
    let (status, output) = lit.tee()?;
    tally.add(lit_counts(&output), status.success());
    Ok(())
}

#[derive(Debug, Default, PartialEq)]
struct Tally {
    passed: u32,
    failed: u32,
    skipped: u32,
}

impl Tally {
    /// A runner that fails without a failed test to show, as after a crash, counts as one.
    fn add(&mut self, run: Self, succeeded: bool) {
        self.passed += run.passed;
        self.failed += run.failed.max(u32::from(!succeeded));
        self.skipped += run.skipped;
    }

    fn conclude(self) -> Result<()> {
        println!("{self}");
        ensure!(self.failed == 0, "some tests failed");
        if self.skipped > 0 {
            skip("some tests were skipped")?;
        }
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

/// Adds up lines such as `test result: ok. 4 passed; 0 failed; 0 ignored; ...`.
fn cargo_counts(output: &str) -> Tally {
    let mut tally = Tally::default();
    for line in output.lines().filter(|line| line.starts_with("test result: ")) {
        let words: Vec<_> = line.split(' ').collect();
        for pair in words.windows(2) {
            match (pair[0].parse::<u32>(), pair[1]) {
                (Ok(count), "passed;") => tally.passed += count,
                (Ok(count), "failed;") => tally.failed += count,
                (Ok(count), "ignored;") => tally.skipped += count,
                _ => {}
            }
        }
    }
    tally
}

/// Adds up the lines of lit's closing table, such as `  Passed: 9 (90.00%)`.
fn lit_counts(output: &str) -> Tally {
    let mut tally = Tally::default();
    let table = output.rsplit_once("Total Discovered Tests:").map_or("", |(_, table)| table);
    for (outcome, rest) in table.lines().filter_map(|line| line.split_once(':')) {
        let count: u32 = rest.split_whitespace().next().and_then(|n| n.parse().ok()).unwrap_or(0);
        match outcome.trim() {
            "Excluded" => {}
            "Passed" => tally.passed += count,
            "Unsupported" | "Skipped" | "Expectedly Failed" => tally.skipped += count,
            _ => tally.failed += count,
        }
    }
    tally
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargo_results_add_up() {
        let output = "test result: ok. 4 passed; 0 failed; 1 ignored; 0 measured\n\
                      panicked: 7 passed; \n\
                      test result: FAILED. 3 passed; 2 failed; 0 ignored; 0 measured\n";
        assert_eq!(cargo_counts(output).to_string(), "7 passed, 2 failed, 1 skipped");
    }

    #[test]
    fn every_lit_outcome_but_a_pass_or_a_skip_is_a_failure() {
        let output = "Passed: 50\nTotal Discovered Tests: 16\n  Excluded   : 1 (6.25%)\n  \
                      Unsupported: 2 (12.50%)\n  Passed     : 9 (56.25%)\n  \
                      Unresolved : 1 (6.25%)\n  Failed     : 3 (18.75%)\n";
        assert_eq!(lit_counts(output), Tally { passed: 9, failed: 4, skipped: 2 });
    }

    #[test]
    fn a_crashed_runner_is_a_failure() {
        let mut tally = Tally::default();
        tally.add(lit_counts("Traceback (most recent call last):"), false);
        assert_eq!(tally.to_string(), "0 passed, 1 failed");
    }
}
