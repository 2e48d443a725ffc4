//! How mtlc's time and memory follow the number of kernels, the number of workers and the cache.

use std::{fs, io, path::PathBuf, process::Command};

use anyhow::{Result, ensure};

use super::{Cost, measure, median};
use crate::{process::command, target};

/// The most that ten times the kernels may cost.
const MAX_GROWTH: f64 = 11.0;
/// The least speed-up of two workers over one.
const REQUIRED_OF_TWO_WORKERS: f64 = 1.6;
/// The least speed-up of an unchanged rebuild over a cold build.
const REQUIRED_OF_THE_CACHE: f64 = 10.0;

/// Prints a table, and fails if mtlc misses one of the bounds above.
pub fn measure_all(runs: u32) -> Result<()> {
    let (hundred, thousand) = (write_input(100)?, write_input(1000)?);
    let cache = target("bench/cache");
    let compile = |input: &PathBuf, workers: &str| {
        let mut mtlc = command(target("release/mtlc"));
        mtlc.arg("compile").arg(input).arg("-o").arg(target("bench/out.mtl1"));
        mtlc.args(["--metallib", "never", "-j", workers]).arg("--cache-dir").arg(&cache);
        mtlc
    };
    let cold = |mut mtlc: Command| {
        match fs::remove_dir_all(&cache) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed?,
        }
        measure(&mut mtlc)
    };
    let mut rounds = Vec::new();
    for _ in 0..runs {
        rounds.push([
            cold(compile(&hundred, "1"))?,
            cold(compile(&thousand, "1"))?,
            cold(compile(&thousand, "2"))?,
            measure(&mut compile(&thousand, "2"))?,
        ]);
    }
    let costs =
        [0, 1, 2, 3].map(|row| median(&rounds.iter().map(|round| round[row]).collect::<Vec<_>>()));

    println!("Medians of {runs} runs, taken in turns, without Apple's tools.\n");
    println!("| Kernels | Workers | Cache |      ms |    MiB |");
    println!("|--------:|--------:|-------|--------:|-------:|");
    let rows = [(100, 1, "empty"), (1000, 1, "empty"), (1000, 2, "empty"), (1000, 2, "full")];
    for ((kernels, workers, cache), cost) in rows.into_iter().zip(costs) {
        let Cost { milliseconds, peak_mebibytes } = cost;
        println!(
            "| {kernels:>7} | {workers:>7} | {cache:<5} | {milliseconds:>7.1} | {peak_mebibytes:>6.1} |"
        );
    }
    judge(costs)
}

fn judge([hundred, thousand, two_workers, rebuild]: [Cost; 4]) -> Result<()> {
    let time = thousand.milliseconds / hundred.milliseconds;
    let memory = thousand.peak_mebibytes / hundred.peak_mebibytes;
    let parallel = thousand.milliseconds / two_workers.milliseconds;
    let cached = two_workers.milliseconds / rebuild.milliseconds;
    println!(
        "\nTen times the kernels take {time:.1} times the time and {memory:.1} times the memory.\n\
         Two workers are {parallel:.2} times as fast as one.\n\
         An unchanged rebuild is {cached:.0} times as fast as a cold build."
    );
    ensure!(
        time.max(memory) <= MAX_GROWTH,
        "ten times the kernels must cost at most {MAX_GROWTH} times as much"
    );
    ensure!(
        parallel >= REQUIRED_OF_TWO_WORKERS,
        "two workers must be at least {REQUIRED_OF_TWO_WORKERS} times as fast as one"
    );
    ensure!(
        cached >= REQUIRED_OF_THE_CACHE,
        "an unchanged rebuild must be at least {REQUIRED_OF_THE_CACHE} times as fast as a cold build"
    );
    Ok(())
}

fn write_input(kernels: u32) -> Result<PathBuf> {
    let path = target(&format!("bench/kernels-{kernels}.mlir"));
    let kernels: String = (0..kernels).map(kernel).collect();
    fs::write(&path, format!("gpu.module @kernels {{\n{kernels}}}\n"))?;
    Ok(path)
}

/// A guarded row reduction. Its constant makes it unlike every other.
fn kernel(number: u32) -> String {
    format!(
        "  gpu.func @row_{number}(%in: memref<?x64xf32>, %out: memref<?xf32>, %rows: index) kernel
      attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
    %row = gpu.global_id x
    %inside = arith.cmpi ult, %row, %rows : index
    scf.if %inside {{
      %first = arith.constant 0 : index
      %step = arith.constant 1 : index
      %width = arith.constant 64 : index
      %start = arith.constant {number}.5 : f32
      %sum = scf.for %column = %first to %width step %step iter_args(%partial = %start) -> f32 {{
        %x = memref.load %in[%row, %column] : memref<?x64xf32>
        %term = math.exp %x : f32
        %next = arith.addf %partial, %term : f32
        scf.yield %next : f32
      }}
      memref.store %sum, %out[%row] : memref<?xf32>
    }}
    gpu.return
  }}
"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bound_is_judged() {
        let passes = |milliseconds: [f64; 4], memory: f64| {
            let mut costs =
                milliseconds.map(|milliseconds| Cost { milliseconds, peak_mebibytes: 1.0 });
            costs[1].peak_mebibytes = memory;
            judge(costs).is_ok()
        };
        assert!(passes([10.0, 100.0, 60.0, 5.0], 10.0));
        assert!(!passes([10.0, 100.0, 60.0, 5.0], 12.0));
        assert!(!passes([9.0, 100.0, 60.0, 5.0], 10.0));
        assert!(!passes([10.0, 100.0, 65.0, 5.0], 10.0));
        assert!(!passes([10.0, 100.0, 60.0, 7.0], 10.0));
    }
}
