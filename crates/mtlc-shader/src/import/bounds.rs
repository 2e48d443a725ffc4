//! Defines what SPIR-V leaves undefined and WGSL does not: indices and shifts that are too large.
//!
//! naga can check indices, but not those of atomics unless it clamps them, and then a thread beyond
//! the end of an array overwrites its last element.

use std::collections::{HashMap, HashSet};

use mtlc_ranges::Analysis;
use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, ids, is_atomic},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, Word},
};

/// A pointer into a variable.
#[derive(Clone, Copy)]
struct Pointer {
    variable: Word,
    /// Whether all its indices are in range; absent if that is certain.
    is_inside: Option<Word>,
    /// Its last index into an array, and the array's length unless that is the buffer's.
    element: Option<(Word, Option<u64>)>,
}

/// Makes a load or atomic outside its array give zero, and a store there do nothing. No loop header
/// may hold such an access, and no call may take a pointer to a part of a variable. The variables
/// that are `checked` already are left alone.
pub(super) fn guard(program: &mut Program, analysis: &Analysis, checked: &HashSet<Word>) {
    let mut pointers: HashMap<Word, Pointer> = HashMap::new();
    rewriter::replace(program, |body, mut instruction| {
        let op = instruction.class.opcode;
        let mut condition = None;
        match op {
            Op::AccessChain | Op::InBoundsAccessChain
                if !checked.contains(&id(&instruction, 0)) =>
            {
                let base = id(&instruction, 0);
                let whole = Pointer { variable: base, is_inside: None, element: None };
                let base = pointers.get(&base).copied().unwrap_or(whole);
                let pointer = follow(body, base, &instruction, analysis);
                pointers.extend(instruction.result_id.map(|result| (result, pointer)));
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                clamp_lane(body, &mut instruction, analysis);
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                mask_shift(body, &mut instruction, analysis);
            }
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => {
                let pointer = pointers.get(&id(&instruction, 0));
                condition = pointer.and_then(|&pointer| holds_matrix(body, pointer, &instruction));
            }
            _ if matches!(op, Op::Load | Op::Store) || is_atomic(&instruction) => {
                condition = pointers.get(&id(&instruction, 0)).and_then(|p| p.is_inside);
            }
            _ => {}
        }
        match condition {
            Some(condition) => body.push_if(condition, instruction),
            None => body.keep(instruction),
        }
    });
}

/// The pointer that `chain` makes of `base`, with the code that tests those indices which may be out of range.
fn follow(
    body: &mut Rewriter,
    mut pointer: Pointer,
    chain: &Instruction,
    analysis: &Analysis,
) -> Pointer {
    let mut ty = body.program.pointee(id(chain, 0));
    for (place, index) in ids(chain).enumerate().skip(1) {
        let Some(outer) = ty.and_then(|ty| body.program.global(ty)).cloned() else { break };
        let known = body.program.bits(index);
        let length = match outer.class.opcode {
            Op::TypeStruct => {
                ty = known.map(|member| id(&outer, member as usize));
                continue;
            }
            Op::TypeRuntimeArray => None,
            Op::TypeArray => body.program.bits(id(&outer, 1)),
            Op::TypeCooperativeMatrixKHR => {
                let length = body.emit(Op::CooperativeMatrixLengthKHR, Numeric::U32, ty.as_slice());
                require_below(body, &mut pointer, index, length);
                break;
            }
            _ => Some(outer.operands[1].unwrap_literal_bit32().into()),
        };
        ty = Some(id(&outer, 0));
        pointer.element = Some((index, length));
        let found = analysis.operand(chain, place);
        let length = match length {
            Some(length) if known.is_some_and(|index| index < length) => continue,
            Some(length) if found.range.is_below(length) => continue,
            None if found.is_below_length => continue,
            Some(length) => body.number(length as u32),
            None => trailing_length(body, pointer.variable),
        };
        require_below(body, &mut pointer, index, length);
    }
    pointer
}

fn require_below(body: &mut Rewriter, pointer: &mut Pointer, index: Word, length: Word) {
    let is_inside = is_below(body, index, length);
    pointer.is_inside = Some(match pointer.is_inside {
        Some(so_far) => body.emit(Op::LogicalAnd, Numeric::BOOL, &[so_far, is_inside]),
        None => is_inside,
    });
}

