//! Creating images, and what they and the device say of them.

use mtlc_format::{
    image::{Dimensions, Layout},
    target::MAX_BINDINGS,
};
use opencl_sys::*;

use crate::{
    context::Context,
    device::Device,
    ffi::{Address, In, Out, Result, ensure, produce, status},
    handle::{Handle, Object},
    image,
    image_creation::{self, Description},
    info::{answer, reply},
    memory::{Memory, check_flags},
    texel,
};

/// `cl_image_format`.
type Numbers = [u32; 2];

pub const EXTENSIONS: [&str; 2] = ["cl_khr_3d_image_writes", "cl_khr_image2d_from_buffer"];

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Numbers>,
    description: In<Description>,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    clCreateImageWithProperties(context, In::NOTHING, flags, format, description, host, code)
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<Numbers>,
    description: In<Description>,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    produce(code, || create(context, properties, flags, (format, description.get()), host))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Numbers>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let shape = (CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    produce(code, || create_as_in_1_1(context, flags, format, shape, host))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Numbers>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let shape = (CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    produce(code, || create_as_in_1_1(context, flags, format, shape, host))
}

fn create(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    (format, description): (In<Numbers>, Option<Description>),
    host: Address,
) -> Result<Handle<Memory>> {
    let (context, properties) = (context.get()?, properties.properties());
    ensure(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    check_flags(flags)?;
    let format = texel::format(format.get().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let mut memory = image_creation::create(context, flags, (format, description), host)?;
    memory.properties = properties;
    Ok(Object::new(memory).hand_over())
}

/// That version has no descriptors, and so no code for a bad one.
fn create_as_in_1_1(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Numbers>,
    (ty, sides, pitches): (cl_mem_object_type, [usize; 3], [usize; 2]),
    host: Address,
) -> Result<Handle<Memory>> {
    let description = Description { ty, sides, pitches, ..Description::default() };
    match create(context, In::NOTHING, flags, (format, Some(description)), host) {
        Err(CL_INVALID_IMAGE_DESCRIPTOR) => Err(CL_INVALID_IMAGE_SIZE),
        other => other,
    }
}

/// Every format serves every type of image and every access.
#[unsafe(no_mangle)]
pub extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    ty: cl_mem_object_type,
    room: u32,
    list: Out<Numbers>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        context.get()?;
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        ensure(image::dimensions(ty).is_some() && (room > 0 || list.is_null()), CL_INVALID_VALUE)?;
        let all: Vec<Numbers> = texel::formats().map(|format| format.to_opencl().into()).collect();
        list.fill(&all[..all.len().min(room as usize)]);
        count.set(all.len() as u32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetImageInfo(
    memory: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let memory = memory.get()?;
        let image = memory.image.ok_or(CL_INVALID_MEM_OBJECT)?;
        let (Layout { format, size, .. }, dimensions) = (image.layout, image.dimensions);
        let (axes, coordinates) = (dimensions.axes(), dimensions.coordinates());
        let side = |axis: usize, count| answer(if axis < count { size[axis] as usize } else { 0 });
        let is_over_buffer = matches!(dimensions, Dimensions::Buffer | Dimensions::D2);
        let parent = memory.parent.as_ref().filter(|_| is_over_buffer);
        match name {
            CL_IMAGE_FORMAT => answer(&Numbers::from(format.to_opencl())[..]),
            CL_IMAGE_ELEMENT_SIZE => answer(format.size()),
            CL_IMAGE_ROW_PITCH => answer(image.pitches()[0]),
            CL_IMAGE_SLICE_PITCH => answer(image.pitches()[1]),
            CL_IMAGE_WIDTH => side(0, axes),
            CL_IMAGE_HEIGHT => side(1, axes),
            CL_IMAGE_DEPTH => side(2, axes),
            CL_IMAGE_ARRAY_SIZE => side(axes, coordinates),
            CL_IMAGE_BUFFER => {
                answer(parent.map(|(parent, _)| parent.handle()).unwrap_or_default())
            }
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer(0u32),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

pub fn device_info(device: &Device, name: cl_device_info) -> Result<Vec<u8>> {
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => answer(MAX_BINDINGS as u32),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer(1u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer(Layout::MAX_SIDE as usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer(image_creation::longest_buffer(device)),
        _ => Err(CL_INVALID_VALUE),
    }
}
