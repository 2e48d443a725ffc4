//! Starting commands.

use std::ffi::c_void;

use mtlc_runtime::{Buffer, Command, Error, Value};

use crate::{
    buffer::part,
    event::{Event, Lent},
    handles::{Entry, Function, Kernel},
    options::{Launch, RawGrid, RawOptions, Size, run_options},
    pointer::{copied, give_if_wanted, items, items_mut, required},
    status::{Failure, Status},
    value::{Arguments, RawValue},
};

/// Runs the body of a function that starts a command. `prepare` gives the command and its work.
///
/// # Safety
///
/// The crate's contract.
unsafe fn start<Work: FnOnce() -> Result<Vec<Value>, Error> + Send + 'static>(
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
    prepare: impl FnOnce() -> Result<(Command, Work), Failure>,
) -> Status {
    // `event` may be among those of `after`, so they are read first.
    // SAFETY: The caller's promise.
    let after = unsafe { items(after, after_count, "after") }.and_then(|all| {
        // SAFETY: As above.
        let all = all.iter().map(|event| required(unsafe { event.as_ref() }, "an event of after"));
        all.map(|event| Ok(event?.inner.clone())).collect::<Result<Vec<_>, Failure>>()
    });
    // SAFETY: As above.
    give_if_wanted(unsafe { event.as_mut() }, || {
        let (after, (command, work)) = (after?, prepare()?);
        Ok(Event::of(command.after(&after).start(work)?))
    })
}

fn without_results<T>(outcome: Result<T, Error>) -> Result<Vec<Value>, Error> {
    outcome.map(|_| Vec::new())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_call(
    function: Option<&Function>,
    arguments: *const RawValue,
    argument_count: usize,
    options: Option<&RawOptions>,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe {
        start(after, after_count, event, || {
            let Function(Entry { module, name, .. }) = required(function, "function")?;
            let mut values = Arguments::new(arguments, argument_count, true)?.detached()?;
            let command = Command::new(module.device()).calling(module, name, &values)?;
            let (module, name, options) = (module.clone(), name.clone(), run_options(options)?);
            Ok((command, move || Ok(module.call(&name, &mut values, &options)?.results)))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_dispatch(
    kernel: Option<&Kernel>,
    grid: Option<&RawGrid>,
    arguments: *const RawValue,
    argument_count: usize,
    options: Option<&RawOptions>,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe {
        start(after, after_count, event, || {
            let Kernel(Entry { module, name, .. }) = required(kernel, "kernel")?;
            let launch = Launch::new(required(grid, "grid")?, options)?;
            let is_typed = module.program().has_manifest();
            let mut values = Arguments::new(arguments, argument_count, is_typed)?.detached()?;
            let mut command = Command::new(module.device()).dispatching(module, name, &values)?;
            if let Size::InBuffer(counts) = &launch.size {
                command = command.reading(counts);
            }
            let (module, name) = (module.clone(), name.clone());
            Ok((command, move || without_results(launch.run(&module, &name, &mut values))))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_write(
    buffer: *mut Buffer,
    offset: usize,
    data: *const c_void,
    size: usize,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe {
        start(after, after_count, event, || {
            let (buffer, data) =
                (part(buffer, offset, size, "buffer")?, copied(data, size, "data")?);
            let command = Command::new(buffer.device()).writing(&buffer);
            Ok((command, move || without_results(buffer.write(0, &data))))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_read(
    buffer: *const Buffer,
    offset: usize,
    data: *mut c_void,
    size: usize,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract, by which the bytes are the command's until it ends.
    unsafe {
        start(after, after_count, event, || {
            let buffer = part(buffer, offset, size, "buffer")?;
            required((size == 0 || !data.is_null()).then_some(()), "data")?;
            let (command, data) = (Command::new(buffer.device()).reading(&buffer), Lent::new(data));
            Ok((command, move || {
                let bytes = items_mut(data.get().cast(), size, "data").unwrap_or_default();
                without_results(buffer.read(0, bytes))
            }))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_copy(
    target: *mut Buffer,
    target_offset: usize,
    source: *const Buffer,
    source_offset: usize,
    size: usize,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe {
        start(after, after_count, event, || {
            let target = part(target, target_offset, size, "target")?;
            let source = part(source, source_offset, size, "source")?;
            let command = Command::new(target.device()).reading(&source).writing(&target);
            Ok((command, move || without_results(target.copy_from(&source))))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_start_fill(
    buffer: *mut Buffer,
    offset: usize,
    size: usize,
    pattern: *const c_void,
    pattern_size: usize,
    after: *const *mut Event,
    after_count: usize,
    event: *mut *mut Event,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe {
        start(after, after_count, event, || {
            let buffer = part(buffer, offset, size, "buffer")?;
            let pattern = copied(pattern, pattern_size, "pattern")?;
            let command = Command::new(buffer.device()).writing(&buffer);
            Ok((command, move || without_results(buffer.fill(&pattern))))
        })
    }
}
