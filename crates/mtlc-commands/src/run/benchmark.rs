//! `--benchmark` and `--statistics`: what was measured, as one line.

use std::{path::Path, time::Duration};

use mtlc_runtime::{Statistics, Timing};
use serde_json::json;

use super::args::ReportFormat;

/// `name` is the function or kernel of `file` that ran.
pub fn describe(
    format: ReportFormat,
    file: &Path,
    name: &str,
    device: &str,
    timing: &Timing,
) -> String {
    let Timing { median, samples, calls_per_sample, bytes, operations, .. } = *timing;
    let (file, seconds) = (file.to_string_lossy(), median.as_secs_f64());
    match format {
        ReportFormat::Json => json!({
            "file": file,
            "function": name,
            "device": device,
            "seconds": seconds,
            "latency_seconds": timing.latency.as_secs_f64(),
            "samples": samples,
            "calls_per_sample": calls_per_sample,
            "bytes": bytes,
            "operations": operations,
        })
        .to_string(),
        ReportFormat::Text => format!(
            "{file}: {name}: {} (median of {samples} samples on {device})",
            rates(seconds, bytes, operations)
        ),
    }
}

/// What a device was given between two moments, which were `elapsed` apart.
pub fn work(before: Statistics, after: Statistics, elapsed: Duration) -> String {
    format!(
        "dispatches {}, waits {}, bytes to the device {}, to the host {}, copied {}; {} us",
        after.dispatches - before.dispatches,
        after.waits - before.waits,
        after.bytes_to_device - before.bytes_to_device,
        after.bytes_to_host - before.bytes_to_host,
        after.bytes_copied - before.bytes_copied,
        rounded(elapsed.as_secs_f64() * 1e6),
    )
}

fn rates(seconds: f64, bytes: u64, operations: Option<u64>) -> String {
    let mut text = format!("{} us", rounded(seconds * 1e6));
    // A function that dispatches nothing may take no time on a GPU's clock.
    if seconds > 0.0 {
        for (count, unit) in [(Some(bytes), "GB/s"), (operations, "GFLOP/s")] {
            text.extend(count.map(|n| format!(", {} {unit}", rounded(n as f64 / seconds / 1e9))));
        }
    }
    text
}

/// At least three significant digits, and no exponent.
fn rounded(number: f64) -> String {
    let decimals = if number > 0.0 { 2.0 - number.log10().floor() } else { 0.0 };
    format!("{number:.*}", decimals as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_counts_over_the_time() {
        assert_eq!(rates(25e-6, 50_000_000, Some(1000)), "25.0 us, 2000 GB/s, 0.0400 GFLOP/s");
        assert_eq!(rates(2.0, 3_000_000_000, None), "2000000 us, 1.50 GB/s");
        assert_eq!(rates(0.0, 8, Some(0)), "0 us");
    }
}
