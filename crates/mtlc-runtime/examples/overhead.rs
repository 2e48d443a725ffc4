//! Measures what the runtime itself costs, and fails if its pools miss their bounds.
//!
//! `cargo xtask bench runtime` runs it on the executable of `test/runtime/capi/Inputs/program.mlir`.

use std::{
    env,
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use mtlc_runtime::{
    Buffer, CpuOptions, Device, ElementType, Error, Grid, MetalOptions, Module, Program,
    RunOptions, Value,
};

const KERNEL: &str = "axpy.rows";
const DISPATCHES: usize = 2000;
const LOOKUPS: usize = 51;
const LEAST_HIT_RATE: f64 = 0.9;
const MOST_LOOKUP_RATIO: f64 = 0.01;

fn main() -> Result<ExitCode, Error> {
    let path = env::args_os().nth(1).expect("the first argument is the executable");
    // With a cache on disk, building a pipeline would be only loading one.
    let (mut cpu, mut metal) = (CpuOptions::default(), MetalOptions::default());
    (cpu.cache_folder, metal.cache_folder) = (None, None);
    let gpu =
        if cfg!(target_vendor = "apple") { Device::metal(&metal) } else { Device::open("vulkan") };

    println!(
        "Times are medians, of {DISPATCHES} dispatches of 4 threads and {LOOKUPS} look-ups.\n"
    );
    println!(
        "| Device | Dispatch on buffers | On host arrays | Starting one | In a chain | Pool hits | Build | Look-up | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut status = ExitCode::SUCCESS;
    for device in [Device::cpu(cpu), gpu?] {
        if !measure(&device, path.as_ref())? {
            eprintln!(
                "error: on {}, the pool must serve over {LEAST_HIT_RATE} of the requests, and a \
                 look-up take under {MOST_LOOKUP_RATIO} of a build",
                device.name()
            );
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

/// Prints a row, and says whether it is within the bounds.
fn measure(device: &Device, path: &Path) -> Result<bool, Error> {
    let load = || Program::open(path).map(|program| device.load(program));
    let module = load()?;
    let in_buffer = || Value::in_buffer(ElementType::F32, vec![1, 4], &Buffer::zeroed(device, 16)?);
    let mut in_buffers = arguments(in_buffer)?;
    // Some drivers, lavapipe among them, leave most of the building to the first dispatch.
    let first = time(|| dispatch(&module, &mut in_buffers))?;
    let lookup = median(LOOKUPS, || load().and_then(|fresh| time(|| fresh.compile(KERNEL))))?;

    // The pool starts empty, so its first misses count.
    for index in 0..DISPATCHES as u64 {
        let rows = 1 + index * 37 % 4000;
        dispatch(&module, &mut arguments(|| on_host(rows))?)?;
    }
    let statistics = device.statistics();
    let requests = statistics.buffers_reused + statistics.buffers_allocated;
    let hit_rate = statistics.buffers_reused as f64 / requests as f64;

    let overhead = |mut arguments: [Value; 3]| {
        median(DISPATCHES, || time(|| dispatch(&module, &mut arguments)))
    };
    let (starting, chained) = chain(&module, &in_buffers)?;
    let (resident, copied) = (overhead(in_buffers)?, overhead(arguments(|| on_host(1))?)?);
    let build = first.saturating_sub(resident);
    let ratio = lookup.div_duration_f64(build);
    println!(
        "| {} | {resident:.1?} | {copied:.1?} | {starting:.1?} | {chained:.1?} | {:.1}% | \
         {build:.1?} | {lookup:.1?} | {:.3}% |",
        device.name(),
        100.0 * hit_rate,
        100.0 * ratio
    );
    Ok(hit_rate > LEAST_HIT_RATE && ratio < MOST_LOOKUP_RATIO)
}

/// The time to start a dispatch, and that of each in a chain of started ones.
fn chain(module: &Module, arguments: &[Value]) -> Result<(Duration, Duration), Error> {
    let (grid, options, first) =
        (Grid::Threadgroups([1; 3]), RunOptions::default(), Instant::now());
    let start = || module.start_dispatch(KERNEL, arguments.into(), grid, &options, &[]).map(drop);
    let starting = median(DISPATCHES, || time(start))?;
    module.device().finish()?;
    Ok((starting, first.elapsed() / DISPATCHES as u32))
}

fn on_host(rows: u64) -> Result<Value, Error> {
    Value::new(ElementType::F32, vec![rows, 4], vec![0; 16 * rows as usize])
}

fn arguments(array: impl Fn() -> Result<Value, Error>) -> Result<[Value; 3], Error> {
    Ok([Value::new(ElementType::F32, Vec::new(), vec![0; 4])?, array()?, array()?])
}

fn dispatch(module: &Module, arguments: &mut [Value]) -> Result<(), Error> {
    let grid = Grid::Threadgroups([1; 3]);
    module.dispatch(KERNEL, arguments, grid, &RunOptions::default()).map(drop)
}

fn time(work: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

fn median(
    count: usize,
    sample: impl FnMut() -> Result<Duration, Error>,
) -> Result<Duration, Error> {
    let mut times = std::iter::repeat_with(sample).take(count).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    Ok(times[count / 2])
}
