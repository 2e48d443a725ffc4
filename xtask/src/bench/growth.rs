//! How mtlc's time and memory follow the size of one function.

mod inputs;

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result, ensure};

use self::inputs::{AXES, Axis};
use super::{peak_mebibytes, run_child};
use crate::{process::command, target};

/// The most that ten times the input may cost.
const MAX_GROWTH: f64 = 15.0;
/// The large inputs take seconds each.
const MOST_RUNS: u32 = 3;

/// What one compilation took.
struct Sample {
    /// Of the CPU, children included.
    milliseconds: f64,
    peak_mebibytes: f64,
    /// The part of the time that each outside library took.
    shares: BTreeMap<String, f64>,
}

impl Sample {
    fn own_milliseconds(&self) -> f64 {
        self.milliseconds * (1.0 - self.shares.values().sum::<f64>())
    }
}

/// Prints a table, and fails if memory or time grows too fast on an axis, unless outside libraries
/// account for the time.
pub fn measure_all(runs: u32) -> Result<()> {
    let runs = runs.clamp(1, MOST_RUNS);
    println!("The least CPU time of {runs} runs with one worker, for a size and ten times that.\n");
    println!("| Axis | Size | ms | ms at 10x | Time | Own time | Memory | Outside shares at 10x |");
    println!("|---|--:|--:|--:|--:|--:|--:|---|");
    let mut missed = Vec::new();
    for axis in AXES {
        let (small, large) =
            (best_of(runs, axis, axis.size)?, best_of(runs, axis, 10 * axis.size)?);
        let [time, own_time, memory] = growth(&small, &large);
        let shares = large.shares.iter().filter(|&(_, &share)| share >= 0.05);
        let shares = shares.map(|(library, share)| format!("{library} {:.0}%", 100.0 * share));
        println!(
            "| {} | {} | {:.0} | {:.0} | {time:.1} | {own_time:.1} | {memory:.1} | {} |",
            axis.name,
            axis.size,
            small.milliseconds,
            large.milliseconds,
            shares.collect::<Vec<_>>().join(", "),
        );
        missed.extend((!is_linear(&small, &large)).then_some(axis.name));
    }
    ensure!(
        missed.is_empty(),
        "ten times the input must cost at most {MAX_GROWTH} times as much: {}",
        missed.join("; ")
    );
    Ok(())
}

/// The ratios of all time, of mtlc's own time, and of memory.
fn growth(small: &Sample, large: &Sample) -> [f64; 3] {
    [
        large.milliseconds / small.milliseconds,
        large.own_milliseconds() / small.own_milliseconds(),
        large.peak_mebibytes / small.peak_mebibytes,
    ]
}

fn is_linear(small: &Sample, large: &Sample) -> bool {
    let [time, own_time, memory] = growth(small, large);
    time.min(own_time) <= MAX_GROWTH && memory <= MAX_GROWTH
}

fn best_of(runs: u32, axis: &Axis, size: usize) -> Result<Sample> {
    let (input, log) = (target(&format!("bench/growth.{}", axis.suffix)), target("bench/timing"));
    fs::write(&input, (axis.write)(size))?;
    let sample = |_| {
        let mut mtlc = command(target("release/mtlc"));
        mtlc.arg("compile").arg(&input).arg("-o").arg(target("bench/out.mtl1"));
        mtlc.args(["--no-cache", "--metallib", "never", "-j", "1", "--timing"]);
        let outcome = run_child(mtlc.stderr(fs::File::create(&log)?));
        let table = fs::read_to_string(&log)?;
        let usage = outcome.with_context(|| format!("{} of size {size}: {table}", axis.name))?;
        let times = [usage.ru_utime, usage.ru_stime].into_iter();
        Ok(Sample {
            milliseconds: times.map(|it| it.tv_sec as f64 * 1e3 + it.tv_usec as f64 / 1e3).sum(),
            peak_mebibytes: peak_mebibytes(&usage),
            shares: shares(&table).with_context(|| format!("cannot read these times: {table}"))?,
        })
    };
    let samples = (0..runs).map(sample).collect::<Result<Vec<_>>>()?.into_iter();
    samples.min_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds)).context("there was no run")
}

/// The outside libraries in a table of `--timing`, each with its part of the whole.
fn shares(table: &str) -> Option<BTreeMap<String, f64>> {
    let rows = table.lines().filter_map(|line| line.split_once(" ms  in "));
    let rows = rows.map(|(time, name)| Some((name.to_owned(), time.trim().parse().ok()?)));
    let mut times: BTreeMap<String, f64> = rows.collect::<Option<_>>()?;
    let whole = times.remove("all, by the clock")?;
    Some(times.into_iter().map(|(name, time)| (name, time / whole)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(milliseconds: f64, peak_mebibytes: f64, in_clang: f64) -> Sample {
        let table = format!(
            "1.0 ms  parse\n {in_clang} ms  in clang\n{milliseconds} ms  in all, by the clock\n"
        );
        Sample { milliseconds, peak_mebibytes, shares: shares(&table).unwrap() }
    }

    #[test]
    fn only_outside_libraries_excuse_time_and_nothing_excuses_memory() {
        let small = sample(100.0, 10.0, 50.0);
        assert!(is_linear(&small, &sample(1490.0, 149.0, 60.0)));
        assert!(is_linear(&small, &sample(5000.0, 10.0, 4500.0)));
        assert!(!is_linear(&small, &sample(1510.0, 10.0, 750.0)));
        assert!(!is_linear(&small, &sample(1000.0, 151.0, 500.0)));
    }
}
