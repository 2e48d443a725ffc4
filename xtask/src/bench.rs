//! Compile time and memory of mtlc and of IREE, as whole processes.

mod growth;
mod runtime;
mod scaling;

use std::{
    fs, io,
    mem::MaybeUninit,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{
    process::{CommandExt, command},
    root, scripts,
    setup::{Llvm, Venv},
    target, tools,
};

/// The least geometric mean of IREE's time over mtlc's.
const REQUIRED_SPEEDUP: f64 = 15.0;

/// What one process, or the median of several, took.
#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    peak_mebibytes: f64,
}

/// One of the benchmarks.
#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    /// Small programs, against IREE
    Iree,
    /// Many kernels, two workers, and the cache
    Scaling,
    /// Functions that grow tenfold, in statements, branches, results, layers or depth
    Growth,
    /// The overhead of a dispatch, and the runtime's pools and caches
    Runtime,
    /// A call from Python against one from C; memory over many calls; threads
    Python,
    /// A HAT package with 100 MB of weights, against the plain compile
    Package,
}

/// Runs one benchmark or all, and fails if mtlc misses a bound.
pub fn run(only: Option<Part>, runs: u32) -> Result<()> {
    tools::build(&Llvm::install()?)?;
    fs::create_dir_all(target("bench"))?;
    match only {
        Some(Part::Iree) => compare(runs),
        Some(Part::Scaling) => scaling::measure_all(runs),
        Some(Part::Growth) => growth::measure_all(runs),
        Some(Part::Runtime) => runtime::measure_all(),
        Some(Part::Python) => scripts::run("bench.python", &[]),
        Some(Part::Package) => scripts::run("bench.package", &[]),
        None => {
            let compared = compare(runs);
            println!();
            let scaled = scaling::measure_all(runs);
            println!();
            let grown = growth::measure_all(runs);
            println!();
            let ran = runtime::measure_all();
            println!();
            let called = scripts::run("bench.python", &[]);
            println!();
            compared
                .and(scaled)
                .and(grown)
                .and(ran)
                .and(called)
                .and(scripts::run("bench.package", &[]))
        }
    }
}

/// Prints a table over test/bench/programs, and fails if mtlc is not far enough ahead.
fn compare(runs: u32) -> Result<()> {
    let iree = iree_compile(&Venv::install()?)?;
    println!("Medians of {runs} runs, taken in turns. Neither compiler runs Apple's tools.\n");
    println!("| Program        | mtlc ms | IREE ms | Speed-up | mtlc MiB | IREE MiB |");
    println!("|----------------|--------:|--------:|---------:|---------:|---------:|");
    let mut rows = Vec::new();
    for program in programs()? {
        let (ours, theirs) = measure_both(&program, &iree, runs)?;
        println!(
            "| {:<14} | {:>7.1} | {:>7.1} | {:>7.1}x | {:>8.1} | {:>8.1} |",
            program.file_stem().unwrap_or_default().to_string_lossy(),
            ours.milliseconds,
            theirs.milliseconds,
            theirs.milliseconds / ours.milliseconds,
            ours.peak_mebibytes,
            theirs.peak_mebibytes,
        );
        rows.push((ours, theirs));
    }
    let speedup = mean_ratio(&rows, |cost| cost.milliseconds);
    let memory = 100.0 / mean_ratio(&rows, |cost| cost.peak_mebibytes);
    println!(
        "\nGeometric mean: {speedup:.1} times as fast as IREE, in {memory:.0}% of the memory."
    );
    judge(&rows)
}

fn judge(rows: &[(Cost, Cost)]) -> Result<()> {
    ensure!(
        mean_ratio(rows, |cost| cost.milliseconds) >= REQUIRED_SPEEDUP,
        "mtlc must be at least {REQUIRED_SPEEDUP} times as fast as IREE"
    );
    ensure!(
        rows.iter().all(|(ours, theirs)| ours.peak_mebibytes < theirs.peak_mebibytes),
        "mtlc must use less memory than IREE on every program"
    );
    Ok(())
}

