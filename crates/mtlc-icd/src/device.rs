//! The platform and its one device, which the environment chooses.

use std::{env, path::PathBuf, sync::LazyLock};

use mtlc_format::{
    opencl::{GROUP_EXTENSIONS, GROUP_FEATURES},
    target::{MAX_ELEMENTS, Target},
};
use mtlc_runtime::{Buffer, DeviceOptions, Properties};
use opencl_sys::*;

use crate::{
    ffi::{Result, ensure},
    handle::{Kind, Object, Ref},
    system,
};

pub struct Platform;

pub struct Device {
    pub runtime: mtlc_runtime::Device,
    /// As `MTLC_DEVICE` spells it.
    pub kind: &'static str,
    /// The device's, within those of the compiler.
    pub properties: Properties,
    /// The type that it reports.
    pub ty: cl_device_type,
    /// Whether every launch runs under `--check`.
    pub checks: bool,
    /// Where the library was when the application first asked, which may be before it changes folder.
    pub library_folder: Option<PathBuf>,
    /// What a kernel gets for a null pointer.
    pub placeholder: Buffer,
}

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

pub static PLATFORM: LazyLock<Ref<Platform>> = LazyLock::new(|| Object::new(Platform));

static DEVICE: LazyLock<Option<Ref<Device>>> = LazyLock::new(|| {
    let report = |problem: &String| system::say(&format!("OpenCL has no device: {problem}"));
    Device::open().inspect_err(report).ok().map(Object::new)
});

impl Device {
    /// The device, if it is of one of `types`.
    pub fn of_type(types: cl_device_type) -> Result<&'static Ref<Self>> {
        let known = 2 * CL_DEVICE_TYPE_CUSTOM - 1;
        let is_valid = types == CL_DEVICE_TYPE_ALL || (1..=known).contains(&types);
        ensure(is_valid, CL_INVALID_DEVICE_TYPE)?;
        // The check is for every application, whichever type it insists on.
        let others = |device: &Self| if device.checks { CL_DEVICE_TYPE_CPU } else { 0 };
        let fits = |it: &&Ref<Self>| types & (it.ty | others(it) | CL_DEVICE_TYPE_DEFAULT) != 0;
        DEVICE.as_ref().filter(fits).ok_or(CL_DEVICE_NOT_FOUND)
    }

    fn open() -> std::result::Result<Self, String> {
        let setting = |name| env::var(name).ok().filter(|text| !text.is_empty());
        let checks = setting("MTLC_OPENCL_CHECK").is_some_and(|text| text != "0");
        let open = || {
            let kind = if checks { "cpu" } else { mtlc_runtime::Device::auto_name()? };
            let mut options = DeviceOptions::default();
            options.check = checks;
            let runtime = mtlc_runtime::Device::open_with(kind, &options)?;
            Ok((kind, Buffer::zeroed(&runtime, Buffer::ALIGNMENT)?, runtime))
        };
        let (kind, placeholder, runtime) =
            open().map_err(|error: mtlc_runtime::Error| error.to_string())?;
        let properties = within_compiler_limits(runtime.properties());
        let ty = match setting("MTLC_OPENCL_TYPE").as_deref() {
            Some("gpu") => CL_DEVICE_TYPE_GPU,
            Some("cpu") => CL_DEVICE_TYPE_CPU,
            Some(other) => return Err(format!("MTLC_OPENCL_TYPE is `{other}`, not cpu or gpu")),
            None if properties.is_gpu || checks => CL_DEVICE_TYPE_GPU,
            None => CL_DEVICE_TYPE_CPU,
        };
        let library_folder = system::library_folder();
        Ok(Self { runtime, kind, properties, ty, checks, library_folder, placeholder })
    }

    /// The extensions and features that the compiler has and this device lacks. Where each pipeline
    /// has a SIMD width of its own, no query about sub-groups could be answered.
    pub fn absent(&self) -> impl Iterator<Item = &'static str> {
        let Properties { simd_width, has_half, .. } = self.properties;
        let of_groups = GROUP_EXTENSIONS.into_iter().chain(GROUP_FEATURES);
        let sub_groups =
            of_groups.filter(move |it| simd_width.is_none() && it.contains("subgroup"));
        sub_groups.chain((!has_half).then_some("cl_khr_fp16"))
    }

    /// What the size of a work-group is best a multiple of.
    pub fn preferred_multiple(&self) -> usize {
        self.properties.simd_width.unwrap_or(32) as usize
    }

    /// The bytes of all its memory.
    pub fn memory_bytes(&self) -> u64 {
        self.properties.memory_bytes.unwrap_or_else(system::memory_bytes)
    }
}

fn within_compiler_limits(mut own: Properties) -> Properties {
    let target = Target::default();
    own.threads = own.threads.min(target.max_threads());
    own.threads_along = own.threads_along.map(|most| most.min(own.threads));
    own.threadgroup_memory = own.threadgroup_memory.min(target.max_threadgroup_memory());
    // Any kernel may count its offsets in single bytes.
    let memory = own.memory_bytes.unwrap_or_else(system::memory_bytes);
    let most = own.buffer_bytes.min(MAX_ELEMENTS).min(memory);
    own.buffer_bytes = most - most % Buffer::ALIGNMENT as u64;
    own
}
