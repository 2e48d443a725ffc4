//! What the device and its kernels say of sub-groups, work-group functions and dot products.

use opencl_sys::*;

use crate::{
    device::Device,
    ffi::{In, Out, Result, ensure},
    handle::Handle,
    info::{answer, reply},
    kernel::Kernel,
};

#[allow(non_upper_case_globals, reason = "OpenCL spells `4x8BIT` so")]
pub fn device_info(device: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    let own = &device.properties;
    match name {
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            answer(own.simd_width.map_or(0, |width| own.threads.div_ceil(width)))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => answer(true),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => answer(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        // None of the six forms is accelerated.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            answer(&[false; 6][..])
        }
        _ => Err(CL_INVALID_VALUE),
    }
}

/// Defines the core's function and the extension's, which are the same.
macro_rules! sub_group_info {
    ($($function:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $function(
            kernel: Handle<Kernel>,
            device: Handle<Device>,
            name: cl_kernel_sub_group_info,
            input_size: usize,
            input: In<usize>,
            room: usize,
            value: Out<u8>,
            size: Out<usize>,
        ) -> cl_int {
            reply(room, value, size, || {
                let kernel = kernel.get()?;
                ensure(device.is_null() || device.get().is_ok(), CL_INVALID_DEVICE)?;
                let input = words(input_size).and_then(|count| input.slice(count));
                kernel_info(&kernel, name, input, if value.is_null() { Some(3) } else { words(room) })
            })
        }
    )*};
}

sub_group_info!(clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR);

/// How many dimensions a size of `bytes` has.
fn words(bytes: usize) -> Option<usize> {
    (1..=3).find(|count| count * size_of::<usize>() == bytes)
}

fn kernel_info(
    kernel: &Kernel,
    name: cl_kernel_sub_group_info,
    input: Option<&[usize]>,
    dimensions: Option<usize>,
) -> Result<Vec<u8>> {
    let own = &kernel.program.context.device.properties;
    let width = own.simd_width.ok_or(CL_INVALID_OPERATION)? as usize;
    let threads = |size: &[usize]| size.iter().copied().fold(1, usize::saturating_mul);
    let required = kernel.function.outline.required_size.map(|size| size.map(|it| it as usize));
    match (name, input, dimensions) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Some(size), _) => {
            answer(threads(size).min(width))
        }
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, Some(size), _) => {
            answer(threads(size).div_ceil(width))
        }
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, Some(&[count]), Some(dimensions)) => {
            let size = required.unwrap_or([count.saturating_mul(width), 1, 1]);
            let is_whole = size[dimensions..].iter().all(|&size| size == 1);
            let fits = (1..=own.threads as usize).contains(&threads(&size))
                && size[0] <= own.threads_along[0] as usize
                && threads(&size) == count.saturating_mul(width);
            answer(&(if is_whole && fits { size } else { [0; 3] })[..dimensions])
        }
        (CL_KERNEL_MAX_NUM_SUB_GROUPS, ..) => {
            answer(required.map_or(own.threads as usize, |size| threads(&size)).div_ceil(width))
        }
        (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, ..) => answer(0usize),
        _ => Err(CL_INVALID_VALUE),
    }
}
