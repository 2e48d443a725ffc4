//! `mtlc doctor`: what was found, what is missing, and the command that mends it.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use mtlc_apple::{Fault, Toolchain};
use mtlc_format::{
    executable::{Executable, Library, MslSource, Pipeline},
    target::{MslVersion, Target},
};
use mtlc_runtime::{CpuOptions, Device, ElementType, Grid, Program, RunOptions, Value};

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

/// The state of one thing that mtlc uses, with the lines that describe it.
enum Finding {
    Works(String),
    /// mtlc does its job without it.
    Absent(String),
    Broken(String),
}

/// Tries each outside tool. Fails if one that is needed, or one that is installed, does not work.
pub fn run() -> Result<ExitCode> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "mtlc {}", env!("CARGO_PKG_VERSION"))?;
    let mut status = ExitCode::SUCCESS;
    for (subject, finding) in
        [("Apple's Metal tools", apple_tools()?), ("CPU device", cpu_device())]
    {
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
    let tried = mtlc_runtime::find_clang().map_err(anyhow::Error::from).and_then(|clang| {
        run_probe()?;
        Ok(format!("{} compiled a kernel, and it gave the right result", clang.display()))
    });
    tried.map_or_else(|error| Finding::Broken(format!("{error:#}")), Finding::Works)
}

fn run_probe() -> Result<()> {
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
    let mut options = CpuOptions::default();
    // A cached library would hide a clang that has since broken.
    options.cache_folder = None;
    let module = Device::cpu(options).load(Program::from_parts(executable, None, None)?);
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
