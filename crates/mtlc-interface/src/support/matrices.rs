//! The cooperative matrices that Metal's `simdgroup_matrix` can stand for.

use mtlc_spirv::program::{Kind, Program, id, is_chain};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{CooperativeMatrixLayout, ExecutionMode, Op, Scope, Word},
};

use crate::sharing::qualifiers;

const SIZE: u64 = 8;
const SIMD_WIDTH: u32 = 32;

/// The feature that `instruction` needs and Metal lacks, and what to do.
pub(super) fn gap(
    program: &Program,
    instruction: &Instruction,
) -> Option<(&'static str, &'static str)> {
    let layout = match instruction.class.opcode {
        Op::TypeCooperativeMatrixKHR => return gap_of_type(program, instruction),
        Op::CooperativeMatrixLoadKHR => 1,
        Op::CooperativeMatrixStoreKHR => 2,
        _ => return None,
    };
    let pointer = id(instruction, 0);
    let is_plain = program
        .bits(id(instruction, layout))
        .is_some_and(|layout| layout <= CooperativeMatrixLayout::ColumnMajorKHR as u64);
    let has_stride = matches!(instruction.operands.get(layout + 1), Some(Operand::IdRef(_)));
    let element = program.pointee(pointer).and_then(|ty| program.numeric(ty));
    if !is_plain || !has_stride {
        Some(("layout of a cooperative matrix", "use rows or columns, with a stride"))
    } else if element.is_some_and(|element| element.lanes == 3) {
        Some(("cooperative matrix in vectors of three", "use an array of scalars"))
    } else if is_qualified(program, pointer) {
        Some((
            "cooperative matrix in a coherent or volatile buffer",
            "Metal loads and stores matrices through plain pointers; remove the qualifier",
        ))
    } else {
        None
    }
}

fn gap_of_type(program: &Program, ty: &Instruction) -> Option<(&'static str, &'static str)> {
    let [scope, rows, columns] = [1, 2, 3].map(|index| program.bits(id(ty, index)));
    let is_integer = program.numeric(id(ty, 0)).is_some_and(|element| element.kind != Kind::Float);
    let size = program
        .module
        .execution_modes
        .iter()
        .find_map(|mode| mode.operands[1..].strip_prefix(&[ExecutionMode::LocalSize.into()]));
    let threads = size.into_iter().flatten().map(Operand::unwrap_literal_bit32);
    if is_integer || [scope, rows, columns] != [Scope::Subgroup as u64, SIZE, SIZE].map(Some) {
        Some(("cooperative matrix", "Metal's are 8x8 floats that a subgroup holds"))
    } else if !threads.fold(1, u32::wrapping_mul).is_multiple_of(SIMD_WIDTH) {
        Some((
            "cooperative matrix in a partial subgroup",
            "32 threads hold each; make the threadgroup a multiple of that",
        ))
    } else {
        None
    }
}

/// Whether the variable that `pointer` leads into, or a member of it, is coherent or volatile.
fn is_qualified(program: &Program, mut pointer: Word) -> bool {
    let chain = |pointer| program.code().find(|it| it.result_id == Some(pointer) && is_chain(it));
    while let Some(chain) = chain(pointer) {
        pointer = id(chain, 0);
    }
    !qualifiers(program, pointer).is_empty()
}
