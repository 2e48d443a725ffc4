//! Contexts.

use opencl_sys::*;

use crate::{
    context::{Context, Notify},
    device::{Device, PLATFORM},
    ffi::{Address, In, Out, Result, ensure, produce, status},
    handle::{Callback, Handle, Object, Ref},
    info::{answer, reply},
};

/// Checks a list of devices that may be left out. Each can only be the one that there is.
pub fn check_devices(count: u32, devices: In<Handle<Device>>) -> Result {
    devices
        .list(count)
        .ok_or(CL_INVALID_VALUE)?
        .iter()
        .try_for_each(|device| device.get().map(drop))
}

fn create(
    properties: In<cl_context_properties>,
    (notify, data): (Option<Notify>, Address),
    find: impl FnOnce() -> Result<&'static Ref<Device>>,
) -> Result<Handle<Context>> {
    let properties = properties.properties();
    let pairs = properties.as_chunks::<2>().0;
    for (index, &[name, value]) in pairs.iter().enumerate() {
        ensure(pairs[..index].iter().all(|earlier| earlier[0] != name), CL_INVALID_PROPERTY)?;
        match name {
            CL_CONTEXT_PLATFORM => {
                ensure(value as usize == PLATFORM.handle().number(), CL_INVALID_PLATFORM)?
            }
            CL_CONTEXT_INTEROP_USER_SYNC => ensure(matches!(value, 0 | 1), CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    ensure(notify.is_some() || data.is_null(), CL_INVALID_VALUE)?;
    let notify = notify.map(|notify| (notify, data));
    Ok(Object::new(Context { device: find()?, properties, notify }).hand_over())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateContext(
    properties: In<cl_context_properties>,
    count: u32,
    devices: In<Handle<Device>>,
    notify: Option<Notify>,
    data: Address,
    code: Out<cl_int>,
) -> Handle<Context> {
    produce(code, || {
        create(properties, (notify, data), || {
            ensure(count > 0, CL_INVALID_VALUE)?;
            check_devices(count, devices)?;
            Device::of_type(CL_DEVICE_TYPE_ALL)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    notify: Option<Notify>,
    data: Address,
    code: Out<cl_int>,
) -> Handle<Context> {
    produce(code, || create(properties, (notify, data), || Device::of_type(types)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    status(|| context.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    status(|| context.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let context = context.get()?;
        match name {
            CL_CONTEXT_REFERENCE_COUNT => answer(context.references()),
            CL_CONTEXT_NUM_DEVICES => answer(1u32),
            CL_CONTEXT_DEVICES => answer(context.device.handle()),
            CL_CONTEXT_PROPERTIES => answer(&context.properties[..]),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Option<Callback<Context>>,
    data: Address,
) -> cl_int {
    status(|| context.on_destruction(callback, data))
}
