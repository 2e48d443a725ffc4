//! Arrays in threadgroup and private memory, and all accesses to memory.

use mtlc_ir::{AtomicKind, Op, Result, Value, conventions, little_endian};
use rspirv::spirv::{
    Capability, LoopControl, MemoryAccess, MemorySemantics, Op as Opcode, Scope, StorageClass,
};

use super::{
    Emitter,
    interface::accessed_kind,
    types::{BOOL, Kind, WORD},
    writer::Id,
};
use crate::{
    flow::Sequence,
    lower::memory::{self, Access, Space, split_vectors},
};

/// The variable of an allocation.
#[derive(Clone, Copy)]
pub(super) struct Array {
    variable: Id,
    class: StorageClass,
    /// A stored kind: a vector if any access moves one.
    element: Kind,
}

impl Emitter {
    pub(super) fn declare_array(&mut self, op: Op) -> Result {
        let root = op.result(0);
        let &[Some(count)] = &root.ty().shape()[..] else { return Err(super::refuse(op)) };
        let lanes = memory::lanes_of_array(root) as u32;
        let element = Kind::of(op, root.ty().element())?.stored().with_lanes(lanes);
        let length = (count as u32).div_ceil(lanes);
        let operands = [self.exact_type(element), self.word(length)];
        let ty = self.writer.declare(Opcode::TypeArray, None, &operands);

        let (class, name) = match Space::of_root(root) {
            Space::Threadgroup => (StorageClass::Workgroup, "tile"),
            _ => (StorageClass::Function, "array"),
        };
        if class == StorageClass::Workgroup {
            self.threadgroup_memory += length * element.size();
        }
        let contents = op.attr(conventions::TABLE).map(|table| {
            let mut bytes = table.as_buffer().unwrap_or_default().into_owned();
            bytes.resize((length * element.size()) as usize, 0);
            let scalars: Vec<u64> =
                bytes.chunks(element.width() as usize / 8).map(little_endian).collect();
            let elements: Vec<Id> = scalars
                .chunks(lanes as usize)
                .map(|bits| self.exact_constant(element, bits))
                .collect();
            self.writer.declare(Opcode::ConstantComposite, Some(ty), &elements)
        });
        let variable = self.writer.variable(class, ty, contents);
        let numbered = format!("{name}{}", self.arrays.len());
        self.writer.name(variable, conventions::names(op).first().copied().unwrap_or(&numbered));
        self.arrays.insert(root, Array { variable, class, element });
        Ok(())
    }

    pub(super) fn emit_access(&mut self, access: Access) -> Result<Vec<Id>> {
        let (op, kind) = (access.op, accessed_kind(access)?);
        let pointer = self.pointer(access, kind.stored())?;
        if access.is_atomic() {
            return Ok(vec![self.emit_atomic(access, kind, pointer)?]);
        }
        if access.is_matrix() {
            return self.emit_matrix_access(access, pointer);
        }
        let sharing = self.memory_operands(access);
        if access.writes() {
            let value = self.id_of(op, op.operand(0))?;
            let stored = self.narrow_for_storage(value, kind);
            self.writer
                .statement(Opcode::Store, &[&[pointer, stored], sharing.as_slice()].concat());
            return Ok(Vec::new());
        }
        let ty = self.exact_type(kind.stored());
        let stored =
            self.writer.value(Opcode::Load, ty, &[&[pointer], sharing.as_slice()].concat());
        let (value, ty) = (self.widen_from_storage(stored, kind), self.held_type(kind));
        Ok(vec![self.writer.pin(ty, value)])
    }

    /// The memory operand of a load or store, if it needs one.
    pub(super) fn memory_operands(&self, access: Access) -> Option<u32> {
        let is_shared = Space::of_root(memory::root_of(access.memory())) == Space::Threadgroup;
        (self.has_matrices && is_shared).then_some(MemoryAccess::NON_PRIVATE_POINTER.bits())
    }

