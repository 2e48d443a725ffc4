//! The arguments of one launch, as the runtime takes them and as far as the compiler must know them.

use std::{ops::Range, ptr};

use mtlc_format::{
    opencl_program::{Kernel as Outline, Kind, KnownPointer},
    target::MAX_BINDINGS,
};
use mtlc_runtime::{Buffer, ElementType, Value};
use opencl_sys::*;

use crate::{
    ffi::{Result, lock},
    handle::Ref,
    kernel::{Argument, Kernel},
    memory::Memory,
    packing::Pack,
};

#[derive(Default)]
pub struct Arguments {
    /// For each parameter that is not `__local`.
    pub values: Vec<Value>,
    /// For `mtlc compile`.
    pub flags: Vec<String>,
    /// The objects that the launch keeps alive.
    pub memories: Vec<Ref<Memory>>,
    /// Each of those as its place among the values and among the parameters.
    places: Vec<(usize, u32)>,
    /// Whether some pointers take no binding, so that a kernel with too many may fit.
    pub saves_bindings: bool,
    /// The copies that the kernel works on.
    pub packs: Vec<Pack>,
}

impl Arguments {
    /// Those that `kernel` has now.
    pub fn of(kernel: &Kernel) -> Result<Self> {
        let (outline, device) = (&kernel.function.outline, kernel.program.context.device);
        let (mut all, is_crowded) = (Self::default(), outline.refusal.is_some());
        all.values.reserve(outline.parameters.len() + 1);
        let fits = 4 * outline.constant_words() <= device.properties.constant_bytes as usize;
        let mut spilled = (!fits).then(Vec::new);
        for (position, argument) in (0..).zip(&*lock(&kernel.arguments)) {
            let value = match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
                Argument::Bytes(bytes) => match &mut spilled {
                    None => by_value(bytes)?,
                    Some(words) => {
                        words.extend_from_slice(bytes);
                        words.resize(words.len().next_multiple_of(4), 0);
                        by_value(&[])?
                    }
                },
                Argument::Local(size) => {
                    all.flags.push(format!("--local-mem={}.{position}={size}", outline.name));
                    continue;
                }
                Argument::Null
                    if is_crowded
                        || outline.assumes.not_null.contains(&(all.values.len() as u32)) =>
                {
                    all.know(KnownPointer { position, inside: None })?
                }
                &Argument::Sampler(sampler) => {
                    all.flags.push(format!("--sampler={}={}", all.values.len(), sampler.0));
                    Value::sampler(sampler)
                }
                Argument::Null => {
                    // Under the check, any access is then out of bounds.
                    let size = if device.checks { 0 } else { device.placeholder.size() };
                    whole(&device.placeholder.range(0, size).or(Err(CL_INVALID_KERNEL_ARGS))?)?
                }
                Argument::Memory(memory) => {
                    let memory = memory.upgrade().ok_or(CL_INVALID_MEM_OBJECT)?;
                    let mut value = whole(&memory.buffer)?;
                    if let Some(image) = memory.image {
                        let (index, format) = (all.values.len(), image.layout.format);
                        all.flags.push(format!("--image-format={index}={format}"));
                        value = value.with_image_layout(image.layout);
                    }
                    all.memories.push(memory);
                    all.places.push((all.values.len(), position));
                    value
                }
            };
            all.values.push(value);
        }
        if let Some(words) = spilled {
            let buffer = Buffer::with_bytes(&device.runtime, &words);
            all.values.push(whole(&buffer.map_err(|it| kernel.program.context.report(&it))?)?);
            all.flags.push("--values-in-buffer".into());
        }
        if is_crowded || !outline.assumes.distinct.is_empty() {
            all.join_aliases(outline)?;
        }
        if is_crowded {
            all.pack(kernel, Kind::Constant)?;
            all.pack(kernel, Kind::Global)?;
        }
        Ok(all)
    }

    /// A kernel cannot see addresses. Where it compares those of arguments in one buffer, or is over a
    /// limit, it is compiled with all of them as pointers into the first, which gets the bytes of all.
    fn join_aliases(&mut self, outline: &Outline) -> Result {
        let compared = outline.assumes.distinct.as_flattened();
        let (mut pointers, memories) = (Vec::new(), self.memories.clone());
        for (memory, &(index, position)) in memories.iter().zip(&self.places) {
            let (root, start) = memory.root();
            let space = outline.parameters[position as usize].kind;
            let is_joined = outline.refusal.is_some() || compared.contains(&(index as u32));
            if is_joined && space != Kind::Image {
                let bytes = start..start + memory.size();
                pointers.push(Pointer { root, space, bytes, index, position });
            }
        }
        pointers.sort_by_key(|it| (ptr::from_ref(it.root), it.space, it.bytes.start));
        for group in pointers.chunk_by(|a, b| a.root.buffer == b.root.buffer && a.space == b.space)
        {
            let [first, others @ ..] = group else { continue };
            let (start, end) = (first.bytes.start, group.iter().map(|it| it.bytes.end).max());
            let all = first.root.buffer.range(start, end.unwrap_or(start) - start);
            self.values[first.index] = whole(&all.or(Err(CL_INVALID_KERNEL_ARGS))?)?;
            for other in others {
                let inside = Some((first.position, (other.bytes.start - start) as u64));
                self.values[other.index] =
                    self.know(KnownPointer { position: other.position, inside })?;
            }
        }
        Ok(())
    }

    /// Joins the smallest buffers of one address space until a binding is left, which printing takes.
    fn pack(&mut self, kernel: &Kernel, space: Kind) -> Result {
        let (outline, context) = (&kernel.function.outline, &kernel.program.context);
        let bindings = self.values.iter().filter_map(Value::buffer).count();
        let kind = |position: u32| outline.parameters[position as usize].kind;
        let arguments = || self.memories.iter().map(|it| it.root().0).zip(&self.places);
        let mut chosen = Vec::new();
        for (root, &(index, position)) in arguments().filter(|(_, it)| kind(it.1) == space) {
            // A copy would not see what the kernel does through another kind of argument.
            let is_alone =
                arguments().all(|(it, place)| !ptr::eq(it, root) || kind(place.1) == space);
            let is_writable = space == Kind::Global && root.flags & CL_MEM_READ_ONLY == 0;
            let buffer = self.values[index].buffer().filter(|_| is_alone);
            chosen.extend(buffer.map(|it| ((it.clone(), is_writable), index, position)));
        }
        chosen.sort_by_key(|((buffer, _), ..)| buffer.size());
        chosen.truncate((bindings + 2).saturating_sub(MAX_BINDINGS));
        chosen.sort_by_key(|&(.., position)| position);
        let [(_, index, first), _, ..] = chosen[..] else { return Ok(()) };
        let pack = Pack::new(&context.device.runtime, chosen.iter().map(|it| it.0.clone()));
        let pack = pack.map_err(|error| context.report(&error))?;
        self.values[index] = whole(&pack.whole)?;
        for (&(_, index, position), part) in chosen.iter().zip(&pack.parts).skip(1) {
            let inside = Some((first, part.offset as u64));
            self.values[index] = self.know(KnownPointer { position, inside })?;
            // The pointers that lie inside this one must come after it.
            self.flags.rotate_right(1);
        }
        self.packs.push(pack);
        Ok(())
    }

    /// Tells the compiler what a pointer is, and gives the empty value that then stands for it.
    fn know(&mut self, pointer: KnownPointer) -> Result<Value> {
        self.flags.push(format!("--known-pointer={pointer}"));
        self.saves_bindings = true;
        by_value(&[])
    }
}

struct Pointer<'a> {
    root: &'a Memory,
    space: Kind,
    bytes: Range<usize>,
    /// Its place among the values, and among the parameters.
    index: usize,
    position: u32,
}

fn by_value(bytes: &[u8]) -> Result<Value> {
    Value::new(ElementType::I8, vec![bytes.len() as u64], bytes.to_vec())
        .or(Err(CL_INVALID_KERNEL_ARGS))
}

/// All bytes of `buffer`, which stand for any type.
fn whole(buffer: &Buffer) -> Result<Value> {
    Value::in_buffer(ElementType::I8, vec![buffer.size() as u64], buffer)
        .or(Err(CL_INVALID_KERNEL_ARGS))
}
