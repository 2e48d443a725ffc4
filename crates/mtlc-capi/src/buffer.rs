//! Buffers, their ranges and their mappings.

use std::{ffi::c_void, ptr};

use mtlc_runtime::{Buffer, MapMode};

use crate::{
    handles::Device,
    pointer::{give, items, items_mut, release, required},
    status::{Failure, Status, guard},
};

/// An `mtlc_map_mode`. It comes from C, so it may be any number.
#[repr(transparent)]
pub struct Mode(u32);

/// The modes from number 1 on.
pub const MODES: [MapMode; 3] = [MapMode::Read, MapMode::Write, MapMode::Overwrite];

pub struct Mapping {
    inner: mtlc_runtime::Mapping,
    data: *mut c_void,
}

/// The `size` bytes at `offset` of the parameter `name`.
///
/// # Safety
///
/// The crate's contract.
pub unsafe fn part(
    buffer: *const Buffer,
    offset: usize,
    size: usize,
    name: &str,
) -> Result<Buffer, Failure> {
    // SAFETY: The caller's promise.
    Ok(required(unsafe { buffer.as_ref() }, name)?.range(offset, size)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_create(
    device: Option<&Device>,
    size: usize,
    contents: *const c_void,
    buffer: Option<&mut *mut Buffer>,
) -> Status {
    give(buffer, "buffer", || {
        let device = &required(device, "device")?.inner;
        if contents.is_null() {
            return Ok(Buffer::zeroed(device, size)?);
        }
        // SAFETY: The crate's contract.
        Ok(Buffer::with_bytes(device, unsafe { items(contents.cast(), size, "contents") }?)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_buffer_retain(
    buffer: Option<&Buffer>,
    handle: Option<&mut *mut Buffer>,
) -> Status {
    give(handle, "handle", || required(buffer, "buffer").cloned())
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_buffer_release(buffer: Option<Box<Buffer>>) {
    release(buffer);
}

/// Other threads may hold the handle too, so it is not `&mut`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_write(
    buffer: *mut Buffer,
    offset: usize,
    data: *const c_void,
    size: usize,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let (buffer, data) = unsafe { (buffer.as_ref(), items(data.cast(), size, "data")?) };
        Ok(required(buffer, "buffer")?.write(offset, data)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_read(
    buffer: Option<&Buffer>,
    offset: usize,
    data: *mut c_void,
    size: usize,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let data = unsafe { items_mut(data.cast(), size, "data") }?;
        Ok(required(buffer, "buffer")?.read(offset, data)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_buffer_size(buffer: Option<&Buffer>) -> usize {
    buffer.map_or(0, Buffer::size)
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_buffer_range(
    buffer: Option<&Buffer>,
    offset: usize,
    size: usize,
    range: Option<&mut *mut Buffer>,
) -> Status {
    give(range, "range", || Ok(required(buffer, "buffer")?.range(offset, size)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_copy(
    target: *mut Buffer,
    target_offset: usize,
    source: *const Buffer,
    source_offset: usize,
    size: usize,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        let target = part(target, target_offset, size, "target")?;
        Ok(target.copy_from(&part(source, source_offset, size, "source")?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_fill(
    buffer: *mut Buffer,
    offset: usize,
    size: usize,
    pattern: *const c_void,
    pattern_size: usize,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        let pattern = items(pattern.cast(), pattern_size, "pattern")?;
        Ok(part(buffer, offset, size, "buffer")?.fill(pattern)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_buffer_map(
    buffer: *mut Buffer,
    offset: usize,
    size: usize,
    Mode(mode): Mode,
    mapping: Option<&mut *mut Mapping>,
) -> Status {
    give(mapping, "mapping", || {
        let unknown = || Failure::usage(format!("{mode} is no mtlc_map_mode"));
        let mode = *MODES.get((mode as usize).wrapping_sub(1)).ok_or_else(unknown)?;
        // SAFETY: The crate's contract.
        let mut inner = unsafe { part(buffer, offset, size, "buffer") }?.map(mode)?;
        let writable = inner.bytes_mut().map(<[u8]>::as_mut_ptr);
        let data = writable.unwrap_or_else(|| inner.bytes().as_ptr().cast_mut()).cast();
        Ok(Mapping { inner, data })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_mapping_data(mapping: Option<&Mapping>) -> *mut c_void {
    mapping.map_or(ptr::null_mut(), |mapping| mapping.data)
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_buffer_unmap(mapping: Option<Box<Mapping>>) -> Status {
    guard(|| Ok(mapping.map_or(Ok(()), |mapping| mapping.inner.unmap())?))
}
