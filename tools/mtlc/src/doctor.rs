//! `mtlc doctor`: what was found, what is missing, and the command that mends it.

mod cases;
mod child;
mod self_test;
mod timings;

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Args;
use mtlc_apple::{Fault, Toolchain};
use mtlc_format::{
    executable::{Executable, Library, MslSource, Pipeline},
    target::{MslVersion, Target},
};
use mtlc_runtime::{
    CpuOptions, Device, ElementType, Error, Grid, MetalOptions, Program, RunOptions, Value,
};

const PROBE: &str = "\
#include <metal_stdlib>
using namespace metal;

struct Bindings
{
    device uint* out [[id(0)]];
};

kernel void probe(constant Bindings& bindings [[buffer(0)]], uint3 id [[thread_position_in_grid]])
{
    bindings.out[id.x] = id.x + 1u;
}
";

#[derive(Args)]
pub struct DoctorArgs {
    /// Also run tests of values on the default device: all, or those with NAME in their names
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    self_test: Option<String>,
}

/// The state of one thing that mtlc uses, with the lines that describe it.
enum Finding {
    Works(String),
    /// mtlc does its job without it.
    Absent(String),
    Broken(String),
}

/// Tries each outside tool. Fails if one that is needed, or one that is installed, does not work.
pub fn run(args: &DoctorArgs) -> Result<ExitCode> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "mtlc {}", env!("CARGO_PKG_VERSION"))?;
    let mut status = ExitCode::SUCCESS;
    let tools = apple_tools()?;
    let version = match &tools {
        Finding::Works(details) => details.lines().last().map(String::from),
        _ => None,
    };
    let mut findings = vec![("Apple's Metal tools", tools), ("CPU device", cpu_device())];
    if cfg!(target_vendor = "apple") {
        findings.push(("Metal device", metal_device()));
    }
    for (subject, finding) in findings {
        let (state, details) = match finding {
            Finding::Works(details) => ("working", details),
            Finding::Absent(details) => ("not found", details),
            Finding::Broken(details) => {
                status = ExitCode::FAILURE;
                ("not working", details)
            }
        };
        writeln!(stdout, "\n{subject}: {state}")?;
        details.lines().try_for_each(|line| writeln!(stdout, "  {line}"))?;
    }
    if let Some(filter) = &args.self_test
        && !self_test::run(filter, version.as_deref())?
    {
        status = ExitCode::FAILURE;
    }
    Ok(status)
}

fn apple_tools() -> Result<Finding> {
    const CONSEQUENCE: &str = "executables carry MSL source only, which Metal compiles on load";
    Ok(match Toolchain::find(&mtlc_apple::Options::new(Target::default(), None, false)?) {
        Ok(tools) => Finding::Works(format!("{}\n{}", tools.program().display(), tools.version())),
        Err(missing) if missing.fault == Fault::Absent => {
            Finding::Absent(format!("{missing}\n{CONSEQUENCE}"))
        }
        Err(missing) => Finding::Broken(format!("{missing:#}\n{CONSEQUENCE}")),
    })
}

fn cpu_device() -> Finding {
    let clang = match mtlc_support::clang::find().map_err(|it| Error::NoClang { chosen: it.chosen })
    {
        Ok(clang) => clang,
        // Kernels run on Metal there.
        Err(error @ Error::NoClang { chosen: None }) if cfg!(target_vendor = "apple") => {
            return Finding::Absent(error.to_string());
        }
        Err(error) => return Finding::Broken(error.to_string()),
    };
    let mut options = CpuOptions::default();
    // A cached library would hide a clang that has since broken.
    options.cache_folder = None;
    probe(&Device::cpu(options), clang.display())
}

fn metal_device() -> Finding {
    let mut options = MetalOptions::default();
    options.cache_folder = None;
    match Device::metal(&options) {
        Ok(device) => probe(&device, device.name()),
        Err(error) => Finding::Broken(error.to_string()),
    }
}

fn probe(device: &Device, compiler: impl Display) -> Finding {
    match run_probe(device) {
        Ok(()) => {
            Finding::Works(format!("{compiler} compiled a kernel, and it gave the right result"))
        }
        Err(error) => Finding::Broken(format!("{error:#}")),
    }
}

fn run_probe(device: &Device) -> Result<()> {
    let source = MslSource { version: MslVersion::default().code(), code: PROBE.into() };
    let executable = Executable {
        pipelines: vec![Pipeline {
            name: "probe".into(),
            entry_point: "probe".into(),
            threadgroup_size: [2, 1, 1],
            immutable_bindings: vec![false],
            ..Pipeline::default()
        }],
        libraries: vec![Library { source: Some(source), ..Library::default() }],
        source_files: Vec::new(),
    };
    let module = device.load(Program::from_parts(executable, None, None)?);
    let mut arguments = [Value::new(ElementType::I32, vec![4], vec![0; 16])?];
    module.dispatch(
        "probe",
        &mut arguments,
        Grid::Threadgroups([2, 1, 1]),
        &RunOptions::default(),
    )?;
    let expected = [1u32, 2, 3, 4].map(u32::to_le_bytes).concat();
    ensure!(arguments[0].bytes() == expected, "a test kernel gave a wrong result");
    Ok(())
}
