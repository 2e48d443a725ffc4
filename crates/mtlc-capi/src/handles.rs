//! Devices, modules and buffers.

use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::{CString, OsStr, c_char, c_void},
    os::unix::ffi::OsStrExt,
    ptr,
    sync::Arc,
};

use mtlc_runtime::{Buffer, Error, Program, Statistics};

use crate::{
    pointer::{give, items, items_mut, release, required, string},
    status::{Failure, Status, c_string, guard},
};

pub struct Device {
    inner: mtlc_runtime::Device,
    name: CString,
}

pub struct Module {
    inner: Arc<mtlc_runtime::Module>,
    kernels: HashMap<String, Kernel>,
    functions: HashMap<String, Function>,
}

pub struct Kernel {
    pub module: Arc<mtlc_runtime::Module>,
    pub name: String,
}

pub struct Function {
    pub module: Arc<mtlc_runtime::Module>,
    pub name: String,
}

impl Module {
    fn new(module: mtlc_runtime::Module) -> Self {
        let module = Arc::new(module);
        let kernel =
            |name: &str| (name.into(), Kernel { module: module.clone(), name: name.into() });
        let function =
            |name: &str| (name.into(), Function { module: module.clone(), name: name.into() });
        Self {
            kernels: module.program().kernels().map(kernel).collect(),
            functions: module.program().functions().map(function).collect(),
            inner: module.clone(),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_device_open(
    name: *const c_char,
    device: Option<&mut *mut Device>,
) -> Status {
    give(device, "device", || {
        // SAFETY: The crate's contract.
        let name = unsafe { string(name, "name") }.unwrap_or(c"auto");
        let inner = mtlc_runtime::Device::open(&name.to_string_lossy())?;
        Ok(Device { name: c_string(inner.name()), inner })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_device_release(device: Option<Box<Device>>) {
    release(device);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_device_name(device: Option<&Device>) -> *const c_char {
    device.map_or(c"", |device| &device.name).as_ptr()
}

/// An `mtlc_counter`. It comes from C, so it may be any number.
#[repr(transparent)]
pub struct Counter(u32);

type Reading = fn(Statistics) -> u64;

/// The counters from number 1 on, with their names.
pub const COUNTERS: [(&str, Reading); 5] = [
    ("dispatches", |all| all.dispatches),
    ("waits", |all| all.waits),
    ("bytes_to_device", |all| all.bytes_to_device),
    ("bytes_to_host", |all| all.bytes_to_host),
    ("bytes_copied", |all| all.bytes_copied),
];

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_device_count(
    device: Option<&Device>,
    Counter(counter): Counter,
    count: Option<&mut u64>,
) -> Status {
    guard(|| {
        let unknown = || Failure::usage(format!("{counter} is no mtlc_counter"));
        let (_, read) = COUNTERS.get((counter as usize).wrapping_sub(1)).ok_or_else(unknown)?;
        *required(count, "count")? = read(required(device, "device")?.inner.statistics());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_load_file(
    device: Option<&Device>,
    path: *const c_char,
    module: Option<&mut *mut Module>,
) -> Status {
    give(module, "module", || {
        // SAFETY: The crate's contract.
        let path = OsStr::from_bytes(unsafe { string(path, "path") }?.to_bytes());
        Ok(Module::new(required(device, "device")?.inner.load(Program::open(path.as_ref())?)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_load_memory(
    device: Option<&Device>,
    executable: *const c_void,
    executable_size: usize,
    manifest: *const c_void,
    manifest_size: usize,
    weights: *const c_void,
    weights_size: usize,
    module: Option<&mut *mut Module>,
) -> Status {
    give(module, "module", || {
        let device = required(device, "device")?;
        // SAFETY: The crate's contract.
        let file = |start: *const c_void, size, name| unsafe { items(start.cast(), size, name) };
        let executable = file(executable, executable_size, "executable")?;
        let manifest = file(manifest, manifest_size, "manifest")?;
        let weights = file(weights, weights_size, "weights")?;
        let manifest = (!manifest.is_empty()).then_some(manifest);
        let weights = (!weights.is_empty()).then(|| Cow::Owned(weights.into()));
        Ok(Module::new(device.inner.load(Program::from_memory(executable, manifest, weights)?)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_release(module: Option<Box<Module>>) {
    release(module);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_create_instance(
    module: Option<&Module>,
    instance: Option<&mut *mut Module>,
) -> Status {
    give(instance, "instance", || Ok(Module::new(required(module, "module")?.inner.instance())))
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_reset(module: Option<&Module>) -> Status {
    guard(|| required(module, "module").map(|module| module.inner.reset()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_find_kernel(
    module: Option<&Module>,
    name: *const c_char,
    kernel: Option<&mut *const Kernel>,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe { find(module.map(|module| &module.kernels), name, kernel, "kernel") }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_find_function(
    module: Option<&Module>,
    name: *const c_char,
    function: Option<&mut *const Function>,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe { find(module.map(|module| &module.functions), name, function, "function") }
}

unsafe fn find<T>(
    all: Option<&HashMap<String, T>>,
    name: *const c_char,
    output: Option<&mut *const T>,
    kind: &'static str,
) -> Status {
    guard(|| {
        let output = required(output, kind)?;
        *output = ptr::null();
        // SAFETY: The crate's contract.
        let name = unsafe { string(name, "name") }?.to_string_lossy();
        let found = required(all, "module")?.get(&*name);
        *output = found.ok_or_else(|| Error::NotFound { kind, name: name.into() })?;
        Ok(())
    })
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
