//! Running kernels and functions.

use std::ptr;

use mtlc_runtime::{Grid, RunOptions};

use crate::{
    handles::{Function, Kernel},
    pointer::{give, items, items_mut, release, required},
    status::{Failure, Status, guard},
    value::{Arguments, RawValue, Returned},
};

pub struct Results(Vec<Returned>);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_kernel_threadgroup_size(
    kernel: Option<&Kernel>,
    size: *mut u32,
) -> Status {
    guard(|| {
        let Kernel { module, name } = required(kernel, "kernel")?;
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
        let grid = Grid::Threadgroups(axes(counts, dimensions, 1, "counts")?);
        dispatch(required(kernel, "kernel")?, grid, dimensions, [0; 3], arguments, argument_count)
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
        let kernel = required(kernel, "kernel")?;
        let size = axes(global_size, dimensions, 1, "global_size")?;
        let offset = match global_offset.is_null() {
            true => [0; 3],
            false => axes(global_offset, dimensions, 0, "global_offset")?,
        };
        dispatch(kernel, Grid::Threads(size), dimensions, offset, arguments, argument_count)
    })
}

/// The numbers at `start`, and `rest` for each axis that they leave out.
unsafe fn axes(
    start: *const u32,
    dimensions: usize,
    rest: u32,
    name: &str,
) -> Result<[u32; 3], Failure> {
    if !(1..=3).contains(&dimensions) {
        return Err(Failure::usage(format!("a grid has 1 to 3 dimensions, not {dimensions}")));
    }
    let mut all = [rest; 3];
    // SAFETY: The crate's contract.
    all[..dimensions].copy_from_slice(unsafe { items(start, dimensions, name) }?);
    Ok(all)
}

unsafe fn dispatch(
    Kernel { module, name }: &Kernel,
    grid: Grid,
    dimensions: usize,
    offset: [u32; 3],
    arguments: *const RawValue,
    count: usize,
) -> Result<(), Failure> {
    // SAFETY: The crate's contract.
    let mut arguments =
        unsafe { Arguments::new(arguments, count, module.program().has_manifest()) }?;
    let mut options = RunOptions::default();
    (options.work_dimensions, options.global_offset) = (Some(dimensions as u32), offset);
    let outcome = module.dispatch(name, &mut arguments.values, grid, &options)?;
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
    unsafe { mtlc_call_keeping(function, arguments, argument_count, ptr::null(), 0, results) }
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
    let call = || {
        let mut options = RunOptions::default();
        // SAFETY: The crate's contract.
        options.on_device = unsafe { items(kept, kept_count, "kept") }?.into();
        let Function { module, name } = required(function, "function")?;
        // SAFETY: The crate's contract.
        let mut arguments = unsafe { Arguments::new(arguments, argument_count, true) }?;
        let outcome = module.call(name, &mut arguments.values, &options)?;
        arguments.write_back(&outcome.written)?;
        Ok(Results(outcome.results.into_iter().map(Returned::new).collect()))
    };
    match results {
        Some(_) => give(results, "results", call),
        None => guard(|| call().map(drop)),
    }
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
        unsafe { required(ptr::NonNull::new(value), "value")?.write(described) };
        Ok(())
    })
}
