//! How many of the Metal device's lines its tests run, against the test double for Metal.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    process::{CommandExt, command},
    root,
    setup::Llvm,
    target,
};

const SOURCES: &str = "crates/mtlc-runtime/src";
const LEAST_PERCENT: f64 = 90.0;
/// Cargo's flags would instrument every dependency, and so build it again.
const WRAPPER: &str = r#"#!/bin/sh
[ "$CARGO_PKG_NAME" != mtlc-runtime ] || set -- "$@" -C instrument-coverage
exec "$@"
"#;

/// Whether a path under [`SOURCES`] is the device's own. `apple.rs` is not compiled off a Mac.
fn is_measured(path: &str) -> bool {
    (path.starts_with("metal/") && !path.starts_with("metal/double")) || path == "plan/multiply.rs"
}

/// Prints the lines that did not run, and fails if there are too many.
pub fn run() -> Result<()> {
    let (llvm, folder) = (Llvm::find()?, target("coverage"));
    let [wrapper, counts, profile] =
        ["rustc", "counts.profraw", "counts.profdata"].map(|name| folder.join(name));
    fs::create_dir_all(&folder)?;
    if fs::read_to_string(&wrapper).ok().as_deref() != Some(WRAPPER) {
        fs::write(&wrapper, WRAPPER)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
    }
    let mut cargo = llvm.cargo("test");
    cargo.args(["--test", "runtime", "--no-run", "--message-format=json-render-diagnostics"]);
    let messages = cargo.env("RUSTC_WORKSPACE_WRAPPER", &wrapper).read()?;
    let tests =
        messages.rsplit_once(r#""executable":""#).and_then(|(_, rest)| rest.split('"').next());
    let tests = tests.context("cargo built no tests")?;

    command(tests).args(["--quiet", "metal::", "mps::"]).env("LLVM_PROFILE_FILE", &counts).run()?;
    command(llvm.program("llvm-profdata"))
        .arg("merge")
        .arg(&counts)
        .arg("-o")
        .arg(&profile)
        .read()?;
    let mut export = command(llvm.program("llvm-cov"));
    export.args(["export", "--format=lcov", tests, "--instr-profile"]).arg(&profile);
    let (mut all, mut missed) = (0, 0);
    for (path, lines) in files(&export.arg(SOURCES).read()?, &root().join(SOURCES)) {
        let unrun =
            Vec::from_iter(lines.iter().filter(|(_, has_run)| !has_run).map(|(line, _)| *line));
        println!(
            "{path:<20} {:>4} of {:>4}  {}",
            lines.len() - unrun.len(),
            lines.len(),
            unrun.join(" ")
        );
        (all, missed) = (all + lines.len(), missed + unrun.len());
    }
    let percent = 100.0 * (all - missed) as f64 / all as f64;
    println!("{} of {all} lines ran: {percent:.1}%", all - missed);
    ensure!(percent > LEAST_PERCENT, "over {LEAST_PERCENT}% of them must run");
    Ok(())
}

/// The measured files of a report in LCOV's format, each with its lines and whether they ran.
fn files<'a>(report: &'a str, sources: &Path) -> Vec<(&'a str, Vec<(&'a str, bool)>)> {
    let file = |record: &'a str| {
        let path = record.lines().find_map(|line| line.strip_prefix("SF:"))?;
        let path =
            Path::new(path).strip_prefix(sources).ok()?.to_str().filter(|it| is_measured(it))?;
        let counts = record.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
        Some((path, counts.map(|(line, count)| (line, count != "0")).collect()))
    };
    report.split("end_of_record").filter_map(file).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_devices_own_lines_count() {
        let report = "SF:/s/metal/queue.rs\nFNDA:0,f\nDA:3,0\nDA:4,10\nend_of_record\n\
                      SF:/s/metal/double/role.rs\nDA:1,1\nend_of_record\n";
        assert_eq!(
            super::files(report, "/s".as_ref()),
            [("metal/queue.rs", vec![("3", false), ("4", true)])]
        );
    }
}
