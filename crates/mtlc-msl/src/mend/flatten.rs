//! Replaces a buffer of [odd layout](super::odd_layouts) by one array for each type of its scalars.
//! All lie at its binding, and each access computes its own offset.

use std::collections::{HashMap, HashSet};

use mtlc_interface::sharing;
use mtlc_spirv::{
    program::{Numeric, Program, copy_as, id, ids, is_atomic, is_chain, statement},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

use super::odd_layouts;

/// A pointer into such a buffer.
#[derive(Clone, Copy, Default)]
struct Place {
    buffer: Word,
    pointee: Word,
    /// The offset in bytes is the sum of a number and of a value, if there is one.
    fixed: u32,
    varying: Option<Word>,
    /// Of the matrices in the innermost member.
    matrix_stride: u32,
    is_row_major: bool,
}

struct Flattener {
    places: HashMap<Word, Place>,
    /// The variable for each buffer and type of scalar.
    views: HashMap<(Word, Word), Word>,
}

pub(super) fn mend(program: &mut Program) {
    let mut buffers = odd_layouts::find(program);
    buffers.retain(|&buffer| is_only_accessed(program, buffer));
    if buffers.is_empty() {
        return;
    }
    let whole = |&buffer: &Word| {
        Some((buffer, Place { buffer, pointee: program.pointee(buffer)?, ..Place::default() }))
    };
    let mut flattener =
        Flattener { places: buffers.iter().filter_map(whole).collect(), views: HashMap::new() };
    rewriter::replace(program, |rewriter, instruction| flattener.rewrite(rewriter, instruction));

    // Even one that is never accessed keeps its binding.
    let word = program.type_id(Numeric::U32);
    for &buffer in &buffers {
        if !flattener.views.keys().any(|&(viewed, _)| viewed == buffer) {
            flattener.view(program, buffer, word);
        }
    }
    let is_gone = |id: Word| flattener.places.contains_key(&id);
    let module = &mut program.module;
    module.types_global_values.retain(|global| !global.result_id.is_some_and(is_gone));
    module.annotations.retain(|annotation| !is_gone(id(annotation, 0)));
    module.debug_names.retain(|name| !is_gone(id(name, 0)));
    module.entry_points[0].operands.retain(|operand| !operand.id_ref_any().is_some_and(is_gone));
    program.index_globals();
}

/// Whether no pointer into `buffer` goes anywhere but to chains, loads, stores and atomics.
fn is_only_accessed(program: &Program, buffer: Word) -> bool {
    let mut pointers = HashSet::from([buffer]);
    for chain in program.code().filter(|each| is_chain(each)) {
        if pointers.contains(&id(chain, 0)) {
            pointers.extend(chain.result_id);
        }
    }
    program.code().all(|each| {
        let is_access =
            is_chain(each) || is_atomic(each) || matches!(each.class.opcode, Op::Load | Op::Store);
        !ids(each).skip(is_access.into()).any(|used| pointers.contains(&used))
    })
}

impl Flattener {
    fn rewrite(&mut self, rewriter: &mut Rewriter, mut instruction: Instruction) {
        let Some(&place) = ids(&instruction).next().and_then(|first| self.places.get(&first))
        else {
            return rewriter.keep(instruction);
        };
        match instruction.class.opcode {
            _ if is_chain(&instruction) => {
                let indices = ids(&instruction).skip(1);
                let inner = indices.fold(place, |place, index| step(rewriter, place, index));
                self.places.extend(instruction.result_id.map(|result| (result, inner)));
            }
            Op::Load => {
                let value = self.load(rewriter, place);
                rewriter.keep(copy_as(&instruction, value));
            }
            Op::Store => self.store(rewriter, place, id(&instruction, 1)),
            _ => {
                instruction.operands[0] = Operand::IdRef(self.scalar(rewriter, place));
                rewriter.keep(instruction);
            }
        }
    }

    fn load(&mut self, rewriter: &mut Rewriter, place: Place) -> Word {
        let parts = parts(rewriter, place);
        let (op, operands) = if parts.is_empty() {
            (Op::Load, vec![self.scalar(rewriter, place)])
        } else {
            let values = parts.into_iter().map(|part| self.load(rewriter, part));
            (Op::CompositeConstruct, values.collect())
        };
        rewriter.emit(op, place.pointee, &operands)
    }

    fn store(&mut self, rewriter: &mut Rewriter, place: Place, value: Word) {
        let parts = parts(rewriter, place);
        if parts.is_empty() {
            let operands = [self.scalar(rewriter, place), value].map(Operand::IdRef);
            return rewriter.keep(statement(Op::Store, operands));
        }
        for (number, part) in (0u32..).zip(parts) {
            let piece = rewriter.extract(part.pointee, value, number);
            self.store(rewriter, part, piece);
        }
    }

    /// A pointer to the scalar at `place`.
    fn scalar(&mut self, rewriter: &mut Rewriter, place: Place) -> Word {
        let size = bytes(rewriter.program, place.pointee);
        let [zero, shift, mut index] =
            [0, size.ilog2(), place.fixed / size].map(|number| rewriter.number(number));
        if let Some(offset) = place.varying {
            let elements = rewriter.emit(Op::ShiftRightLogical, Numeric::U32, &[offset, shift]);
            index = rewriter.emit(Op::IAdd, Numeric::U32, &[elements, index]);
        }
        let view = self.view(rewriter.program, place.buffer, place.pointee);
        let ty = rewriter.program.pointer_type(class(rewriter.program, view), place.pointee);
        rewriter.emit(Op::AccessChain, ty, &[view, zero, index])
    }

    fn view(&mut self, program: &mut Program, buffer: Word, scalar: Word) -> Word {
        *self.views.entry((buffer, scalar)).or_insert_with(|| add_view(program, buffer, scalar))
    }
}

fn add_view(program: &mut Program, buffer: Word, scalar: Word) -> Word {
    let array = program.add_global(Op::TypeRuntimeArray, None, vec![Operand::IdRef(scalar)]);
    program.decorate(array, Decoration::ArrayStride, Some(bytes(program, scalar)));
    let block = program.add_global(Op::TypeStruct, None, vec![Operand::IdRef(array)]);
    let offset = [Operand::IdRef(block), 0u32.into(), Decoration::Offset.into(), 0u32.into()];
    program.module.annotations.push(statement(Op::MemberDecorate, offset));
    let old_kind =
        program.pointee(buffer).and_then(|old| program.decoration(old, Decoration::Block));
    let kind = if old_kind.is_some() { Decoration::Block } else { Decoration::BufferBlock };
    program.decorate(block, kind, None);

    let view = program.add_variable(class(program, buffer), block);
    for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
        program.decorate(view, decoration, program.number(buffer, decoration));
    }
    for qualifier in sharing::qualifiers(program, buffer) {
        program.decorate(view, qualifier, None);
    }
    if let Some(name) = program.name(buffer).map(str::to_owned) {
        program.set_name(view, &name);
    }
    let interface = &mut program.module.entry_points[0].operands;
    if interface.contains(&Operand::IdRef(buffer)) {
        interface.push(Operand::IdRef(view));
    }
    view
}

