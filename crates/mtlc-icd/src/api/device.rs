//! What the device says of itself.

use mtlc_format::{
    opencl::{GROUP_EXTENSIONS, GROUP_FEATURES},
    opencl_program::MAX_VALUE_BYTES,
    target::MAX_BINDINGS,
};
use mtlc_runtime::{Buffer, print_buffer_size};
use mtlc_support::parallel;
use opencl_sys::*;

use super::{image, platform::VERSION, sub_group};
use crate::{
    compiler,
    device::{Device, PLATFORM},
    ffi::{Out, Result, status},
    handle::Handle,
    info::{Versioned, answer, reply},
};

/// What 1.2 calls `CL_DEVICE_DOUBLE_FP_CONFIG`.
const DOUBLE_CONFIG: cl_device_info = 0x1032;
const FLOAT_CONFIG: cl_device_fp_config = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_FMA;
const LANGUAGES: [Versioned; 4] = [
    Versioned("OpenCL C", 1, 0),
    Versioned("OpenCL C", 1, 1),
    Versioned("OpenCL C", 1, 2),
    Versioned("OpenCL C", 3, 0),
];

fn extensions(device: &Device) -> Vec<&'static str> {
    let fixed = [
        "cl_khr_icd",
        "cl_khr_byte_addressable_store",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
    ];
    offered(device, &[&fixed, &image::EXTENSIONS, &["cl_khr_fp16"], &GROUP_EXTENSIONS])
}

fn offered(device: &Device, lists: &[&[&'static str]]) -> Vec<&'static str> {
    let mut names = lists.concat();
    names.retain(|&name| device.absent().all(|absent| absent != name));
    names
}

/// The optional features of OpenCL C 3.0.
const FEATURES: &[&str] = &[
    "__opencl_c_int64",
    "__opencl_c_images",
    "__opencl_c_3d_image_writes",
    "__opencl_c_read_write_images",
];

#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let device = device.get()?;
        let groups =
            [identity, limits, language, absent, image::device_info, sub_group::device_info];
        groups.into_iter().find_map(|group| group(&device, name).ok()).ok_or(CL_INVALID_VALUE)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    status(|| device.get().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    status(|| device.get().map(drop))
}

fn identity(device: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    let own = &device.properties;
    match name {
        CL_DEVICE_TYPE => answer(device.ty),
        CL_DEVICE_NAME if device.checks => answer("mtlc CPU device with --check"),
        CL_DEVICE_NAME if device.kind == "cpu" => answer("mtlc CPU device"),
        CL_DEVICE_NAME => answer(device.runtime.name()),
        // Applications choose a vendor's own options and assembly by these.
        CL_DEVICE_VENDOR => answer("mtlc"),
        CL_DEVICE_VENDOR_ID => answer(0u32),
        CL_DEVICE_PLATFORM => answer(PLATFORM.handle()),
        CL_DEVICE_PROFILE => answer("FULL_PROFILE"),
        CL_DEVICE_VERSION => answer(VERSION),
        CL_DEVICE_NUMERIC_VERSION => answer(make_version(3, 0, 0)),
        CL_DRIVER_VERSION => answer(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => {
            answer(true)
        }
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            answer(compiler::find(device).is_ok())
        }
        CL_DEVICE_REFERENCE_COUNT => answer(1u32),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer(own.is_unified),
        CL_DEVICE_EXECUTION_CAPABILITIES => answer(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_PROPERTIES => answer(CL_QUEUE_PROFILING_ENABLE),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer(1usize),
        // Neither Metal nor Vulkan tells these. Applications size their grids by them, so zero would do
        // harm.
        CL_DEVICE_MAX_COMPUTE_UNITS if !own.is_gpu => answer(parallel::cores() as u32),
        CL_DEVICE_MAX_COMPUTE_UNITS => answer(if own.is_unified { 16u32 } else { 64 }),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer(1000u32),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer(128u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer(1u64 << 20),
        _ => Err(CL_INVALID_VALUE),
    }
}

fn limits(device: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    let own = &device.properties;
    match name {
        CL_DEVICE_ADDRESS_BITS => answer(64u32),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer(3u32),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer(own.threads as usize),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer(&own.threads_along.map(|it| it as usize)[..]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer(device.preferred_multiple()),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer(device.memory_bytes()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            answer(own.buffer_bytes)
        }
        CL_DEVICE_MAX_CONSTANT_ARGS => answer(MAX_BINDINGS as u32),
        CL_DEVICE_MAX_PARAMETER_SIZE => answer(MAX_VALUE_BYTES),
        CL_DEVICE_LOCAL_MEM_TYPE => answer(if own.is_gpu { CL_LOCAL } else { CL_GLOBAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => answer(u64::from(own.threadgroup_memory)),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer(8 * Buffer::ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer(128u32),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer(print_buffer_size().unwrap_or(0)),
        _ => Err(CL_INVALID_VALUE),
    }
}

fn language(device: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    let has_half = device.properties.has_half;
    let versioned = |names: &[&'static str], major| {
        answer(&Vec::from_iter(names.iter().map(|name| Versioned(name, major, 0)))[..])
    };
    let relaxed = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    match name {
        CL_DEVICE_OPENCL_C_VERSION => answer("OpenCL C 1.2 mtlc"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer(&LANGUAGES[..]),
        CL_DEVICE_OPENCL_C_FEATURES => versioned(&offered(device, &[FEATURES, &GROUP_FEATURES]), 3),
        CL_DEVICE_EXTENSIONS => answer(&*extensions(device).join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => versioned(&extensions(device), 1),
        CL_DEVICE_SINGLE_FP_CONFIG => answer(FLOAT_CONFIG),
        CL_DEVICE_HALF_FP_CONFIG => answer(if has_half { FLOAT_CONFIG } else { 0 }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => answer(1u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            answer(has_half)
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer(relaxed),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => answer(relaxed | CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        _ => Err(CL_INVALID_VALUE),
    }
}

/// The features that it lacks, by the type of their answers.
fn absent(_: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => answer(0u32),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_SVM_CAPABILITIES
        | DOUBLE_CONFIG => answer(0u64),
        CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARTITION_TYPE => answer(0usize),
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => answer(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => Ok(Vec::new()),
        _ => Err(CL_INVALID_VALUE),
    }
}
