//! Devices, and modules with their functions and kernels.

use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::{CString, OsStr, c_char, c_int, c_void},
    os::unix::ffi::OsStrExt,
    ptr,
    sync::OnceLock,
};

use mtlc_runtime::{CpuMode, DeviceOptions, Error, Program, Statistics};

use crate::{
    description::{Description, Slots},
    pointer::{copied, give, items, release, required, string},
    status::{Failure, Status, c_string, guard},
};

pub struct Device {
    pub inner: mtlc_runtime::Device,
    name: CString,
}

pub struct Module {
    pub inner: mtlc_runtime::Module,
    pub kernels: HashMap<String, Kernel>,
    pub functions: HashMap<String, Function>,
    /// The name of each, and whether it is a kernel.
    pub exports: OnceLock<Vec<(String, bool)>>,
    pub globals: OnceLock<Slots>,
}

pub struct Kernel(pub Entry);

pub struct Function(pub Entry);

/// A kernel or a function.
pub struct Entry {
    pub module: mtlc_runtime::Module,
    pub name: String,
    pub description: OnceLock<Box<Description>>,
}

#[repr(C)]
pub struct RawDeviceOptions {
    pub cache_folder: *const c_char,
    pub check: c_int,
    pub harsh: c_int,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawFile {
    pub data: *const c_void,
    pub size: usize,
}

#[repr(C)]
pub struct RawFiles {
    pub executable: RawFile,
    pub manifest: RawFile,
    pub weights: RawFile,
    pub spirv: *const RawFile,
    pub spirv_count: usize,
    pub lends_weights: c_int,
}

impl Module {
    fn new(inner: mtlc_runtime::Module) -> Self {
        let entry = |name: &str| Entry {
            module: inner.clone(),
            name: name.into(),
            description: OnceLock::new(),
        };
        let program = inner.program();
        Self {
            kernels: program.kernels().map(|name| (name.into(), Kernel(entry(name)))).collect(),
            functions: program.functions().map(|it| (it.into(), Function(entry(it)))).collect(),
            exports: OnceLock::new(),
            globals: OnceLock::new(),
            inner,
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_device_open(
    name: *const c_char,
    device: Option<&mut *mut Device>,
) -> Status {
    // SAFETY: The crate's contract.
    unsafe { mtlc_device_open_with(name, None, device) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_device_open_with(
    name: *const c_char,
    options: Option<&RawDeviceOptions>,
    device: Option<&mut *mut Device>,
) -> Status {
    give(device, "device", || {
        let mut settings = DeviceOptions::default();
        if let Some(&RawDeviceOptions { cache_folder, check, harsh }) = options {
            // SAFETY: The crate's contract.
            if let Ok(folder) = unsafe { string(cache_folder, "cache_folder") } {
                let folder = OsStr::from_bytes(folder.to_bytes());
                settings.cache_folder = (!folder.is_empty()).then(|| folder.into());
            }
            settings.check = check != 0;
            settings.mode = if harsh != 0 { CpuMode::Harsh } else { CpuMode::Exact };
        }
        // SAFETY: The crate's contract.
        let name = unsafe { string(name, "name") }.unwrap_or(c"auto");
        let inner = mtlc_runtime::Device::open_with(&name.to_string_lossy(), &settings)?;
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
    let files = RawFiles {
        executable: RawFile { data: executable, size: executable_size },
        manifest: RawFile { data: manifest, size: manifest_size },
        weights: RawFile { data: weights, size: weights_size },
        spirv: ptr::null(),
        spirv_count: 0,
        lends_weights: 0,
    };
    // SAFETY: The crate's contract.
    unsafe { mtlc_module_load(device, Some(&files), module) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_load(
    device: Option<&Device>,
    files: Option<&RawFiles>,
    module: Option<&mut *mut Module>,
) -> Status {
    give(module, "module", || {
        let (device, files) = (required(device, "device")?, required(files, "files")?);
        // SAFETY: The crate's contract, by which weights that are lent outlast the program.
        let bytes = |file: RawFile, name| unsafe { items::<u8>(file.data.cast(), file.size, name) };
        let executable = bytes(files.executable, "executable")?;
        let manifest = Some(bytes(files.manifest, "manifest")?).filter(|it| !it.is_empty());
        let weights = match files.lends_weights {
            // SAFETY: The crate's contract.
            0 => Cow::Owned(unsafe { copied(files.weights.data, files.weights.size, "weights") }?),
            _ => Cow::Borrowed(bytes(files.weights, "weights")?),
        };
        let mut spirv = Vec::new();
        // SAFETY: The crate's contract.
        for &file in unsafe { items(files.spirv, files.spirv_count, "spirv") }? {
            let words = bytes(file, "spirv")?.as_chunks().0.iter();
            spirv.push(words.copied().map(u32::from_le_bytes).collect());
        }
        let program = Program::from_memory(executable, manifest, Some(weights))?.with_spirv(spirv);
        Ok(Module::new(device.inner.load(program)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_compile(
    module: Option<&Module>,
    name: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let name = unsafe { string(name, "name") }?.to_string_lossy();
        Ok(required(module, "module")?.inner.compile(&name)?)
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
pub extern "C" fn mtlc_module_fork(
    module: Option<&Module>,
    instance: Option<&mut *mut Module>,
) -> Status {
    give(instance, "instance", || Ok(Module::new(required(module, "module")?.inner.fork()?)))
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
