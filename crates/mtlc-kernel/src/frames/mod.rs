//! Frames: storage that outlives a suspension site, packed by liveness.
//!
//! A kernel's frame is its threadgroup memory, and its sites are barriers. A launch plan's frame is
//! the arena of its temporaries, and its sites are dispatches. This is what the two have in common.

mod pack;
mod spans;

use mtlc_format::manifest;
use mtlc_ir::{
    Attribute, Op, Result, Type, conventions,
    native::{ElementDefault, FieldKind, Frame, FrameField, FrameInputs, FrameSite},
};
pub use pack::{Arrays, Conflicts, Placed, overlapping};
pub use spans::Spans;

/// A frame, before it is recorded in the IR.
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    /// Each field, whose `is_shared` need not be set, and its type.
    pub fields: Vec<(FrameField, Type)>,
    pub sites: Vec<Site>,
    /// A bit for each binding that is never written.
    pub read_only: i64,
}

/// One suspension site.
pub struct Site {
    /// The number of the block that holds it.
    pub block: u64,
    /// What is live across it.
    pub live: Arrays,
}

impl Layout {
    /// Records the frame on a kernel or host function, with what it was computed from.
    pub fn attach(mut self, function: Op) {
        self.mark_shared_fields();
        let fields: Vec<FrameField> = self.fields.iter().map(|&(field, _)| field).collect();
        let numbers = [self.size, self.alignment, self.sites.len() as u64].into_iter();
        let numbers = numbers.chain(fields.iter().flat_map(FrameField::numbers));
        let checksum = hash(&numbers.flat_map(u64::to_le_bytes).collect::<Vec<_>>());

        let (name, entry_kind, address_space) = match function.has_attr(conventions::KERNEL) {
            true => (conventions::export_name(function), 0, 3),
            false => (function.symbol(), 1, 1),
        };
        let inputs = FrameInputs {
            signature: signature(function),
            identity: [hash(name.as_bytes()), entry_kind, address_space],
            abi: [self.size as i64, self.alignment as i64, checksum, self.read_only],
            sites: (0..).zip(&self.sites).map(|(id, site)| self.describe(id, site)).collect(),
            captures: captures(function),
        };
        inputs.attach(function);
        let continuations = (0..self.sites.len() as i32).collect();
        let (size, alignment) = (self.size, self.alignment);
        Frame { size, alignment, checksum: checksum as u64, continuations, fields }
            .attach(function);
    }

    fn mark_shared_fields(&mut self) {
        // Slots lie behind the other fields, and count as one byte each.
        let range = |(field, _): &(FrameField, Type)| match field.kind {
            FieldKind::Slot => (self.size + field.offset, 1),
            _ => (field.offset, field.size),
        };
        for group in overlapping(&self.fields.iter().map(range).collect::<Vec<_>>()) {
            group.iter().for_each(|&number| self.fields[number].0.is_shared = group.len() > 1);
        }
    }

    fn describe(&self, id: u64, site: &Site) -> FrameSite {
        let live = || site.live.iter().map(|&number| self.fields[number]);
        let placed = || live().map(|(field, _)| field).filter(|f| f.kind != FieldKind::Slot);
        let offset = placed().map(|field| field.offset).min().unwrap_or(0);
        let end = placed().map(|field| field.offset + field.size).max().unwrap_or(0);
        let types = live().map(|(_, ty)| ty).collect();
        FrameSite { id, block: site.block, offset, size: end - offset, types }
    }
}

/// The frame of a lowered kernel as the manifest shows it, if the kernel has threadgroup memory.
pub fn for_manifest(kernel: Op) -> Option<manifest::Frame> {
    let frame = Frame::of(kernel).filter(|frame| !frame.fields.is_empty())?;
    let field = |field: &FrameField| manifest::FrameField {
        offset: field.offset,
        size: field.size,
        shared: field.is_shared,
        initialized: field.is_initialized,
    };
    let spell = |ty: &Type| format!("{}x{}", ty.element_count().unwrap_or(0), ty.element());
    let site = |site: &FrameSite| manifest::FrameSite {
        offset: site.offset,
        size: site.size,
        types: site.types.iter().map(spell).collect(),
    };
    Some(manifest::Frame {
        size: frame.size,
        fields: frame.fields.iter().map(field).collect(),
        sites: FrameInputs::of(kernel)?.sites.iter().map(site).collect(),
    })
}

/// What the array that `op` makes starts with, if `op` says.
pub fn default_of(op: Op) -> Result<Option<ElementDefault>> {
    let element = op.result(0).ty().element().element();
    match ElementDefault::of(op) {
        Some(default) if Some(default.type_id) != ElementDefault::type_id(element) => Err(op
            .invalid(format!(
                "the type id {} of this default is not that of {element}",
                default.type_id
            ))),
        default => Ok(default),
    }
}

/// The type that `function` had before its memrefs were flattened.
pub fn signature(function: Op) -> Type {
    let stated = |name| function.attr(name)?.as_type().filter(|ty| ty.signature().is_some());
    stated(conventions::SIGNATURE).or(stated("function_type")).expect("a function has a type")
}

/// The attributes of the arguments of `function`.
pub fn captures(function: Op) -> Vec<Attribute> {
    let mut captures = function.attr("arg_attrs").and_then(Attribute::as_array).unwrap_or_default();
    // MLIR's printer drops a list of empty dictionaries.
    if captures.iter().all(|entries| entries.as_dictionary().is_none_or(|all| all.is_empty())) {
        captures.clear();
    }
    captures
}

/// 63 bits, which print the same as a signed and as an unsigned number.
fn hash(bytes: &[u8]) -> i64 {
    let hash = blake3::hash(bytes);
    i64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])) & i64::MAX
}
