//! Variables, and the pointers into them.

use mtlc_spirv::program::{Program, id, ids, is_atomic, is_chain};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Decoration, Op, StorageClass, Word},
};

use super::{Builder, MAX_SLOTS, shapes::Parts};
use crate::{
    outline::{Access, Cleared, Index, Node, Step, Value},
    range::{Operator, Range},
};

/// Larger variables stay cleared.
const MAX_CLEARED_SCALARS: u64 = 1 << 16;
/// Vulkan's limit.
const MAX_SUBGROUP_SIZE: i64 = 128;

#[derive(Clone)]
pub(super) struct Pointer {
    pub(super) variable: Word,
    memory: Memory,
    /// What it points to.
    ty: Word,
    /// The first scalar of that, if all `indices` are zero.
    start: u64,
    /// Those that are not constants in range.
    indices: Vec<Index>,
}

#[derive(Clone, Copy)]
enum Memory {
    /// A variable of the thread whose scalars are followed.
    Slots {
        first: usize,
        count: usize,
    },
    BuiltIn(BuiltIn),
    PushConstants,
    /// A buffer that the kernel cannot write. It might through another binding, so two loads may differ.
    ReadOnly,
    Other,
}

/// The variable of a thread that `instruction` sets to zero as a whole, as a declaration in a loop does.
pub fn cleared_variable(program: &Program, instruction: &Instruction) -> Option<Word> {
    let pointer = (instruction.class.opcode == Op::Store).then(|| id(instruction, 0))?;
    let is_own = program.class_of(pointer) == Some(StorageClass::Function);
    (is_own && is_null(program, id(instruction, 1))).then_some(pointer)
}

fn is_null(program: &Program, value: Word) -> bool {
    program.global(value).is_some_and(|it| it.class.opcode == Op::ConstantNull)
}

