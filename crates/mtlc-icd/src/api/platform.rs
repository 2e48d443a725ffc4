//! The platform, and finding its device.

use opencl_sys::*;

use crate::{
    device::{Device, PLATFORM, Platform},
    ffi::{Out, Result, ensure, status},
    handle::Handle,
    info::{Versioned, answer, reply},
};

/// What the platform and its device give as their version.
pub const VERSION: &str = concat!("OpenCL 3.0 mtlc ", env!("CARGO_PKG_VERSION"));

const EXTENSION: Versioned = Versioned("cl_khr_icd", 1, 0);

/// Without a loader, a null handle means this platform.
fn check(platform: Handle<Platform>) -> Result {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

/// Answers a request for a list that has one handle.
fn list_one<T>(
    (room, list, count): (u32, Out<Handle<T>>, Out<u32>),
    find: impl FnOnce() -> Result<Handle<T>>,
) -> Result {
    ensure(if list.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
    let found = find();
    count.set(found.is_ok().into());
    found.map(|handle| list.set(handle))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetPlatformIDs(
    room: u32,
    list: Out<Handle<Platform>>,
    count: Out<u32>,
) -> cl_int {
    status(|| list_one((room, list, count), || Ok(PLATFORM.handle())))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    types: cl_device_type,
    room: u32,
    list: Out<Handle<Device>>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        check(platform)?;
        list_one((room, list, count), || Ok(Device::of_type(types)?.handle()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        check(platform)?;
        match name {
            CL_PLATFORM_PROFILE => answer("FULL_PROFILE"),
            CL_PLATFORM_VERSION => answer(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => answer(make_version(3, 0, 0)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer("mtlc"),
            CL_PLATFORM_EXTENSIONS => answer(EXTENSION.0),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer(EXTENSION),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => answer(0u64),
            CL_PLATFORM_ICD_SUFFIX_KHR => answer("MTLC"),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

/// The compiler is never loaded.
#[unsafe(no_mangle)]
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.get().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
