//! Reading, writing, copying, filling and mapping images.

use opencl_sys::*;

use crate::{
    ffi::{Address, In, Out, Result, ensure, produce, status},
    handle::{Handle, Ref},
    image::Image,
    line::Work,
    memory::Memory,
    queue::{Event, Place, Queue},
    rectangle::Rectangle,
    texel,
    transfer::{copy, map, read, write},
};

type Triple = [usize; 3];

/// A box of an image's texels.
struct Part {
    memory: Ref<Memory>,
    image: Image,
    region: Triple,
    bytes: Rectangle,
    in_view: Rectangle,
}

impl Part {
    fn new(
        place: &Place,
        memory: Handle<Memory>,
        origin: In<Triple>,
        region: In<Triple>,
    ) -> Result<Self> {
        let memory = place.memory(memory)?;
        let image = memory.image.ok_or(CL_INVALID_MEM_OBJECT)?;
        let (origin, region) = origin.get().zip(region.get()).ok_or(CL_INVALID_VALUE)?;
        let [bytes, in_view] = image.bytes(origin, region)?;
        Ok(Self { memory, image, region, bytes, in_view })
    }

    /// As many bytes without gaps, at `offset` of a buffer.
    fn packed(&self, offset: usize) -> Result<Rectangle> {
        Rectangle::new([offset, 0, 0], self.bytes.region, [0; 2])
    }
}

/// Reading and writing take the same arguments.
macro_rules! with_host {
    ($way:ident: $name:ident, $ty:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            queue: Handle<Queue>,
            image: Handle<Memory>,
            blocks: cl_bool,
            origin: In<Triple>,
            region: In<Triple>,
            row_pitch: usize,
            slice_pitch: usize,
            host: Address,
            count: u32,
            after: In<Handle<Event>>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            status(|| {
                let place = Place::new(queue, count, after, event)?;
                let part = Part::new(&place, image, origin, region)?;
                let on_host = part.image.on_host(part.region, [row_pitch, slice_pitch])?;
                place.enqueue($ty, blocks != 0, $way(part.memory, part.bytes, (host, on_host))?)
            })
        }
    };
}

with_host! { read: clEnqueueReadImage, CL_COMMAND_READ_IMAGE }
with_host! { write: clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE }

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: In<Triple>,
    target_origin: In<Triple>,
    region: In<Triple>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let from = Part::new(&place, source, source_origin, region)?;
        let to = Part::new(&place, target, target_origin, region)?;
        ensure(from.image.layout.format == to.image.layout.format, CL_IMAGE_FORMAT_MISMATCH)?;
        let work = copy((from.memory, from.bytes), (to.memory, to.bytes))?;
        place.enqueue(CL_COMMAND_COPY_IMAGE, false, work)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: In<Triple>,
    region: In<Triple>,
    offset: usize,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let part = Part::new(&place, image, origin, region)?;
        let target = (place.buffer(buffer)?, part.packed(offset)?);
        let work = copy((part.memory, part.bytes), target)?;
        place.enqueue(CL_COMMAND_COPY_IMAGE_TO_BUFFER, false, work)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: In<Triple>,
    region: In<Triple>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let part = Part::new(&place, image, origin, region)?;
        let source = (place.buffer(buffer)?, part.packed(offset)?);
        let work = copy(source, (part.memory, part.bytes))?;
        place.enqueue(CL_COMMAND_COPY_BUFFER_TO_IMAGE, false, work)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: In<Triple>,
    region: In<Triple>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let Part { memory, image, region, bytes, .. } = Part::new(&place, image, origin, region)?;
        let texel = texel::encode(image.layout.format, color.get().ok_or(CL_INVALID_VALUE)?);
        let fill = move || {
            if bytes.is_dense() {
                return memory.buffer.range(bytes.start, bytes.end - bytes.start)?.fill(&texel);
            }
            let row = texel.repeat(region[0]);
            memory.buffer.write_parts(&Vec::from_iter(bytes.rows().map(|at| (at, &row[..]))))
        };
        place.enqueue(CL_COMMAND_FILL_IMAGE, false, Work::host(fill))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: In<Triple>,
    region: In<Triple>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Address {
    produce(code, || {
        let place = Place::new(queue, count, after, event)?;
        let Part { memory, image, bytes, in_view, .. } = Part::new(&place, image, origin, region)?;
        let is_untold = row_pitch.is_null() || (slice_pitch.is_null() && image.has_slices());
        ensure(!is_untold, CL_INVALID_VALUE)?;
        let [row, slice] = image.pitches();
        row_pitch.set(row);
        slice_pitch.set(slice);
        map(place, (CL_COMMAND_MAP_IMAGE, blocks != 0), memory, flags, [bytes, in_view])
    })
}
