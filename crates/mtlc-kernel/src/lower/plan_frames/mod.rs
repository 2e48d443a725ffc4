//! `mtlc-plan-frames`: lays out each kernel's threadgroup memory.

mod flow;
mod liveness;
mod overwrites;

use mtlc_ir::{
    Op, PassContext, Result, Type, Value, conventions,
    native::{ELEMENT_DEFAULT, FieldKind, FrameField},
};

use super::{
    bits,
    memory::{self, Access},
};
use crate::frames::{Conflicts, Layout};

/// Records a kernel's `native.frame` and `native.frame_inputs`. Field `n` is the `n`th of
/// [`memory::threadgroup_arrays`], and the code stays as it is.
///
/// Arrays that are stored alike share bytes wherever liveness allows, which costs nothing. Only a
/// kernel that is still over the limit is searched for stores that overwrite a whole array, and
/// only if that is not enough do different types share, which may split their accesses.
pub fn plan_frames(kernel: Op, context: &mut PassContext<'_>) -> Result {
    let limit = u64::from(context.options.target.max_threadgroup_memory());
    let roots = memory::threadgroup_arrays(kernel);
    let storage: Vec<Storage> = roots.iter().map(|&root| Storage::of(root)).collect();
    let sizes: Vec<u64> = roots.iter().map(|&root| memory::byte_size(root)).collect();
    let analyze = |threads| liveness::analyze(flow::of(kernel, &roots, threads), roots.len());

    let (mut conflicts, mut sites) = analyze(None);
    let mut packed = pack_alike(&storage, &sizes, &conflicts);
    if packed.size > limit {
        (conflicts, sites) = analyze(conventions::threadgroup_size(kernel));
        packed = pack_alike(&storage, &sizes, &conflicts);
    }
    let alignment = storage.iter().map(|storage| storage.alignment).max().unwrap_or(1);
    // A matrix cannot be loaded from an array of another type.
    if packed.size > limit && !conventions::uses_matrices(kernel) {
        let mut offsets = vec![0; roots.len()];
        let all = (0..roots.len()).collect();
        let size = conflicts.pack(all, &sizes, (0, alignment), &mut offsets);
        if size < packed.size {
            packed = Packed { size, offsets };
        }
    }

    let field = |(number, root): (usize, &Value)| {
        let field = FrameField {
            kind: FieldKind::Threadgroup,
            is_shared: false,
            is_initialized: root.defining_op().is_some_and(|op| op.has_attr(ELEMENT_DEFAULT)),
            offset: packed.offsets[number],
            size: sizes[number],
            alignment: storage[number].alignment,
        };
        (field, root.ty().element().memref(&root.ty().shape(), None))
    };
    let fields = roots.iter().enumerate().map(field).collect();
    let read_only = read_only_bindings(kernel);
    Layout { size: packed.size, alignment, fields, sites, read_only }.attach(kernel);
    Ok(())
}

/// How an array is declared and accessed. Equal ones can be parts of one array with no change to
/// their accesses but an offset.
#[derive(Clone, Copy, PartialEq)]
struct Storage {
    element: Type,
    /// The bytes of a vector if any access moves one, and else of a scalar.
    alignment: u64,
    has_atomics: bool,
}

impl Storage {
    fn of(root: Value) -> Self {
        let (element, accesses) = (root.ty().element(), Access::all(root));
        let lanes = memory::lanes_of_array(root);
        Self {
            element,
            alignment: u64::from(bits::stored_width(element) / 8) * lanes as u64,
            has_atomics: accesses.iter().any(|access| access.is_atomic()),
        }
    }
}

struct Packed {
    size: u64,
    offsets: Vec<u64>,
}

/// Packs each kind of storage by itself. The most aligned comes first, so that none needs padding.
fn pack_alike(storage: &[Storage], sizes: &[u64], conflicts: &Conflicts) -> Packed {
    let mut kinds: Vec<Storage> = Vec::new();
    for kind in storage {
        if !kinds.contains(kind) {
            kinds.push(*kind);
        }
    }
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.alignment));
    let mut offsets = vec![0; sizes.len()];
    let size = kinds.into_iter().fold(0, |start, kind| {
        let arrays = (0..sizes.len()).filter(|&array| storage[array] == kind).collect();
        conflicts.pack(arrays, sizes, (start, kind.alignment), &mut offsets)
    });
    Packed { size, offsets }
}

fn read_only_bindings(kernel: Op) -> i64 {
    let buffers = kernel.body().arguments().into_iter().filter(|value| value.ty().is_memref());
    let is_read_only = |root| !Access::all(root).into_iter().any(Access::writes);
    buffers.rev().fold(0, |mask, root| mask << 1 | i64::from(is_read_only(root)))
}
