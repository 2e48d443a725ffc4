//! Checks the caller's pointers. `name` is the parameter's name in the header.

use std::{
    ffi::{CStr, c_char, c_void},
    io, ptr, slice,
};

use mtlc_runtime::Error;

use crate::status::{Failure, Status, guard};

fn null(name: &str) -> Failure {
    Failure::usage(format!("`{name}` is NULL"))
}

pub fn required<T>(reference: Option<T>, name: &str) -> Result<T, Failure> {
    reference.ok_or_else(|| null(name))
}

/// Whether there are any items. Then the pointer must not be null.
fn has_items<T>(start: *const T, count: usize, name: &str) -> Result<bool, Failure> {
    if count > isize::MAX as usize / size_of::<T>() {
        Err(Failure::usage(format!("`{name}` cannot have a length of {count}")))
    } else if count > 0 && start.is_null() {
        Err(null(name))
    } else {
        Ok(count > 0)
    }
}

/// # Safety
///
/// `start` is null, or points to `count` items.
pub unsafe fn items<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if !has_items(start, count, name)? {
        return Ok(&[]);
    }
    // SAFETY: The pointer is not null, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// # Safety
///
/// `start` is null, or points to `count` items that nothing else uses meanwhile.
pub unsafe fn items_mut<'a, T>(
    start: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [T], Failure> {
    if !has_items(start, count, name)? {
        return Ok(&mut []);
    }
    // SAFETY: The pointer is not null, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts_mut(start, count) })
}

/// A copy of the caller's bytes.
///
/// # Safety
///
/// `start` is null, or points to `len` bytes.
pub unsafe fn copied(start: *const c_void, len: usize, name: &str) -> Result<Vec<u8>, Failure> {
    // SAFETY: The caller's promise.
    let (data, mut bytes) = (unsafe { items::<u8>(start.cast(), len, name) }?, Vec::new());
    let refused = |error| Error::OutOfMemory { bytes: len, error: io::Error::other(error) };
    bytes.try_reserve_exact(len).map_err(refused)?;
    bytes.extend_from_slice(data);
    Ok(bytes)
}

/// Stores `value` in the caller's memory, which need not have been initialized.
///
/// # Safety
///
/// `place` is null, or has room for it.
pub unsafe fn store<T>(place: *mut T, value: T, name: &str) -> Result<(), Failure> {
    // SAFETY: The pointer is not null, and the caller vouches for the rest.
    unsafe { required(ptr::NonNull::new(place), name)?.write(value) };
    Ok(())
}

/// # Safety
///
/// `start` is null, or points to a string that ends in a zero.
pub unsafe fn string<'a>(start: *const c_char, name: &str) -> Result<&'a CStr, Failure> {
    // SAFETY: The pointer is not null, and the caller vouches for the rest.
    required((!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }), name)
}

/// Runs the body of a function that gives a handle through `output`, which is null on failure.
pub fn give<T>(
    output: Option<&mut *mut T>,
    name: &str,
    body: impl FnOnce() -> Result<T, Failure>,
) -> Status {
    guard(|| {
        let output = required(output, name)?;
        *output = ptr::null_mut();
        *output = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

/// Likewise, but without an `output` the handle is dropped.
pub fn give_if_wanted<T>(
    output: Option<&mut *mut T>,
    body: impl FnOnce() -> Result<T, Failure>,
) -> Status {
    match output {
        Some(_) => give(output, "", body),
        None => guard(|| body().map(drop)),
    }
}

/// Drops a handle that [`give`] made.
pub fn release<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}
