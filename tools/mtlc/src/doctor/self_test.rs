//! `mtlc doctor --self-test`: compiles programs, runs them on the default device, checks their
//! values, and ends with what a bug report needs.

use std::{
    collections::BTreeSet,
    env::consts::{ARCH, OS},
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, ensure};
use mtlc_runtime::Device;
use mtlc_support::cleanup::TempFolder;

use super::{cases, child::mtlc, timings};

/// The name by which a filter selects the timings.
const TIMINGS: &str = "timings";
/// Parts of the messages by which a device refuses what it is not expected to run, and why.
const REFUSALS: [(&str, &str); 2] = [
    ("compile with `--gpu-family mac2`", "this GPU is not of the family apple7"),
    ("; compile with `--msl-version", "this system's MSL is too old"),
];

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
    reasons_to_skip: BTreeSet<&'static str>,
}

/// Runs the tests of the files whose names contain `filter`, and says whether they passed.
/// `apple_tools` is their version, if they work.
pub fn run(filter: &str, apple_tools: Option<&str>) -> Result<bool> {
    let files: Vec<_> = cases::FILES.iter().filter(|(name, _)| name.contains(filter)).collect();
    let is_timed = TIMINGS.contains(filter);
    ensure!(is_timed || !files.is_empty(), "no test has `{filter}` in its name");
    let (mut out, device) = (io::stdout().lock(), Device::open("auto")?);
    writeln!(out, "\nSelf-test on {}:", device.name())?;
    let mut forms = vec![("source", "--metallib=never")];
    if apple_tools.is_some() {
        forms.push(("metallib", "--metallib=always"));
    } else {
        writeln!(out, "  without Apple's tools, no metallib is tested")?;
    }

    let folder = TempFolder::new("mtlc-self-test-").context("cannot make a temporary folder")?;
    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    for (name, text) in files {
        let cases = cases::read(text);
        ensure!(!cases.is_empty(), "{name} has no cases, which is a bug in mtlc");
        let source = name.rsplit('/').next().unwrap_or(name);
        fs::write(folder.path().join(source), text)?;
        for (form, flag) in &forms {
            let before = tally.passed;
            let failures = tally.run_file(folder.path(), source, flag, &cases);
            let passed = tally.passed - before;
            writeln!(out, "  {name} as {form}: {passed} of {} passed", cases.len())?;
            for line in failures.iter().flat_map(|failure| failure.lines()) {
                writeln!(out, "    {line}")?;
            }
            failed.extend((!failures.is_empty()).then(|| format!("{name} as {form}")));
        }
    }
    let timings = if is_timed { timings::measure(folder.path()) } else { Ok(Vec::new()) };
    let timings = timings.or_else(|error| {
        tally.failed += 1;
        failed.push(TIMINGS.into());
        writeln!(out, "  {TIMINGS}: {error:#}").map(|()| Vec::new())
    })?;

    let mut report = vec![
        ("mtlc", env!("CARGO_PKG_VERSION").into()),
        ("system", system()),
        ("tools", apple_tools.unwrap_or("none of Apple's").into()),
        ("device", device.name().into()),
        ("abilities", device.abilities()),
        ("tests", tally.summary()),
    ];
    report.extend((!failed.is_empty()).then(|| ("failed", failed.join(", "))));
    writeln!(out, "\nFor a bug report:")?;
    for (label, text) in report.iter().chain(&timings) {
        writeln!(out, "  {label:<9}  {text}")?;
    }
    Ok(tally.failed == 0 && (tally.passed > 0 || is_timed && tally.skipped == 0))
}

/// The system's name and release, and the processor's kind. It names neither machine nor user.
fn system() -> String {
    let ask = |program, flag| {
        let output = Command::new(program).arg(flag).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let release = match OS {
        "macos" => ask("sw_vers", "-productVersion")
            .zip(ask("sw_vers", "-buildVersion"))
            .map(|(version, build)| format!("{version} ({build})")),
        _ => ask("uname", "-r"),
    };
    format!("{OS} {} on {ARCH}", release.as_deref().unwrap_or("of an unknown release"))
}

impl Tally {
    /// Compiles a file, runs and counts its cases, and describes each failure.
    fn run_file(
        &mut self,
        folder: &Path,
        source: &str,
        flag: &str,
        cases: &[Vec<String>],
    ) -> Vec<String> {
        if source.ends_with(".cl") && mtlc_support::clang::find().is_err() {
            self.skip(cases.len(), "OpenCL C needs clang");
            return Vec::new();
        }
        let compile = ["compile", source, "-o", "test.mtl1", "--emit=spirv=spirv", flag];
        if let Err(error) = mtlc(folder, compile) {
            self.failed += cases.len();
            return vec![format!("{error:#}")];
        }
        cases.iter().filter_map(|case| self.run_case(folder, case)).collect()
    }

    fn run_case(&mut self, folder: &Path, case: &[String]) -> Option<String> {
        let command = ["run", "test.mtl1", "--rtol=0", "--atol=0", "--timeout=60"];
        let Err(error) = mtlc(folder, command.into_iter().chain(case.iter().map(String::as_str)))
        else {
            self.passed += 1;
            return None;
        };
        let message = format!("{error:#}");
        if let Some((_, reason)) = REFUSALS.iter().find(|(text, _)| message.contains(text)) {
            self.skip(1, reason);
            return None;
        }
        self.failed += 1;
        Some(format!("mtlc run {}\n{message}", case.join(" ")))
    }

    fn skip(&mut self, count: usize, reason: &'static str) {
        self.skipped += count;
        self.reasons_to_skip.insert(reason);
    }

    fn summary(&self) -> String {
        let Self { passed, failed, skipped, reasons_to_skip } = self;
        let mut text = format!("{passed} passed, {failed} failed");
        if *skipped > 0 {
            let reasons = Vec::from_iter(reasons_to_skip.iter().copied()).join(", and ");
            text += &format!(", {skipped} skipped because {reasons}");
        }
        text
    }
}
