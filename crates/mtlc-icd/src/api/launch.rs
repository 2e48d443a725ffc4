//! Launching kernels.

use std::sync::Arc;

use mtlc_runtime::{Grid, RunOptions};
use opencl_sys::*;

use crate::{
    arguments::Arguments,
    ffi::{In, Out, Result, ensure, status},
    function::Variant,
    group_size::Range,
    handle::Handle,
    kernel::Kernel,
    line::Work,
    packing::Pack,
    queue::{Event, Place, Queue},
};

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let (place, kernel) = (Place::new(queue, count, after, event)?, kernel.get()?);
        ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let axes = dimensions as usize;
        // Since OpenCL 2.1, no size is an empty one.
        let size = size.slice(axes).unwrap_or(&[0]);
        let range = Range::new(offset.slice(axes), size, group.slice(axes))?;
        launch(place, CL_COMMAND_NDRANGE_KERNEL, &kernel, &range)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let (place, kernel) = (Place::new(queue, count, after, event)?, kernel.get()?);
        launch(place, CL_COMMAND_TASK, &kernel, &Range::new(None, &[1], Some(&[1]))?)
    })
}

/// A new variant is compiled here, so that its errors are the call's and its time is no command's.
fn launch(place: Place, ty: cl_command_type, kernel: &Kernel, range: &Range) -> Result {
    let (context, outline) = (&kernel.program.context, &kernel.function.outline);
    ensure(Arc::ptr_eq(context, &place.queue.context), CL_INVALID_CONTEXT)?;
    let Arguments { values, flags, memories, saves_bindings, packs, .. } = Arguments::of(kernel)?;
    if range.size.contains(&0) {
        return place.enqueue(ty, false, Work::Nothing);
    }
    let (name, limits) = (&outline.name, &context.device.properties);
    let group = range.group_for(outline, limits)?;
    let (needed, most) = (kernel.local_memory(), limits.threadgroup_memory);
    let too_much = || format!("it needs {needed} bytes of local memory, and the device has {most}");
    let refusal = outline.refusal.clone().filter(|_| !saves_bindings);
    if let Some(refusal) = refusal.or_else(|| (needed > most.into()).then(too_much)) {
        return Err(
            context.fail(CL_OUT_OF_RESOURCES, &format!("cannot launch `{name}`: {refusal}"))
        );
    }
    let module = kernel.function.module(context, Variant { group, flags })?;
    let mut options = RunOptions::default();
    (options.global_offset, options.work_dimensions) = (range.offset, Some(range.dimensions));
    let prepared = module.prepare_dispatch(name, &values, Grid::Threads(range.size), &options);
    let prepared = prepared.map_err(|error| context.report(&error))?;
    if packs.is_empty() {
        return place.enqueue(ty, false, Work::Launch(prepared, memories));
    }
    let work = Work::host(move || {
        let _kept = memories;
        packs.iter().try_for_each(Pack::copy_in)?;
        module.device().dispatch_all(&[prepared])?;
        packs.iter().try_for_each(Pack::copy_out)
    });
    place.enqueue(ty, false, work)
}
