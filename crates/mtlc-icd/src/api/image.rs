//! Images and samplers, which the device lacks.

use opencl_sys::*;

use super::absent::{creating_nothing, failing};
use crate::{
    context::Context,
    device::Device,
    ffi::{Address, Out, Result, produce, status},
    handle::Handle,
    info::answer,
    memory::Memory,
    queue::Queue,
};

failing! { CL_INVALID_OPERATION:
    clEnqueueReadImage(Queue) clEnqueueWriteImage(Queue) clEnqueueCopyImage(Queue) clEnqueueFillImage(Queue)
    clEnqueueCopyImageToBuffer(Queue) clEnqueueCopyBufferToImage(Queue) clGetSupportedImageFormats(Context)
    clRetainSampler(Context) clReleaseSampler(Context) clGetSamplerInfo(Context) clGetImageInfo(Memory)
}
creating_nothing! { CL_INVALID_OPERATION:
    clCreateImage(u64, Address, Address, Address) clCreateImage2D(u64, Address, usize, usize, usize, Address)
    clCreateImage3D(u64, Address, usize, usize, usize, usize, usize, Address)
    clCreateImageWithProperties(Address, u64, Address, Address, Address)
    clCreateSampler(u32, u32, u32) clCreateSamplerWithProperties(Address)
    clEnqueueMapImage(Address, u32, u64, Address, Address, Address, Address, u32, Address, Address)
}

pub fn device_info(_: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    match name {
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer(0u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer(0usize),
        _ => Err(CL_INVALID_VALUE),
    }
}
