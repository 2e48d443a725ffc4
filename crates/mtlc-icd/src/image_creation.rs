//! New images: their descriptors, and where their texels come from.

use std::sync::Arc;

use mtlc_format::{
    image::{Dimensions, Format, Layout},
    target::MAX_ELEMENTS,
};
use opencl_sys::*;

use crate::{
    context::Context,
    device::Device,
    ffi::{Address, Result, ensure},
    handle::{Handle, Ref},
    image::{self, Image},
    memory::Memory,
};

/// `cl_image_desc`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Description {
    pub ty: cl_mem_object_type,
    /// The width, the height and the depth.
    pub sides: [usize; 3],
    pub layers: usize,
    pub pitches: [usize; 2],
    pub levels: u32,
    pub samples: u32,
    pub parent: Handle<Memory>,
}

/// The most texels in an `image1d_buffer_t`.
pub fn longest_buffer(device: &Device) -> usize {
    device.properties.buffer_bytes.min(MAX_ELEMENTS) as usize
}

impl Description {
    /// The number of texels along each coordinate.
    fn size(&self, dimensions: Dimensions, device: &Device) -> Result<[u32; 3]> {
        let (axes, mut size) = (dimensions.axes(), [1; 3]);
        size[..axes].copy_from_slice(&self.sides[..axes]);
        size[axes..dimensions.coordinates()].fill(self.layers);
        let is_buffer = dimensions == Dimensions::Buffer;
        let most = if is_buffer { longest_buffer(device) } else { Layout::MAX_SIDE as usize };
        ensure(size.iter().all(|side| (1..=most).contains(side)), CL_INVALID_IMAGE_SIZE)?;
        Ok(size.map(|side| side as u32))
    }
}

/// A new image, with the texels that `host` or its parent has.
pub fn create(
    context: Ref<Context>,
    flags: cl_mem_flags,
    (format, description): (Format, Description),
    host: Address,
) -> Result<Memory> {
    let Description { ty, pitches, levels, samples, parent, .. } = description;
    let malformed = CL_INVALID_IMAGE_DESCRIPTOR;
    let dimensions =
        image::dimensions(ty).filter(|_| levels == 0 && samples == 0).ok_or(malformed)?;
    let layout = Layout::dense(format, description.size(dimensions, context.device)?);
    let mut image = Image { dimensions, layout, view_pitches: [0; 2] };
    let region = layout.size.map(|side| side as usize);
    let given = image.on_host(region, pitches).or(Err(malformed))?;
    let [row, slice] = given.pitches;
    ensure(row.is_multiple_of(format.size()) && slice.is_multiple_of(row), malformed)?;

    let mut memory = if parent.is_null() {
        let has_pitch = pitches[0] != 0 || (pitches[1] != 0 && image.has_slices());
        ensure(dimensions != Dimensions::Buffer && !(has_pitch && host.is_null()), malformed)?;
        let memory = Memory::new(context, flags, layout.extent() as usize, host);
        let too_large = |code| code == CL_INVALID_BUFFER_SIZE;
        memory.map_err(|code| if too_large(code) { CL_INVALID_IMAGE_SIZE } else { code })?
    } else {
        let parent = parent.get().or(Err(malformed))?;
        ensure(Arc::ptr_eq(&parent.context, &context), CL_INVALID_CONTEXT)?;
        ensure(host.is_null(), CL_INVALID_HOST_PTR)?;
        image.share(&parent, row)?;
        let size = image.layout.extent() as usize;
        ensure(size <= parent.size(), CL_INVALID_IMAGE_SIZE)?;
        Memory::inside(parent, flags, 0, size)?
    };
    image.layout.words(dimensions).or(Err(CL_INVALID_IMAGE_SIZE))?;
    if !host.is_null() {
        let all = image.on_host(region, [0; 2])?;
        all.write(&memory.buffer, (host, given)).map_err(|it| memory.context.report(&it))?;
    }
    if memory.parent.is_none() {
        let dense = [layout.row_pitch as usize, layout.slice_pitch as usize];
        image.view_pitches = if memory.host.is_null() { dense } else { given.pitches };
    }
    (memory.ty, memory.image) = (ty, Some(image));
    Ok(memory)
}

impl Image {
    /// Takes the pitches with which it lies in `parent`: a buffer with rows of `row` bytes, or an image
    /// that differs only in the order of its channels.
    fn share(&mut self, parent: &Memory, row: usize) -> Result {
        let malformed = CL_INVALID_IMAGE_DESCRIPTOR;
        let Some(other) = parent.image else {
            ensure(matches!(self.dimensions, Dimensions::Buffer | Dimensions::D2), malformed)?;
            let slice = row * self.layout.size[1] as usize;
            (self.layout.row_pitch, self.layout.slice_pitch) = (row as u64, slice as u64);
            self.view_pitches = [row, slice];
            return Ok(());
        };
        let are_flat = [self.dimensions, other.dimensions] == [Dimensions::D2; 2];
        ensure(are_flat && self.layout.size == other.layout.size, malformed)?;
        let (format, others) = (self.layout.format, other.layout.format);
        let is_alike =
            format.size() == others.size() && format.to_opencl().1 == others.to_opencl().1;
        ensure(is_alike, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        *self = Self { layout: Layout { format, ..other.layout }, ..other };
        Ok(())
    }
}
