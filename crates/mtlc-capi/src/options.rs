//! The options and the grid of a call, and interrupts.

use std::{array, time::Duration};

use mtlc_runtime::{Buffer, Error, Grid, Interrupt, Module, Outcome, RunOptions, Value};

use crate::{
    pointer::{give, items, release, required},
    status::{Failure, Status},
};

#[repr(C)]
pub struct RawOptions {
    pub timeout: f64,
    pub interrupt: *const Interrupt,
    pub kept: *const usize,
    pub kept_count: usize,
}

/// An `mtlc_grid_kind`. It comes from C, so it may be any number.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct GridKind(pub u32);

impl GridKind {
    pub const THREADGROUPS: Self = Self(1);
    pub const THREADS: Self = Self(2);
    pub const INDIRECT: Self = Self(3);
}

#[repr(C)]
pub struct RawGrid {
    pub kind: GridKind,
    pub dimensions: usize,
    pub size: [u32; 3],
    pub offset: [u32; 3],
    pub buffer: *const Buffer,
}

impl RawGrid {
    pub fn check_dimensions(dimensions: usize) -> Result<usize, Failure> {
        let refusal = || Failure::usage(format!("a grid has 1 to 3 dimensions, not {dimensions}"));
        Some(dimensions).filter(|count| (1..=3).contains(count)).ok_or_else(refusal)
    }
}

/// The time in the parameter `name`. One that is too long to count has no end.
pub fn duration(seconds: f64, name: &str) -> Result<Duration, Failure> {
    if seconds < 0.0 || seconds.is_nan() {
        return Err(Failure::usage(format!("`{name}` cannot be {seconds}")));
    }
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// # Safety
///
/// The crate's contract.
pub unsafe fn run_options(raw: Option<&RawOptions>) -> Result<RunOptions, Failure> {
    let mut options = RunOptions::default();
    if let Some(&RawOptions { timeout, interrupt, kept, kept_count }) = raw {
        options.timeout = Some(duration(timeout, "timeout")?).filter(|_| timeout > 0.0);
        // SAFETY: The caller's promise.
        (options.interrupt, options.on_device) =
            unsafe { (interrupt.as_ref().cloned(), items(kept, kept_count, "kept")?.into()) };
    }
    Ok(options)
}

/// How to dispatch a kernel.
pub struct Launch {
    pub size: Size,
    options: RunOptions,
}

pub enum Size {
    Given(Grid),
    InBuffer(Buffer),
}

impl Launch {
    /// # Safety
    ///
    /// The crate's contract.
    pub unsafe fn new(grid: &RawGrid, options: Option<&RawOptions>) -> Result<Self, Failure> {
        // SAFETY: The caller's promise.
        let mut options = unsafe { run_options(options) }?;
        let used = match (grid.kind, grid.dimensions) {
            (GridKind::INDIRECT, 0) => None,
            (_, dimensions) => Some(RawGrid::check_dimensions(dimensions)?),
        };
        let along = |given: &[u32; 3], rest| {
            array::from_fn(|axis| if axis < used.unwrap_or(3) { given[axis] } else { rest })
        };
        options.work_dimensions = used.map(|used| used as u32);
        options.global_offset = along(&grid.offset, 0);
        let size = match grid.kind {
            GridKind::THREADGROUPS => Size::Given(Grid::Threadgroups(along(&grid.size, 1))),
            GridKind::THREADS => Size::Given(Grid::Threads(along(&grid.size, 1))),
            GridKind::INDIRECT => {
                // SAFETY: The caller's promise.
                Size::InBuffer(required(unsafe { grid.buffer.as_ref() }, "buffer")?.clone())
            }
            GridKind(other) => return Err(Failure::usage(format!("{other} is no mtlc_grid_kind"))),
        };
        Ok(Self { size, options })
    }

    pub fn run(&self, module: &Module, name: &str, values: &mut [Value]) -> Result<Outcome, Error> {
        match &self.size {
            Size::Given(grid) => module.dispatch(name, values, *grid, &self.options),
            Size::InBuffer(counts) => module.dispatch_indirect(name, values, counts, &self.options),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_interrupt_create(interrupt: Option<&mut *mut Interrupt>) -> Status {
    give(interrupt, "interrupt", || Ok(Interrupt::new()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_interrupt_raise(interrupt: Option<&Interrupt>) {
    interrupt.into_iter().for_each(Interrupt::raise);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_interrupt_lower(interrupt: Option<&Interrupt>) {
    interrupt.into_iter().for_each(Interrupt::lower);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_interrupt_release(interrupt: Option<Box<Interrupt>>) {
    release(interrupt);
}
