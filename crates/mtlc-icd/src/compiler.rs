//! Runs `mtlc`.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use mtlc_format::opencl_program::Stage;
use mtlc_runtime::{Module, Program};
use mtlc_support::{clang::locate, process};

use crate::device::Device;

/// The name under which `#include` finds a header, and its text.
pub type Header = (Vec<u8>, Vec<u8>);

/// Why there is no result, and what to tell the user.
pub enum Failure {
    NoCompiler(String),
    Options(String),
    Rejected(String),
}

impl Failure {
    pub fn log(&self) -> &str {
        let (Self::NoCompiler(log) | Self::Options(log) | Self::Rejected(log)) = self;
        log
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Rejected(format!("error: cannot run mtlc: {error}\n"))
    }
}

/// `MTLC`, or else the one beside the library, in `../bin`, or on `PATH`.
pub fn find(device: &Device) -> Result<PathBuf, Failure> {
    if let Some(chosen) = env::var_os("MTLC").filter(|name| !name.is_empty()) {
        let problem = format!("error: MTLC is `{}`, which is not a program\n", chosen.display());
        return locate(chosen.as_ref()).ok_or(Failure::NoCompiler(problem));
    }
    let near =
        device.library_folder.iter().flat_map(|it| [it.join("mtlc"), it.join("../bin/mtlc")]);
    let problem =
        "error: `mtlc` is not beside libmtlc_opencl, in ../bin or on PATH; name it in MTLC\n";
    near.chain(["mtlc".into()])
        .find_map(|path| locate(&path))
        .ok_or_else(|| Failure::NoCompiler(problem.into()))
}

/// The binary of a program that is made of sources and binaries, and its log.
pub fn build(
    device: &Device,
    inputs: &[&[u8]],
    headers: &[Header],
    flags: &[OsString],
    stage: Stage,
) -> Result<(Vec<u8>, String), Failure> {
    let folder = tempfile::Builder::new().prefix("mtlc-opencl").tempdir()?;
    let mut command = Command::new(find(device)?);
    command.arg("opencl-program").arg(format!("--stage={stage:?}").to_lowercase());
    if !headers.is_empty() {
        command.arg("-I").arg(write_headers(folder.path(), headers)?);
    }
    command.args(device.absent().map(|name| format!("--absent={name}")));
    command.arg("--define=__OPENCL_VERSION__=300").args(flags);
    for (number, input) in inputs.iter().enumerate() {
        let path = folder.path().join(number.to_string());
        fs::write(&path, input)?;
        command.arg(path);
    }
    run(&mut command, Stdio::null())
}

/// One kernel of the executable program `binary`, ready to run. `flags` say how it is launched.
pub fn specialize(
    device: &Device,
    binary: &[u8],
    kernel: &str,
    flags: &[String],
    flushes_denormals: bool,
) -> Result<Module, Failure> {
    let folder = tempfile::Builder::new().prefix("mtlc-opencl").tempdir()?;
    let [input, output] = ["program", "kernel.mtl1"].map(|name| folder.path().join(name));
    fs::write(&input, binary)?;
    let mut command = Command::new(find(device)?);
    // The path of an input would be part of the cache's key.
    command.args(["compile", "-x", "cl", "-", "--quiet", "--metallib=never", "--kernel", kernel]);
    command.args(flags).args(device.checks.then_some("-g3")).arg("-o").arg(&output);
    command.args((device.properties.simd_width != Some(32)).then_some("--gpu-family=mac2"));
    command.args((device.kind == "vulkan").then_some("--emit=spirv=.")).current_dir(folder.path());
    run(&mut command, File::open(input)?.into())?;
    let load = |program: Program| {
        let module = device.runtime.load(program.with_flushed_denormals(flushes_denormals));
        module.compile(kernel).map(|()| module)
    };
    Program::open(&output).and_then(load).map_err(|error| Failure::Rejected(error.to_string()))
}

/// What it prints on standard output, and on standard error.
fn run(command: &mut Command, input: Stdio) -> Result<(Vec<u8>, String), Failure> {
    let output = process::output_from(input, command, process::patience())?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok((output.stdout, log)),
        Some(1) => Err(Failure::Rejected(log)),
        Some(2) => Err(Failure::Options(log)),
        _ => Err(Failure::Rejected(format!("{log}error: mtlc has crashed ({})\n", output.status))),
    }
}

/// Gives the folder to search. It lies so deep in `top` that no `..` in a name leads outside.
fn write_headers(top: &Path, headers: &[Header]) -> Result<PathBuf, Failure> {
    let names = Vec::from_iter(headers.iter().map(|(name, _)| Path::new(OsStr::from_bytes(name))));
    if let Some(name) = names.iter().find(|name| name.has_root() || name.file_name().is_none()) {
        let name = name.display();
        return Err(Failure::Rejected(format!("error: `{name}` is no relative name of a file\n")));
    }
    let steps_up =
        |name: &&Path| name.components().filter(|it| *it == Component::ParentDir).count();
    let folder = top.join("headers/".repeat(1 + names.iter().map(steps_up).max().unwrap_or(0)));
    fs::create_dir_all(&folder)?;
    // Of two with one name, the first counts.
    for (name, (_, text)) in names.iter().zip(headers).rev() {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)?;
    }
    Ok(folder)
}
