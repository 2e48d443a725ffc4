//! Running kernels and functions.

use std::ptr;

use mtlc_runtime::Value;

use crate::{
    handles::{Entry, Function, Kernel},
    options::{GridKind, Launch, RawGrid, RawOptions, run_options},
    pointer::{give_if_wanted, items, items_mut, release, required, store},
    status::{Failure, Status, guard},
    value::{Arguments, RawValue, Returned},
};

pub struct Results(Vec<Returned>);

impl Results {
    pub fn new(values: impl IntoIterator<Item = Value>) -> Self {
        Self(values.into_iter().map(Returned::new).collect())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_kernel_threadgroup_size(
    kernel: Option<&Kernel>,
    size: *mut u32,
) -> Status {
    guard(|| {
        let Kernel(Entry { module, name, .. }) = required(kernel, "kernel")?;
        // SAFETY: The crate's contract.
        let size = unsafe { items_mut(size, 3, "size") }?;
        size.copy_from_slice(&module.program().threadgroup_size(name)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_dispatch_threadgroups(
    kernel: Option<&Kernel>,
    dimensions: usize,
    counts: *const u32,
    arguments: *const RawValue,
    argument_count: usize,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        let (size, kind) = (axes(counts, dimensions, "counts")?, GridKind::THREADGROUPS);
        let grid = RawGrid { kind, dimensions, size, offset: [0; 3], buffer: ptr::null() };
        dispatch(kernel, &grid, arguments, argument_count, None)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_dispatch_threads(
    kernel: Option<&Kernel>,
    dimensions: usize,
    global_size: *const u32,
    global_offset: *const u32,
    arguments: *const RawValue,
    argument_count: usize,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        let size = axes(global_size, dimensions, "global_size")?;
        let offset = match global_offset.is_null() {
            true => [0; 3],
            false => axes(global_offset, dimensions, "global_offset")?,
        };
        let grid =
            RawGrid { kind: GridKind::THREADS, dimensions, size, offset, buffer: ptr::null() };
        dispatch(kernel, &grid, arguments, argument_count, None)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_dispatch_with(
    kernel: Option<&Kernel>,
    grid: Option<&RawGrid>,
    arguments: *const RawValue,
    argument_count: usize,
    options: Option<&RawOptions>,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        dispatch(kernel, required(grid, "grid")?, arguments, argument_count, options)
    })
}

/// The numbers at `start`, for the fields of a grid.
unsafe fn axes(start: *const u32, dimensions: usize, name: &str) -> Result<[u32; 3], Failure> {
    let mut all = [0; 3];
    // SAFETY: The crate's contract.
    let given = unsafe { items(start, RawGrid::check_dimensions(dimensions)?, name) }?;
    all[..dimensions].copy_from_slice(given);
    Ok(all)
}

unsafe fn dispatch(
    kernel: Option<&Kernel>,
    grid: &RawGrid,
    arguments: *const RawValue,
    count: usize,
    options: Option<&RawOptions>,
) -> Result<(), Failure> {
    let Kernel(Entry { module, name, .. }) = required(kernel, "kernel")?;
    // SAFETY: The crate's contract.
    let (launch, mut arguments) = unsafe {
        let is_typed = module.program().has_manifest();
        (Launch::new(grid, options)?, Arguments::new(arguments, count, is_typed)?)
    };
    let outcome = launch.run(module, name, &mut arguments.values)?;
    arguments.write_back(&outcome.written)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_call(
    function: Option<&Function>,
    arguments: *const RawValue,
    argument_count: usize,
    results: Option<&mut *mut Results>,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe { mtlc_call_with(function, arguments, argument_count, None, results) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_call_keeping(
    function: Option<&Function>,
    arguments: *const RawValue,
    argument_count: usize,
    kept: *const usize,
    kept_count: usize,
    results: Option<&mut *mut Results>,
) -> Status {
    let options = RawOptions { timeout: 0.0, interrupt: ptr::null(), kept, kept_count };
    // SAFETY: The crate's contract.
    unsafe { mtlc_call_with(function, arguments, argument_count, Some(&options), results) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_call_with(
    function: Option<&Function>,
    arguments: *const RawValue,
    argument_count: usize,
    options: Option<&RawOptions>,
    results: Option<&mut *mut Results>,
) -> Status {
    give_if_wanted(results, || {
        let Function(Entry { module, name, .. }) = required(function, "function")?;
        // SAFETY: The crate's contract.
        let (options, mut arguments) =
            unsafe { (run_options(options)?, Arguments::new(arguments, argument_count, true)?) };
        let outcome = module.call(name, &mut arguments.values, &options)?;
        arguments.write_back(&outcome.written)?;
        Ok(Results::new(outcome.results))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_results_release(results: Option<Box<Results>>) {
    release(results);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_results_count(results: Option<&Results>) -> usize {
    results.map_or(0, |results| results.0.len())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_results_get(
    results: Option<&Results>,
    index: usize,
    value: *mut RawValue,
) -> Status {
    guard(|| {
        let Results(all) = required(results, "results")?;
        let missing = || Failure::usage(format!("there is no result {index} among {}", all.len()));
        let described = all.get(index).ok_or_else(missing)?.describe();
        // SAFETY: The crate's contract.
        unsafe { store(value, described, "value") }
    })
}
