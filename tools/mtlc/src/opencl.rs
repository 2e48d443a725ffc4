//! OpenCL's build options, which have one dash: `-cl-std=CL3.0`.

use std::ffi::OsString;

use mtlc_driver::Error;

/// The options that give up what `--math strict` keeps.
const RELAXING: [&str; 3] =
    ["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-finite-math-only"];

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

/// Refuses an option that contradicts `--math strict`.
pub fn check_strict(options: &[String]) -> Result<(), Error> {
    let Some(option) = options.iter().find(|option| RELAXING.contains(&option.as_str())) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "{option} contradicts --math strict; drop one. Without --math, inputs that are not OpenCL C \
         stay strict"
    )))
}

/// Reads `KERNEL.ARG=BYTES`.
pub fn local_memory(text: &str) -> Result<(String, String, u32), &'static str> {
    let parts = text.split_once('=').and_then(|(name, bytes)| Some((name.split_once('.')?, bytes)));
    let ((kernel, argument), bytes) = parts.ok_or("expected KERNEL.ARG=BYTES")?;
    let bytes = bytes.parse().ok().filter(|&bytes| bytes > 0);
    Ok((kernel.to_owned(), argument.to_owned(), bytes.ok_or("BYTES must be a positive number")?))
}