/// The lanes of a vector or the columns of a matrix. The import has split larger accesses.
fn parts(rewriter: &mut Rewriter, place: Place) -> Vec<Place> {
    let count = match rewriter.program.global(place.pointee).map(|ty| &ty.operands[..]) {
        Some([Operand::IdRef(_), Operand::LiteralBit32(count)]) => *count,
        _ => 0,
    };
    let part = |number: u32| {
        let index = rewriter.number(number);
        step(rewriter, place, index)
    };
    (0..count).map(part).collect()
}

/// The member, element, column or lane of `place` at `index`.
fn step(rewriter: &mut Rewriter, place: Place, index: Word) -> Place {
    let program = &*rewriter.program;
    let (whole, known) = (place.pointee, program.bits(index).map(|number| number as u32));
    let ty = program.global(whole).expect("a pointer points to a type");
    if ty.class.opcode == Op::TypeStruct {
        let member = known.expect("a member's number is a constant");
        let number = |decoration| program.member_number(whole, member, decoration).unwrap_or(0);
        return Place {
            pointee: id(ty, member as usize),
            fixed: place.fixed.wrapping_add(number(Decoration::Offset)),
            matrix_stride: number(Decoration::MatrixStride),
            is_row_major: program.is_row_major(whole, member),
            ..place
        };
    }
    let pointee = id(ty, 0);
    let stride = match (ty.class.opcode, place.is_row_major) {
        (Op::TypeMatrix, false) | (Op::TypeVector, true) => place.matrix_stride,
        (Op::TypeMatrix | Op::TypeVector, _) => bytes(program, pointee),
        _ => program.number(whole, Decoration::ArrayStride).expect("a buffer's array has a stride"),
    };
    if let Some(number) = known {
        let fixed = place.fixed.wrapping_add(number.wrapping_mul(stride));
        return Place { pointee, fixed, ..place };
    }
    let is_word = rewriter.type_of(index).width == 32;
    let index = if is_word { index } else { rewriter.emit(Op::UConvert, Numeric::U32, &[index]) };
    let stride = rewriter.number(stride);
    let offset = rewriter.emit(Op::IMul, Numeric::U32, &[index, stride]);
    let sum = place.varying.map(|before| rewriter.emit(Op::IAdd, Numeric::U32, &[before, offset]));
    Place { pointee, varying: sum.or(Some(offset)), ..place }
}

/// The size of a scalar, or of a vector's lane.
fn bytes(program: &Program, ty: Word) -> u32 {
    program.numeric(ty).expect("a buffer holds numbers").width / 8
}

fn class(program: &Program, variable: Word) -> StorageClass {
    program.class_of(variable).expect("a variable is a pointer")
}
