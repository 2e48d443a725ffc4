//! Where a kernel's accesses and barriers came from.
//!
//! The module holds no place in the source, so that a cached one stays right when lines move. Each
//! of its `OpLine`s has an index into [`Origins::sites`] for a line.

use std::collections::HashMap;

use mtlc_format::manifest::source_map::Array;
use mtlc_ir::{Location, Op, Value, conventions::IMAGE};

use super::Emitter;
use crate::lower::{
    array_notes::{describe, noted_array},
    memory::{self, Access},
};

/// What [`emit`](super::emit) records.
#[derive(Default)]
pub struct Origins {
    /// Where each buffer argument is declared.
    pub bindings: Vec<Location>,
    /// The arrays of the source, without their names, and where each is declared.
    pub arrays: Vec<(Array, Location)>,
    /// Each op, and the index of the array that it accesses.
    pub sites: Vec<(Location, Option<u32>)>,
    indices: HashMap<(Value, u64, u64, Location), u32>,
}

impl Origins {
    pub(super) fn new(kernel: Op) -> Self {
        let buffers = kernel.body().arguments().into_iter().filter(|value| value.ty().is_memref());
        Self { bindings: buffers.map(|buffer| buffer.location()).collect(), ..Self::default() }
    }
}

impl Emitter {
    /// Says that what follows comes from `op`, if origins are wanted and it has one.
    pub(super) fn note_origin(&mut self, op: Op) {
        let Some(origins) = &mut self.origins else { return };
        let access = Access::of(op);
        if access.is_none() && !op.is("gpu.barrier") && !op.has_attr(IMAGE) {
            return;
        }
        let root = access.map(|access| memory::root_of(access.memory()));
        let array = root.filter(|root| root.defining_op().is_some()).map(|root| {
            let (array, declaration) =
                noted_array(op).unwrap_or_else(|| (describe(root), root.location()));
            let key = (root, array.offset, array.size, declaration);
            *origins.indices.entry(key).or_insert_with(|| {
                origins.arrays.push((array, declaration));
                origins.arrays.len() as u32 - 1
            })
        });
        self.writer.line(origins.sites.len() as u32);
        origins.sites.push((op.location(), array));
    }
}
