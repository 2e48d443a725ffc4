//! Reading, writing, copying and filling buffers.

use opencl_sys::*;

use crate::{
    ffi::{Address, In, Out, Result, ensure, status},
    handle::Handle,
    line::Work,
    memory::Memory,
    queue::{Event, Place, Queue},
    rectangle::Rectangle,
    transfer::{copy, read, write},
};

type Triple = [usize; 3];

/// That of a `long16`.
const LARGEST_PATTERN: usize = 128;

fn rectangle(origin: In<Triple>, region: In<Triple>, pitches: [usize; 2]) -> Result<Rectangle> {
    let (origin, region) = origin.get().zip(region.get()).ok_or(CL_INVALID_VALUE)?;
    let bytes = Rectangle::new(origin, region, pitches)?;
    ensure(bytes.pitches[1].is_multiple_of(bytes.pitches[0]), CL_INVALID_VALUE).map(|()| bytes)
}

/// Reading and writing take the same arguments.
macro_rules! with_host {
    ($way:ident: $line:ident, $line_type:ident; $rectangle:ident, $rectangle_type:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $line(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocks: cl_bool,
            offset: usize,
            size: usize,
            host: Address,
            count: u32,
            after: In<Handle<Event>>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            status(|| {
                let place = Place::new(queue, count, after, event)?;
                let (buffer, bytes) = (place.buffer(buffer)?, Rectangle::line(offset, size)?);
                let work = $way(buffer, bytes, (host, Rectangle::line(0, size)?))?;
                place.enqueue($line_type, blocks != 0, work)
            })
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $rectangle(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocks: cl_bool,
            origin: In<Triple>,
            host_origin: In<Triple>,
            region: In<Triple>,
            row_pitch: usize,
            slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            host: Address,
            count: u32,
            after: In<Handle<Event>>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            status(|| {
                let place = Place::new(queue, count, after, event)?;
                let buffer = place.buffer(buffer)?;
                let bytes = rectangle(origin, region, [row_pitch, slice_pitch])?;
                let on_host = rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?;
                place.enqueue($rectangle_type, blocks != 0, $way(buffer, bytes, (host, on_host))?)
            })
        }
    };
}

with_host! { read:
    clEnqueueReadBuffer, CL_COMMAND_READ_BUFFER;
    clEnqueueReadBufferRect, CL_COMMAND_READ_BUFFER_RECT
}
with_host! { write:
    clEnqueueWriteBuffer, CL_COMMAND_WRITE_BUFFER;
    clEnqueueWriteBufferRect, CL_COMMAND_WRITE_BUFFER_RECT
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let (source, target) = (place.buffer(source)?, place.buffer(target)?);
        let (from, to) =
            (Rectangle::line(source_offset, size)?, Rectangle::line(target_offset, size)?);
        place.enqueue(CL_COMMAND_COPY_BUFFER, false, copy((source, from), (target, to))?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: In<Triple>,
    target_origin: In<Triple>,
    region: In<Triple>,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let is_one_buffer = source.number() == target.number();
        let (source, target) = (place.buffer(source)?, place.buffer(target)?);
        let from = rectangle(source_origin, region, [source_row_pitch, source_slice_pitch])?;
        let to = rectangle(target_origin, region, [target_row_pitch, target_slice_pitch])?;
        let shares_pitch = (0..2).any(|axis| from.pitches[axis] == to.pitches[axis]);
        ensure(!is_one_buffer || shares_pitch, CL_INVALID_VALUE)?;
        place.enqueue(CL_COMMAND_COPY_BUFFER_RECT, false, copy((source, from), (target, to))?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let buffer = place.buffer(buffer)?;
        let is_size = pattern_size.is_power_of_two() && pattern_size <= LARGEST_PATTERN;
        ensure(is_size && (offset | size).is_multiple_of(pattern_size), CL_INVALID_VALUE)?;
        let pattern = pattern.slice(pattern_size).ok_or(CL_INVALID_VALUE)?.to_vec();
        let part = buffer.buffer.range(offset, size).or(Err(CL_INVALID_VALUE))?;
        let fill = move || part.fill(&pattern).map(|()| drop(buffer));
        place.enqueue(CL_COMMAND_FILL_BUFFER, false, Work::host(fill))
    })
}

/// With one device, there is nowhere to move them.
#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    memory_count: u32,
    memories: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    count: u32,
    after: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let place = Place::new(queue, count, after, event)?;
        let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        ensure(memory_count > 0 && flags & !known == 0, CL_INVALID_VALUE)?;
        let memories = memories.list(memory_count).ok_or(CL_INVALID_VALUE)?;
        memories.iter().try_for_each(|&memory| place.memory(memory).map(drop))?;
        place.enqueue(CL_COMMAND_MIGRATE_MEM_OBJECTS, false, Work::Nothing)
    })
}
