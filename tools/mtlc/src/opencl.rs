//! OpenCL's build options, which have one dash: `-cl-std=CL3.0`.

use std::ffi::OsString;

/// Spells each such option as the flag that clap reads. What follows `--` is left alone.
pub fn respell(arguments: Vec<OsString>) -> Vec<OsString> {
    let mut has_ended = false;
    let respell = |argument: OsString| {
        has_ended |= argument == "--";
        match argument.to_str().filter(|_| !has_ended) {
            Some(text) if text.starts_with("-cl-") || matches!(text, "-w" | "-Werror") => {
                format!("--opencl-option={text}").into()
            }
            _ => argument,
        }
    };
    arguments.into_iter().map(respell).collect()
}

/// Reads `KERNEL.ARG=BYTES`.
pub fn local_memory(text: &str) -> Result<(String, String, u32), &'static str> {
    let parts = text.split_once('=').and_then(|(name, bytes)| Some((name.split_once('.')?, bytes)));
    let ((kernel, argument), bytes) = parts.ok_or("expected KERNEL.ARG=BYTES")?;
    let bytes = bytes.parse().ok().filter(|&bytes| bytes > 0);
    Ok((kernel.to_owned(), argument.to_owned(), bytes.ok_or("BYTES must be a positive number")?))
}
