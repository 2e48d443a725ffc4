//! `mtlc doctor --self-test`: compiles programs, runs them on the default device, and checks their
//! values. Each step is a process, since Metal answers some mistakes by ending one.

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use mtlc_runtime::Device;
use mtlc_support::cleanup::TempFolder;

use super::cases;

/// The end of the message by which a GPU of another family refuses a kernel.
const OTHER_FAMILY: &str = "compile with `--gpu-family mac2`";

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

/// Runs the tests of the files whose names contain `filter`, and says whether they passed.
pub fn run(filter: &str, has_apple_tools: bool) -> Result<bool> {
    let files: Vec<_> = cases::FILES.iter().filter(|(name, _)| name.contains(filter)).collect();
    ensure!(!files.is_empty(), "no test has `{filter}` in its name");
    let mut out = io::stdout().lock();
    writeln!(out, "\nSelf-test on {}:", Device::open("auto")?.name())?;
    let mut forms = vec![("source", "--metallib=never")];
    if has_apple_tools {
        forms.push(("metallib", "--metallib=always"));
    } else {
        writeln!(out, "  without Apple's tools, no metallib is tested")?;
    }

    let folder = TempFolder::new("mtlc-self-test-").context("cannot make a temporary folder")?;
    let mut tally = Tally::default();
    for (name, text) in files {
        fs::write(folder.path().join("test.mlir"), text)?;
        let cases = cases::read(text);
        ensure!(!cases.is_empty(), "{name} has no cases, which is a bug in mtlc");
        for (form, flag) in &forms {
            let compile = ["compile", "test.mlir", "-o", "test.mtl1", "--emit=spirv=spirv", flag];
            let (before, mut failures) = (tally.passed, Vec::new());
            if let Err(error) = mtlc(folder.path(), compile) {
                tally.failed += cases.len();
                failures.push(format!("{error:#}"));
            } else {
                failures.extend(cases.iter().filter_map(|case| tally.run(folder.path(), case)));
            }
            writeln!(
                out,
                "  {name} as {form}: {} of {} passed",
                tally.passed - before,
                cases.len()
            )?;
            for line in failures.iter().flat_map(|failure| failure.lines()) {
                writeln!(out, "    {line}")?;
            }
        }
    }
    let Tally { passed, failed, skipped } = tally;
    write!(out, "{passed} passed, {failed} failed")?;
    if skipped > 0 {
        write!(out, ", {skipped} skipped because this GPU is not of the family apple7")?;
    }
    writeln!(out)?;
    Ok(failed == 0 && passed > 0)
}

impl Tally {
    /// Runs and counts one case, and describes its failure.
    fn run(&mut self, folder: &Path, case: &[String]) -> Option<String> {
        let command = ["run", "test.mtl1", "--rtol=0", "--atol=0", "--timeout=60"];
        match mtlc(folder, command.into_iter().chain(case.iter().map(String::as_str))) {
            Ok(()) => self.passed += 1,
            Err(error) if error.to_string().ends_with(OTHER_FAMILY) => self.skipped += 1,
            Err(error) => {
                self.failed += 1;
                return Some(format!("mtlc run {}\n{error:#}", case.join(" ")));
            }
        }
        None
    }
}

/// Runs this program in `folder`, with a cache there, so that nothing cached hides a broken tool.
fn mtlc<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(arguments).arg("--cache-dir=cache").current_dir(folder).stdin(Stdio::null());
    // The path may be relative to the folder that is being left.
    if let Ok(clang) = mtlc_support::clang::find() {
        command.env("MTLC_CLANG", clang);
    }
    let output = command.output().context("cannot start mtlc")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    // The runtime warns when Metal refuses a metallib, and then runs the source instead.
    if output.status.success() && !messages.contains("mtlc: warning:") {
        return Ok(());
    }
    match output.status.code() {
        Some(_) => bail!("{}", messages.trim_end()),
        None => bail!("{messages}mtlc ended with {}", output.status),
    }
}