    /// A pointer to a stored kind. `path` is a variable and the indices into it.
    pub(super) fn access_chain(&mut self, class: StorageClass, pointee: Kind, path: &[Id]) -> Id {
        let pointee = self.exact_type(pointee);
        let ty = self.writer.pointer_type(class, pointee);
        self.writer.value(Opcode::AccessChain, ty, path)
    }

    fn pointer(&mut self, access: Access, stored: Kind) -> Result<Id> {
        let (op, root) = (access.op, memory::root_of(access.memory()));
        let index = self.id_of(op, access.index())?;
        if let Some(&variable) = self.buffers.get(&(root, stored)) {
            let index = if access.is_vector() {
                self.vector_index(op, access.index(), access.lanes())?
            } else {
                index
            };
            let path = [variable, self.word(0), self.subscript(access, index)];
            return Ok(self.access_chain(StorageClass::StorageBuffer, stored, &path));
        }

        let array = self.arrays.get(&root).filter(|array| array.element.scalar == stored.scalar);
        let &array =
            array.ok_or_else(|| op.internal("this memory has no variable of the accessed type"))?;
        let lanes = i64::from(array.element.lanes);
        let index = if lanes > 1 { self.vector_index(op, access.index(), lanes)? } else { index };
        let mut path = vec![array.variable, self.subscript(access, index)];
        if array.element.lanes != stored.lanes {
            path.push(self.lane_index(op, access.index(), lanes)?);
        }
        Ok(self.access_chain(array.class, stored, &path))
    }

    /// `index` with the type that it has in the access.
    fn subscript(&mut self, access: Access, index: Id) -> Id {
        if !self.has_signed_indices || access.index().constant_int().is_some_and(|it| it >= 0) {
            return index;
        }
        let signed = self.writer.declare(Opcode::TypeInt, None, &[32, 1]);
        self.writer.value(Opcode::Bitcast, signed, &[index])
    }

    /// The number of the vector that holds scalar `index`.
    fn vector_index(&mut self, op: Op, index: Value, lanes: i64) -> Result<Id> {
        let (vectors, rest) = split_vectors(index, lanes);
        let rest = match rest.map(|rest| (rest, rest.constant_int())) {
            None => None,
            Some((rest, _)) if is_lane(rest, lanes) => None,
            Some((_, Some(rest))) => Some(self.word((rest >> lanes.ilog2()) as u32)),
            Some((rest, None)) => {
                // Beside whole vectors, the rest may be negative.
                let shift = if vectors.is_some() {
                    Opcode::ShiftRightArithmetic
                } else {
                    Opcode::ShiftRightLogical
                };
                let operands = [self.id_of(op, rest)?, self.word(lanes.ilog2())];
                Some(self.compute(shift, WORD, &operands))
            }
        };
        Ok(match (vectors.map(|vectors| self.id_of(op, vectors)).transpose()?, rest) {
            (Some(vectors), Some(rest)) => self.compute(Opcode::IAdd, WORD, &[vectors, rest]),
            (vectors, rest) => vectors.or(rest).unwrap_or_else(|| self.word(0)),
        })
    }

    /// The place of scalar `index` in its vector.
    fn lane_index(&mut self, op: Op, index: Value, lanes: i64) -> Result<Id> {
        Ok(match split_vectors(index, lanes).1.map(|rest| (rest, rest.constant_int())) {
            None => self.word(0),
            Some((_, Some(rest))) => self.word(rest as u32 % lanes as u32),
            Some((rest, None)) if is_lane(rest, lanes) => self.id_of(op, rest)?,
            Some((rest, None)) => {
                let operands = [self.id_of(op, rest)?, self.word(lanes as u32 - 1)];
                self.compute(Opcode::BitwiseAnd, WORD, &operands)
            }
        })
    }

