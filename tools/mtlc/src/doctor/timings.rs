//! Three timings for the self-test's report: a small call, memory, and arithmetic.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use super::child::mtlc;

/// The next size has eight times the work, and is tried while a call takes less than this.
const QUICK_SECONDS: f64 = 0.01;

/// What `mtlc run --benchmark=json` prints.
struct Timing(serde_json::Value);

impl Timing {
    fn get(&self, key: &str) -> Result<f64> {
        self.0[key].as_f64().with_context(|| format!("a timing has no `{key}`"))
    }

    /// Billions of `key` in a second.
    fn rate(&self, key: &str) -> Result<f64> {
        Ok(self.get(key)? / self.get("seconds")? / 1e9)
    }
}

/// Lines of the report, each with its label. Values are checked before a time counts.
pub fn measure(folder: &Path) -> Result<Vec<(&'static str, String)>> {
    fs::write(folder.join("timings.mlir"), include_str!("timings.mlir"))?;
    mtlc(folder, ["compile", "timings.mlir", "-o", "timings.mtl1", "--emit=spirv=timings"])?;
    let add = |count: usize| time(folder, "add", &count.to_string(), 2);
    let multiply = |size: usize| time(folder, "product", &format!("{size}x{size}"), size);

    let latency = add(4)?.get("latency_seconds")?;
    let (count, sum) = largest(&[1 << 18, 1 << 21, 1 << 24], add)?;
    let (size, product) = largest(&[128, 256, 512, 1024, 2048], multiply)?;
    Ok(vec![
        ("call", format!("{:.0} us for one small dispatch and its wait", latency * 1e6)),
        ("memory", format!("{:.1} GB/s in a sum of two arrays of {count} f32", sum.rate("bytes")?)),
        ("product", format!("{:.1} GFLOP/s at {size}x{size} f32", product.rate("operations")?)),
    ])
}

/// The timing at the largest of `sizes` that the device gets through quickly.
fn largest(sizes: &[usize], time: impl Fn(usize) -> Result<Timing>) -> Result<(usize, Timing)> {
    let mut found = (sizes[0], time(sizes[0])?);
    for &size in &sizes[1..] {
        if found.1.get("seconds")? < QUICK_SECONDS {
            found = (size, time(size)?);
        }
    }
    Ok(found)
}

/// Times `function` on two arrays of ones, for which each element of its result is `expected`.
fn time(folder: &Path, function: &str, shape: &str, expected: usize) -> Result<Timing> {
    let (ones, expected) =
        (format!("--input={shape}xf32=1"), format!("--expect={shape}xf32={expected}"));
    let run = ["run", "timings.mtl1", "--function", function, &ones, &ones, &expected];
    let flags = ["--benchmark=json", "--benchmark-time=0.1", "--timeout=60"];
    Ok(Timing(serde_json::from_str(&mtlc(folder, run.into_iter().chain(flags))?)?))
}
