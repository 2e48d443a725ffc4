//! Defines what SPIR-V leaves undefined and WGSL does not: indices and shifts that are too large.
//!
//! naga can check indices, but not those of atomics unless it clamps them, and then a thread beyond
//! the end of an array overwrites its last element.

use std::{collections::HashMap, mem};

use mtlc_spirv::program::{Numeric, Program, id, ids, is_atomic};
use rspirv::{
    dr::{Function, Instruction, Operand},
    spirv::{Op, Word},
};

use super::body::{self, Body};

/// A pointer into a variable.
#[derive(Clone, Copy)]
struct Pointer {
    variable: Word,
    /// Whether all its indices are in range; absent if that is certain.
    is_inside: Option<Word>,
}

/// Makes a load or atomic outside its array give zero, and a store there do nothing. No loop header
/// may hold such an access, and no call may take a pointer to a part of a variable.
pub(super) fn guard(program: &mut Program) {
    let mut functions = mem::take(&mut program.module.functions);
    functions.iter_mut().for_each(|function| guard_function(program, function));
    program.module.functions = functions;
}

fn guard_function(program: &mut Program, function: &mut Function) {
    let mut pointers: HashMap<Word, Pointer> = HashMap::new();
    body::rewrite(program, function, |body, mut instruction| {
        let op = instruction.class.opcode;
        let mut condition = None;
        match op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let base = id(&instruction, 0);
                let whole = Pointer { variable: base, is_inside: None };
                let base = pointers.get(&base).copied().unwrap_or(whole);
                let pointer = follow(body, base, &instruction);
                pointers.extend(instruction.result_id.map(|result| (result, pointer)));
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                clamp_lane(body, &mut instruction);
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                mask_shift(body, &mut instruction);
            }
            _ if matches!(op, Op::Load | Op::Store) || is_atomic(&instruction) => {
                condition = pointers.get(&id(&instruction, 0)).and_then(|p| p.is_inside);
            }
            _ => {}
        }
        match condition {
            Some(condition) => body.push_if(condition, instruction),
            None => body.push(instruction),
        }
    });
}

/// The pointer that `chain` makes of `base`, with the code that tests its indices.
fn follow(body: &mut Body<'_>, mut pointer: Pointer, chain: &Instruction) -> Pointer {
    let mut ty = body.program.pointee(id(chain, 0));
    for index in ids(chain).skip(1) {
        let Some(outer) = ty.and_then(|ty| body.program.global(ty)).cloned() else { break };
        let known = body.program.bits(index);
        let length = match outer.class.opcode {
            Op::TypeStruct => {
                ty = known.map(|member| id(&outer, member as usize));
                continue;
            }
            Op::TypeRuntimeArray => None,
            Op::TypeArray => body.program.bits(id(&outer, 1)),
            _ => Some(outer.operands[1].unwrap_literal_bit32().into()),
        };
        ty = Some(id(&outer, 0));
        let length = match length {
            Some(length) if known.is_some_and(|index| index < length) => continue,
            Some(length) => body.number(length as u32),
            None => trailing_length(body, pointer.variable),
        };
        let is_inside = is_below(body, index, length);
        pointer.is_inside = Some(match pointer.is_inside {
            Some(so_far) => body.test(Op::LogicalAnd, so_far, is_inside),
            None => is_inside,
        });
    }
    pointer
}

/// Compares an index of any width and sign with a `u32`.
fn is_below(body: &mut Body<'_>, index: Word, length: Word) -> Word {
    let width = body.program.numeric_of(index).map_or(32, |ty| ty.width);
    let [index, length] = [(index, width), (length, 32)].map(|(value, own)| {
        let ty = body.program.type_id(Numeric::U32.with_width(width.max(32)));
        if own < width.max(32) { body.emit(Op::UConvert, ty, &[value]) } else { value }
    });
    body.test(Op::ULessThan, index, length)
}

fn trailing_length(body: &mut Body<'_>, variable: Word) -> Word {
    let block = body.program.pointee(variable).and_then(|block| body.program.global(block));
    let last = block.map_or(0, |block| block.operands.len() as u32 - 1);
    let ty = body.program.type_id(Numeric::U32);
    body.emit_with(Op::ArrayLength, ty, vec![Operand::IdRef(variable), last.into()])
}

/// A lane that a vector value lacks becomes its first.
fn clamp_lane(body: &mut Body<'_>, instruction: &mut Instruction) {
    let place = instruction.operands.len() - 1;
    let index = id(instruction, place);
    let lanes = body.program.numeric_of(id(instruction, 0)).map_or(1, |ty| ty.lanes);
    let Some(ty) = body.program.numeric_of(index) else { return };
    let (lanes, first) = (body.number(lanes), body.program.constant(ty, 0));
    let (is_inside, ty) = (is_below(body, index, lanes), body.program.type_id(ty));
    let index = body.emit(Op::Select, ty, &[is_inside, index, first]);
    instruction.operands[place] = Operand::IdRef(index);
}

fn mask_shift(body: &mut Body<'_>, instruction: &mut Instruction) {
    let (value, amount) = (id(instruction, 0), id(instruction, 1));
    let program = &mut *body.program;
    let (Some(value), Some(ty)) = (program.numeric_of(value), program.numeric_of(amount)) else {
        return;
    };
    if program.bits(amount).is_none_or(|amount| amount >= value.width.into()) {
        let (mask, ty) = (program.constant(ty, (value.width - 1).into()), program.type_id(ty));
        instruction.operands[1] = Operand::IdRef(body.emit(Op::BitwiseAnd, ty, &[amount, mask]));
    }
}
