//! The commands that move bytes of memory objects.

use std::sync::Arc;

use opencl_sys::*;

use crate::{
    ffi::{Address, Result, ensure},
    handle::Ref,
    line::Work,
    memory::{Mapping, Memory},
    queue::Place,
    rectangle::Rectangle,
};

/// Memory of the host, and which bytes of it.
pub type Host = (Address, Rectangle);

pub fn read(memory: Ref<Memory>, bytes: Rectangle, host: Host) -> Result<Work> {
    ensure(!host.0.is_null() && bytes.end <= memory.size(), CL_INVALID_VALUE)?;
    memory.check_host_access(true, false)?;
    Ok(Work::host(move || bytes.read(&memory.buffer, host)))
}

pub fn write(memory: Ref<Memory>, bytes: Rectangle, host: Host) -> Result<Work> {
    ensure(!host.0.is_null() && bytes.end <= memory.size(), CL_INVALID_VALUE)?;
    memory.check_host_access(false, true)?;
    Ok(Work::host(move || bytes.write(&memory.buffer, host)))
}

pub fn copy(
    (source, from): (Ref<Memory>, Rectangle),
    (target, to): (Ref<Memory>, Rectangle),
) -> Result<Work> {
    ensure(from.end <= source.size() && to.end <= target.size(), CL_INVALID_VALUE)?;
    source.check_apart(from, &target, to)?;
    Ok(Work::host(move || from.copy(&source.buffer, (&target.buffer, to))))
}

/// Enqueues the mapping of `bytes`, which lie at `on_host` from the start of the memory's view.
pub fn map(
    place: Place,
    (ty, blocks): (cl_command_type, bool),
    memory: Ref<Memory>,
    flags: cl_map_flags,
    [bytes, on_host]: [Rectangle; 2],
) -> Result<Address> {
    let overwrites = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    let is_valid = overwrites || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    ensure(is_valid && bytes.start < bytes.end && bytes.end <= memory.size(), CL_INVALID_VALUE)?;
    memory.check_host_access(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)?;
    let mapping = Mapping { bytes, host: (memory.view()?, on_host), writes: flags != CL_MAP_READ };
    let kept = Arc::clone(&memory);
    let fetch = Work::host(move || bytes.read(&kept.buffer, mapping.host));
    place.enqueue(ty, blocks, if overwrites { Work::Nothing } else { fetch })?;
    memory.add_mapping(mapping);
    Ok(mapping.address())
}

pub fn unmap(memory: Ref<Memory>, address: Address) -> Result<Work> {
    let Mapping { bytes, host, writes } = memory.take_mapping(address)?;
    Ok(Work::host(move || if writes { bytes.write(&memory.buffer, host) } else { Ok(()) }))
}
