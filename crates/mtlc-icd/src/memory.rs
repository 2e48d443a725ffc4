//! Memory objects, and the host's views of them.

use std::sync::{Arc, Mutex, OnceLock};

use mtlc_runtime::Buffer;
use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{Address, Result, ensure, lock},
    handle::{Kind, Ref},
    image::Image,
    rectangle::Rectangle,
};

/// The flags that say what kernels may do, what the host may do, and where the bytes come from.
pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub const ORIGIN: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    pub context: Ref<Context>,
    pub ty: cl_mem_object_type,
    pub flags: cl_mem_flags,
    pub properties: Vec<cl_mem_properties>,
    pub buffer: Buffer,
    pub image: Option<Image>,
    /// The object whose bytes it shares, and where it starts in that.
    pub parent: Option<(Ref<Memory>, usize)>,
    /// With `CL_MEM_USE_HOST_PTR`. The device works on a copy, which mapping brings up to date.
    pub host: Address,
    /// What mapping gives where the host cannot reach the device's memory.
    shadow: OnceLock<Shadow>,
    mappings: Mutex<Vec<Mapping>>,
}

/// Bytes that the host has mapped.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub bytes: Rectangle,
    /// The same on the host.
    pub host: (Address, Rectangle),
    pub writes: bool,
}

struct Shadow {
    start: Address,
    _room: Vec<u8>,
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

/// Refuses flags that are unknown or exclude each other.
pub fn check_flags(flags: cl_mem_flags) -> Result {
    let is_valid = flags & !(KERNEL_ACCESS | HOST_ACCESS | ORIGIN) == 0
        && (flags & KERNEL_ACCESS).count_ones() <= 1
        && (flags & HOST_ACCESS).count_ones() <= 1
        && (flags & CL_MEM_USE_HOST_PTR == 0 || flags & ORIGIN == CL_MEM_USE_HOST_PTR);
    ensure(is_valid, CL_INVALID_VALUE)
}

/// The unused bytes on each side of a buffer of `size` on the CPU device. Kernels read a work-group or a
/// few rows too far and drop the values, which no other platform minds.
fn margin(size: usize) -> usize {
    (size / 8).clamp(16 << 10, 1 << 20)
}

impl Memory {
    /// A buffer of `size` zeros. The caller copies to it what `host` has.
    pub fn new(
        context: Ref<Context>,
        flags: cl_mem_flags,
        size: usize,
        host: Address,
    ) -> Result<Self> {
        check_flags(flags)?;
        let device = context.device;
        ensure(
            (1..=device.properties.buffer_bytes).contains(&(size as u64)),
            CL_INVALID_BUFFER_SIZE,
        )?;
        let has_contents = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
        ensure(has_contents != host.is_null(), CL_INVALID_HOST_PTR)?;
        // The CPU device puts the end of a buffer at a page's, so this aligns its start.
        let [margin, room] = [if device.kind == "cpu" { margin(size) } else { 0 }, size]
            .map(|bytes| bytes.next_multiple_of(Buffer::ALIGNMENT));
        let padded = Buffer::zeroed(&device.runtime, room + 2 * margin);
        let buffer =
            padded.and_then(|it| it.range(margin, size)).map_err(|it| context.report(&it))?;
        let host = if flags & CL_MEM_USE_HOST_PTR != 0 { host } else { Address::default() };
        Ok(Self::buffer(context, if flags == 0 { CL_MEM_READ_WRITE } else { flags }, buffer, host))
    }