/// Whether all eight rows of the matrix that `access` loads or stores are inside their array.
fn holds_matrix(body: &mut Rewriter, mut pointer: Pointer, access: &Instruction) -> Option<Word> {
    let program = &*body.program;
    let (matrix, stride) = match access.result_type {
        Some(ty) => (ty, id(access, 2)),
        None => (program.type_of(id(access, 1))?, id(access, 3)),
    };
    let bits = program.global(id(program.global(matrix)?, 0))?.operands[0].unwrap_literal_bit32();
    let element = program.numeric(program.pointee(id(access, 0))?)?;
    let (index, length) = pointer.element?;
    let length = match length {
        Some(length) => body.number(length as u32),
        None => trailing_length(body, pointer.variable),
    };
    let [before_end, one, gaps] =
        [(8 * bits).div_ceil(element.width * element.lanes) - 1, 1, 7].map(|n| body.number(n));
    // Nothing here overflows unless an earlier test fails.
    let room = body.emit(Op::ISub, Numeric::U32, &[length, index]);
    require_below(body, &mut pointer, before_end, room);
    let room = body.emit(Op::ISub, Numeric::U32, &[room, before_end]);
    let room = body.emit(Op::ISub, Numeric::U32, &[room, one]);
    let widest = body.emit(Op::UDiv, Numeric::U32, &[room, gaps]);
    let too_wide = body.emit(Op::IAdd, Numeric::U32, &[widest, one]);
    require_below(body, &mut pointer, stride, too_wide);
    pointer.is_inside
}

/// Compares an index of any width and sign with a `u32`.
fn is_below(body: &mut Rewriter, index: Word, length: Word) -> Word {
    let own = body.program.numeric_of(index).unwrap_or(Numeric::U32);
    let wide = Numeric::U32.with_width(own.width.max(32));
    let [index, length] = [(index, own), (length, Numeric::U32)].map(|(value, own)| {
        let op = if own.kind == Kind::Signed { Op::SConvert } else { Op::UConvert };
        let ty = body.program.type_id(wide);
        if own.width < wide.width { body.emit(op, ty, &[value]) } else { value }
    });
    body.emit(Op::ULessThan, Numeric::BOOL, &[index, length])
}

fn trailing_length(body: &mut Rewriter, variable: Word) -> Word {
    let block = body.program.pointee(variable).and_then(|block| body.program.global(block));
    let last = block.map_or(0, |block| block.operands.len() as u32 - 1);
    body.emit_with(Op::ArrayLength, Numeric::U32, vec![Operand::IdRef(variable), last.into()])
}

/// A lane that a vector value lacks becomes its first.
fn clamp_lane(body: &mut Rewriter, instruction: &mut Instruction, analysis: &Analysis) {
    let place = instruction.operands.len() - 1;
    let index = id(instruction, place);
    let lanes = body.program.numeric_of(id(instruction, 0)).map_or(1, |ty| ty.lanes);
    let Some(ty) = body.program.numeric_of(index) else { return };
    if analysis.operand(instruction, place).range.is_below(lanes.into()) {
        return;
    }
    let (lanes, first) = (body.number(lanes), body.program.constant(ty, 0));
    let is_inside = is_below(body, index, lanes);
    let index = body.emit(Op::Select, ty, &[is_inside, index, first]);
    instruction.operands[place] = Operand::IdRef(index);
}

fn mask_shift(body: &mut Rewriter, instruction: &mut Instruction, analysis: &Analysis) {
    let (value, amount) = (id(instruction, 0), id(instruction, 1));
    let program = &mut *body.program;
    let (Some(value), Some(ty)) = (program.numeric_of(value), program.numeric_of(amount)) else {
        return;
    };
    if program.bits(amount).is_none_or(|amount| amount >= value.width.into())
        && !analysis.operand(instruction, 1).range.is_below(value.width.into())
    {
        let mask = program.constant(ty, (value.width - 1).into());
        instruction.operands[1] = Operand::IdRef(body.emit(Op::BitwiseAnd, ty, &[amount, mask]));
    }
}