/// The geometric mean of IREE's figure over mtlc's.
fn mean_ratio(rows: &[(Cost, Cost)], figure: fn(&Cost) -> f64) -> f64 {
    let logarithms = rows.iter().map(|(ours, theirs)| (figure(theirs) / figure(ours)).ln());
    (logarithms.sum::<f64>() / rows.len() as f64).exp()
}

/// IREE's native binary. The `iree-compile` on `PATH` is a script, which adds Python's start-up.
fn iree_compile(venv: &Venv) -> Result<PathBuf> {
    let script = "import importlib.metadata as m; \
        print(m.distribution('iree-base-compiler').locate_file('iree/compiler/_mlir_libs'))";
    let folder = venv.python().args(["-c", script]).read().context("the benchmark needs IREE")?;
    Ok(Path::new(&folder).join("iree-compile"))
}

fn programs() -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(root().join("test/bench/programs"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "mlir"));
    paths.sort();
    Ok(paths)
}

fn measure_both(program: &Path, iree: &Path, runs: u32) -> Result<(Cost, Cost)> {
    let mut mtlc = command(target("release/mtlc"));
    mtlc.arg("compile").arg(program).arg("-o").arg(target("bench/out.mtl1"));
    mtlc.args(["--no-cache", "--metallib", "never"]);
    let mut iree = command(iree);
    iree.arg(program).arg("-o").arg(target("bench/out.vmfb"));
    iree.args(["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"]);

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..=runs {
        ours.push(measure(&mut mtlc)?);
        theirs.push(measure(&mut iree)?);
    }
    // The first run reads each compiler from disk.
    Ok((median(&ours[1..]), median(&theirs[1..])))
}

fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let usage = run_child(command)?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    Ok(Cost { milliseconds, peak_mebibytes: peak_mebibytes(&usage) })
}

/// What a command that must succeed has used.
fn run_child(command: &mut Command) -> Result<libc::rusage> {
    let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::uninit());
    // SAFETY: both pointers are valid for writes, and nothing else waits for this child.
    if unsafe { libc::wait4(child.id().try_into()?, &mut status, 0, usage.as_mut_ptr()) } < 0 {
        return Err(io::Error::last_os_error().into());
    }
    ensure!(status == 0, "{command:?} failed");
    // SAFETY: `wait4` succeeded, so it filled the structure.
    Ok(unsafe { usage.assume_init() })
}

fn peak_mebibytes(usage: &libc::rusage) -> f64 {
    let units_per_mebibyte = if cfg!(target_os = "macos") { 1048576.0 } else { 1024.0 };
    usage.ru_maxrss as f64 / units_per_mebibyte
}

fn median(costs: &[Cost]) -> Cost {
    let middle = |figure: fn(&Cost) -> f64| {
        let mut sorted: Vec<_> = costs.iter().map(figure).collect();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    };
    Cost { milliseconds: middle(|c| c.milliseconds), peak_mebibytes: middle(|c| c.peak_mebibytes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(milliseconds: f64, peak_mebibytes: f64) -> Cost {
        Cost { milliseconds, peak_mebibytes }
    }

    #[test]
    fn speed_is_judged_by_the_geometric_mean_and_memory_by_each_program() {
        let slow = (cost(1.0, 1.0), cost(2.0, 9.0));
        assert!(judge(&[slow, (cost(1.0, 1.0), cost(113.0, 2.0))]).is_ok());
        assert!(judge(&[slow, (cost(1.0, 1.0), cost(112.0, 2.0))]).is_err());
        assert!(judge(&[slow, (cost(1.0, 3.0), cost(113.0, 2.0))]).is_err());
    }

    #[test]
    fn each_figure_has_its_own_median() {
        let found = median(&[cost(90.0, 1.0), cost(1.0, 8.0), cost(2.0, 6.0), cost(4.0, 7.0)]);
        assert_eq!((found.milliseconds, found.peak_mebibytes), (3.0, 6.5));
    }

    #[test]
    fn a_failed_compile_is_not_timed() {
        assert!(measure(&mut command("true")).unwrap().peak_mebibytes > 0.1);
        assert!(measure(&mut command("false")).is_err());
    }
}