impl Builder<'_> {
    /// Whether `instruction` has been dealt with. Gives nothing if it hides where a pointer leads.
    pub(super) fn follow_memory(&mut self, instruction: &Instruction) -> Option<bool> {
        let makes_pointer = instruction.result_id.and_then(|it| self.program.pointee(it)).is_some();
        let first = || self.pointers.get(&id(instruction, 0)).cloned();
        match instruction.class.opcode {
            Op::Variable => self.declare(instruction)?,
            op if makes_pointer => {
                let base = (is_chain(instruction) || op == Op::CopyObject).then(first)??;
                let pointer = self.chain(base, instruction)?;
                self.pointers.insert(instruction.result_id?, pointer);
            }
            Op::Load => {
                let pointer = first()?;
                self.access(&pointer, Step::Read);
                let scalars = self.load(&pointer);
                self.define(instruction, scalars);
            }
            op @ (Op::Store | Op::AtomicStore) => {
                let pointer = first()?;
                match cleared_variable(self.program, instruction)
                    .and_then(|it| self.cleared.get(&it))
                {
                    Some(&variable) => self.push(Step::Clear(variable)),
                    None => self.access(&pointer, Step::Write),
                }
                let scalars = (op == Op::Store).then(|| self.scalars(id(instruction, 1)));
                self.store(&pointer, scalars.as_deref());
            }
            Op::FunctionCall | Op::ArrayLength | Op::Line => return Some(false),
            // Anything else may read and change whatever it has a pointer to.
            _ => {
                for used in ids(instruction) {
                    let Some(mut pointer) = self.pointers.get(&used).cloned() else { continue };
                    self.store(&pointer, None);
                    if !is_atomic(instruction) {
                        let ty = self.program.pointee(pointer.variable)?;
                        pointer = Pointer { ty, start: 0, indices: Vec::new(), ..pointer };
                    }
                    self.access(&pointer, Step::Read);
                }
                return Some(false);
            }
        }
        Some(true)
    }

    pub(super) fn declare(&mut self, declaration: &Instruction) -> Option<()> {
        let (program, variable) = (self.program, declaration.result_id?);
        let (class, ty) = (program.class_of(variable)?, program.pointee(variable)?);
        let initializer = declaration.operands.get(1).and_then(Operand::id_ref_any);
        let memory = match (class, self.shapes.followed(ty)) {
            (StorageClass::Function | StorageClass::Private, count @ 1..) => {
                self.slot_count = Some(self.slot_count + count).filter(|&it| it <= MAX_SLOTS)?;
                Memory::Slots { first: self.slot_count - count, count }
            }
            (StorageClass::Input, _) => match program.decoration(variable, Decoration::BuiltIn) {
                Some(&[Operand::BuiltIn(builtin)]) => Memory::BuiltIn(builtin),
                _ => Memory::Other,
            },
            (StorageClass::PushConstant, _) => Memory::PushConstants,
            (StorageClass::Uniform | StorageClass::StorageBuffer, _)
                if is_read_only(program, variable) =>
            {
                Memory::ReadOnly
            }
            _ => Memory::Other,
        };
        let pointer = Pointer { variable, memory, ty, start: 0, indices: Vec::new() };
        let scalars = initializer.map(|value| self.scalars(value));
        self.store(&pointer, scalars.as_deref());
        self.pointers.insert(variable, pointer);

        // Later compilers need no help with a thread's scalars and vectors.
        let (scalars, is_threadgroup) =
            (self.shapes.of(ty).scalars, class == StorageClass::Workgroup);
        let is_aggregate =
            matches!(program.global(ty)?.class.opcode, Op::TypeArray | Op::TypeStruct);
        if initializer.is_some_and(|value| is_null(program, value))
            && (is_threadgroup || is_aggregate)
            && scalars <= MAX_CLEARED_SCALARS
        {
            let all = &mut self.outline.cleared;
            let place = *self.cleared.entry(variable).or_insert_with(|| {
                all.push(Cleared { variable, scalars: scalars as usize, is_threadgroup });
                all.len() - 1
            });
            if class == StorageClass::Function {
                self.push(Step::Clear(place));
            }
        }
        Some(())
    }

    /// The length of a buffer's runtime array.
    pub(super) fn length(&mut self, buffer: Word) -> Value {
        if !self.buffers.contains_key(&buffer) {
            let bit = 1u64.checked_shl(self.buffers.len() as u32).unwrap_or(0);
            let length = self.add(Node::Length(bit));
            self.buffers.insert(buffer, length);
        }
        self.buffers[&buffer]
    }

    fn chain(&mut self, mut pointer: Pointer, chain: &Instruction) -> Option<Pointer> {
        for (place, index) in ids(chain).enumerate().skip(1) {
            let part = self.program.bits(index).and_then(|it| self.shapes.part(pointer.ty, it));
            if let Some((ty, offset)) = part {
                (pointer.ty, pointer.start) = (ty, pointer.start.saturating_add(offset));
                continue;
            }
            let Parts::Elements { ty, length } = self.shapes.of(pointer.ty).parts else {
                return None;
            };
            let (site, value) = ((chain.result_id?, place), self.scalar(index));
            let is_runtime = self.program.global(pointer.ty)?.class.opcode == Op::TypeRuntimeArray;
            let of_buffer = is_runtime.then(|| self.length(pointer.variable));
            // An index of 64 bits is more than its node can hold.
            if self.program.numeric_of(index)?.width == 32 {
                self.push(Step::Ask { site, value, length: of_buffer });
            }
            if let StorageClass::Function | StorageClass::Private =
                self.program.class_of(pointer.variable)?
            {
                self.outline.own_indices.push(value);
            }
            let (length, stride) = (length.unwrap_or(u64::MAX), self.shapes.of(ty).scalars);
            pointer.indices.push(Index { value, site, length, stride });
            pointer.ty = ty;
        }
        Some(pointer)
    }

    fn access(&mut self, pointer: &Pointer, step: fn(Access) -> Step) {
        if let Some(&variable) = self.cleared.get(&pointer.variable) {
            let (start, scalars) =
                (pointer.start as usize, self.shapes.of(pointer.ty).scalars as usize);
            self.push(step(Access { variable, start, scalars, indices: pointer.indices.clone() }));
        }
    }

    fn load(&mut self, pointer: &Pointer) -> Option<Vec<Value>> {
        let Pointer { variable, memory, ty, start, ref indices } = *pointer;
        let scalars = (0..self.shapes.followed(ty) as u64).map(|it| start.saturating_add(it));
        match (memory, indices.is_empty()) {
            (Memory::Slots { first, .. }, true) => {
                scalars.map(|scalar| self.slots.get(first + scalar as usize)).collect()
            }
            (Memory::BuiltIn(builtin), true) => {
                Some(scalars.map(|it| self.share(self.builtin(variable, builtin, it))).collect())
            }
            (Memory::PushConstants, true) => {
                let input =
                    |scalar| Node::Input { variable, scalar, range: Range::ALL, is_uniform: true };
                Some(scalars.map(|scalar| self.share(input(scalar))).collect())
            }
            (Memory::PushConstants | Memory::ReadOnly, _) => {
                let load = |_| {
                    // Only who agrees on the address matters, so no two indices may cancel.
                    let mut address = self.constant(0);
                    for index in indices {
                        let own = self.loaded(index.value);
                        address = self.binary(Operator::Or, address, own);
                    }
                    self.loaded(address)
                };
                Some(scalars.map(load).collect())
            }
            _ => None,
        }
    }

    fn loaded(&mut self, address: Value) -> Value {
        let value = self.add(Node::Loaded { address });
        self.push(Step::Compute(value));
        value
    }

    /// Without `scalars`, or without knowing where they go, nothing is known of the whole variable.
    fn store(&mut self, pointer: &Pointer, scalars: Option<&[Value]>) {
        let Memory::Slots { first, count } = pointer.memory else { return };
        let (start, scalars) = match scalars.filter(|_| pointer.indices.is_empty()) {
            Some(scalars) => (first + pointer.start as usize, scalars.to_vec()),
            None => (first, self.opaque(count, Range::ALL)),
        };
        for (slot, value) in (start..).zip(scalars) {
            self.slots.set(slot, value);
            self.assignments.push(slot);
        }
    }

    fn builtin(&self, variable: Word, builtin: BuiltIn, scalar: u64) -> Node {
        let threads =
            self.outline.threadgroup_size.iter().fold(1, |n, &it| i64::from(it).saturating_mul(n));
        let (range, is_uniform) = match builtin {
            BuiltIn::LocalInvocationId => return Node::Thread(Some(scalar as usize)),
            BuiltIn::LocalInvocationIndex => return Node::Thread(None),
            BuiltIn::WorkgroupId => (Range::ALL, true),
            BuiltIn::NumWorkgroups => (Range::new(1, u32::MAX.into()), true),
            BuiltIn::SubgroupSize => (Range::new(1, MAX_SUBGROUP_SIZE), true),
            BuiltIn::NumSubgroups => (Range::new(1, threads), true),
            BuiltIn::SubgroupLocalInvocationId => (Range::new(0, MAX_SUBGROUP_SIZE - 1), false),
            BuiltIn::SubgroupId => (Range::new(0, threads - 1), false),
            _ => (Range::ALL, false),
        };
        Node::Input { variable, scalar, range, is_uniform }
    }
}

/// GLSL marks the members of a `readonly` block, and WGSL the variable.
fn is_read_only(program: &Program, buffer: Word) -> bool {
    let has_mark = |block: Word| {
        let members = program.global(block).map_or(0, |it| it.operands.len() as u32);
        (0..members)
            .all(|it| program.member_decoration(block, it, Decoration::NonWritable).is_some())
    };
    program.is_uniform(buffer)
        || program.decoration(buffer, Decoration::NonWritable).is_some()
        || program.pointee(buffer).is_some_and(has_mark)
}