    /// A buffer that is the `size` bytes at `offset` of `parent`, and inherits what `flags` leave open.
    pub fn inside(
        parent: Ref<Self>,
        mut flags: cl_mem_flags,
        offset: usize,
        size: usize,
    ) -> Result<Self> {
        check_flags(flags)?;
        ensure(flags & ORIGIN == 0, CL_INVALID_VALUE)?;
        for group in [KERNEL_ACCESS, HOST_ACCESS, ORIGIN] {
            let (own, inherited) = (flags & group, parent.flags & group);
            let is_allowed = [0, inherited, CL_MEM_HOST_NO_ACCESS].contains(&own)
                || [0, CL_MEM_READ_WRITE].contains(&inherited);
            ensure(is_allowed, CL_INVALID_VALUE)?;
            flags |= if own == 0 { inherited } else { 0 };
        }
        let buffer = parent.buffer.range(offset, size).or(Err(CL_INVALID_VALUE))?;
        ensure(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let own =
            Self::buffer(Arc::clone(&parent.context), flags, buffer, parent.host.plus(offset));
        Ok(Self { parent: Some((parent, offset)), ..own })
    }

    fn buffer(context: Ref<Context>, flags: cl_mem_flags, buffer: Buffer, host: Address) -> Self {
        let (ty, (properties, parent, shadow, mappings)) =
            (CL_MEM_OBJECT_BUFFER, Default::default());
        Self { context, ty, flags, properties, buffer, image: None, parent, host, shadow, mappings }
    }

    pub fn size(&self) -> usize {
        self.buffer.size()
    }

    /// The object that owns the bytes, and where this one starts in it.
    pub fn root(&self) -> (&Self, usize) {
        let Some((parent, offset)) = &self.parent else { return (self, 0) };
        let (root, start) = parent.root();
        (root, start + offset)
    }

    /// Refuses what the flags forbid the host.
    pub fn check_host_access(&self, reads: bool, writes: bool) -> Result {
        let forbids = |only| self.flags & (only | CL_MEM_HOST_NO_ACCESS) != 0;
        let is_forbidden = (reads && forbids(CL_MEM_HOST_WRITE_ONLY))
            || (writes && forbids(CL_MEM_HOST_READ_ONLY));
        ensure(!is_forbidden, CL_INVALID_OPERATION)
    }

    /// Refuses a copy from `bytes` of this object onto some of themselves.
    pub fn check_apart(&self, bytes: Rectangle, other: &Self, others: Rectangle) -> Result {
        let ((root, start), (other_root, other_start)) = (self.root(), other.root());
        let overlaps = root.buffer == other_root.buffer
            && bytes.moved(start).overlaps(others.moved(other_start));
        ensure(!overlaps, CL_MEM_COPY_OVERLAP)
    }

    /// Where the host sees the first byte, whenever any is mapped.
    pub fn view(&self) -> Result<Address> {
        if !self.host.is_null() {
            return Ok(self.host);
        } else if let Some(start) = self.buffer.host_address() {
            return Ok(Address::of(start.as_ptr()));
        } else if let Some(shadow) = self.shadow.get() {
            return Ok(shadow.start);
        }
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(self.size() + Buffer::ALIGNMENT).or(Err(CL_OUT_OF_HOST_MEMORY))?;
        room.resize(self.size() + Buffer::ALIGNMENT, 0);
        let start =
            Address::of(room.as_mut_ptr()).plus(room.as_ptr().align_offset(Buffer::ALIGNMENT));
        Ok(self.shadow.get_or_init(|| Shadow { start, _room: room }).start)
    }

    pub fn add_mapping(&self, mapping: Mapping) {
        lock(&self.mappings).push(mapping);
    }

    /// Ends the oldest mapping that starts at `address`.
    pub fn take_mapping(&self, address: Address) -> Result<Mapping> {
        let mut mappings = lock(&self.mappings);
        let found = mappings.iter().position(|mapping| mapping.address() == address);
        Ok(mappings.remove(found.ok_or(CL_INVALID_VALUE)?))
    }

    pub fn mapping_count(&self) -> u32 {
        lock(&self.mappings).len() as u32
    }
}

impl Mapping {
    /// What the application is given.
    pub fn address(&self) -> Address {
        self.host.0.plus(self.host.1.start)
    }
}