    /// The scope and the order. Metal's atomics are all relaxed.
    fn atomic_operands(&mut self, access: Access) -> [Id; 2] {
        let in_device = Space::of_root(memory::root_of(access.memory())) == Space::Device;
        let scope = if in_device { Scope::Device } else { Scope::Workgroup };
        if in_device && self.has_matrices {
            self.writer.require(Capability::VulkanMemoryModelDeviceScope);
        }
        [scope as u32, MemorySemantics::RELAXED.bits()].map(|word| self.word(word))
    }

    /// Gives the old value.
    fn emit_atomic(&mut self, access: Access, kind: Kind, pointer: Id) -> Result<Id> {
        let op = access.op;
        let in_device = Space::of_root(memory::root_of(access.memory())) == Space::Device;
        let [scope, relaxed] = self.atomic_operands(access);
        let opcode = match (AtomicKind::of(op), kind) {
            (Some(AtomicKind::AddI), WORD) => Opcode::AtomicIAdd,
            (Some(AtomicKind::AndI), WORD) => Opcode::AtomicAnd,
            (Some(AtomicKind::OrI), WORD) => Opcode::AtomicOr,
            (Some(AtomicKind::XorI), WORD) => Opcode::AtomicXor,
            (Some(AtomicKind::MinS), WORD) => Opcode::AtomicSMin,
            (Some(AtomicKind::MaxS), WORD) => Opcode::AtomicSMax,
            (Some(AtomicKind::MinU), WORD) => Opcode::AtomicUMin,
            (Some(AtomicKind::MaxU), WORD) => Opcode::AtomicUMax,
            (Some(AtomicKind::Assign), WORD) => Opcode::AtomicExchange,
            (Some(AtomicKind::AddF), _) if in_device && access.element().is_f32() => {
                self.writer.require(Capability::AtomicFloat32AddEXT);
                Opcode::AtomicFAddEXT
            }
            _ => return Err(op.internal("`mtlc-expand-atomics` must run before the emitter")),
        };
        let value = self.id_of(op, op.operand(0))?;
        Ok(self.compute(opcode, kind, &[pointer, scope, relaxed, value]))
    }

    /// Repeats the body of a `memref.generic_atomic_rmw` until no other thread came in between.
    pub(super) fn emit_exchange_loop(&mut self, op: Op, body: &Sequence) -> Result<Id> {
        let access = Access { op, position: 0 };
        if accessed_kind(access)? != WORD {
            return Err(op.internal("`mtlc-expand-atomics` must run before the emitter"));
        }
        let (pointer, [scope, relaxed]) =
            (self.pointer(access, WORD)?, self.atomic_operands(access));
        let (latest, word) = (self.variable(WORD), self.held_type(WORD));
        let first = self.compute(Opcode::AtomicLoad, WORD, &[pointer, scope, relaxed]);
        self.assign(latest, first);

        let blocks = self.begin_loop(&[LoopControl::NONE.bits()]);
        let expected = self.read(latest);
        let expected = self.writer.pin(word, expected);
        self.values.insert(op.body().argument(0), expected);
        self.emit_nodes(&body.nodes)?;
        let new = self.source(op, body.end.copies[0])?;
        let operands = [pointer, scope, relaxed, relaxed, new, expected];
        let found = self.compute(Opcode::AtomicCompareExchange, WORD, &operands);
        self.assign(latest, found);
        let failed = self.compute(Opcode::INotEqual, BOOL, &[found, expected]);
        self.leave_unless(blocks, failed, true);
        self.writer.statement(Opcode::Branch, &[blocks.continuing]);
        self.end_loop(blocks, |_| Ok(()))?;
        Ok(self.read(latest))
    }
}

/// Whether `index` is seen to be below `lanes`.
fn is_lane(index: Value, lanes: i64) -> bool {
    let bound = index.defined_by("arith.andi").map_or(index, |masked| masked.operand(1));
    bound.constant_int().is_some_and(|bound| (0..lanes).contains(&bound))
}
