//! Keeps SPIRV-Cross from moving values that must be computed where they stand.
//!
//! It prints a value's expression at its use when it sees no reason not to. That moves a load into
//! a loop or past a call that overwrites the memory, and a SIMD-group function into one arm of a
//! `?:`, where only some lanes run it. The result of an `OpCopyObject` always gets a variable of its
//! own.

use std::collections::{HashMap, HashSet};

use mtlc_spirv::{
    program::{Program, id, ids, is_chain},
    rewriter,
};
use rspirv::{
    dr::{Function, Instruction},
    spirv::{Decoration, Op, StorageClass, Word},
};

/// Copies the result of each SIMD-group function, of each call, which may hide one or a load, and
/// of each load that might be moved past a write or get the wrong type. Beside row-major matrices,
/// also copies what accesses use.
pub(super) fn pin(program: &mut Program) {
    let mut operands = program.module.annotations.iter().flat_map(|each| &each.operands);
    let has_row_major = operands.any(|operand| *operand == Decoration::RowMajor.into());
    let mut pinned = HashSet::new();
    for function in &program.module.functions {
        pinned.extend(values_to_pin(program, function));
        if has_row_major {
            pinned.extend(operands_of_accesses(program, function));
        }
    }
    rewriter::replace(program, |rewriter, mut instruction| {
        let is_pinned = instruction.result_id.is_some_and(|id| pinned.contains(&id));
        let copy = is_pinned.then(|| rewriter.program.copy_result(&mut instruction));
        [instruction].into_iter().chain(copy).for_each(|each| rewriter.keep(each));
    });
}

/// The indices and the stored values that `function` computes.
///
/// To swap the indices of a row-major matrix, SPIRV-Cross cuts the text at its last `[`. It stores a
/// column lane by lane, and evaluates the value again for each.
fn operands_of_accesses(program: &Program, function: &Function) -> Vec<Word> {
    let code = || function.blocks.iter().flat_map(|block| &block.instructions);
    let accesses = code().filter(|each| is_chain(each) || each.class.opcode == Op::Store);
    let operands: HashSet<Word> = accesses.flat_map(|access| ids(access).skip(1)).collect();
    let results = code().filter(|each| each.class.opcode != Op::Phi && is_data(program, each));
    results.filter_map(|each| each.result_id).filter(|result| operands.contains(result)).collect()
}

fn values_to_pin(program: &Program, function: &Function) -> HashSet<Word> {
    let code = || {
        let blocks = function.blocks.iter().enumerate();
        blocks.flat_map(|(number, block)| block.instructions.iter().map(move |each| (number, each)))
    };
    let has_loop = code().any(|(_, instruction)| instruction.class.opcode == Op::LoopMerge);
    let homes: HashMap<Word, usize> =
        code().filter_map(|(block, instruction)| Some((instruction.result_id?, block))).collect();
    // The values that another block uses, themselves or inside an expression. Only those can get
    // into a loop.
    let mut travelling = HashSet::new();
    for (block, instruction) in code() {
        travelling.extend(
            ids(instruction).filter(|used| homes.get(used).is_some_and(|&home| home != block)),
        );
    }

    let mut pinned = HashSet::new();
    for instruction in function.blocks.iter().flat_map(|block| &block.instructions).rev() {
        let Some(result) = instruction.result_id else { continue };
        let travels = has_loop && travelling.contains(&result);
        let must_stay = match instruction.class.opcode {
            Op::Load => match program.class_of(id(instruction, 0)) {
                Some(StorageClass::Input) => false,
                Some(StorageClass::Function) => travels,
                // SPIRV-Cross misses what calls and atomics write to private and threadgroup
                // variables. Many uses of a load from a buffer get its packed or padded type.
                _ => true,
            },
            Op::FunctionCall => true,
            _ => instruction.class.opname.starts_with("GroupNonUniform"),
        };
        if must_stay && is_data(program, instruction) {
            pinned.insert(result);
        } else if travels {
            travelling.extend(ids(instruction));
        }
    }
    pinned
}

/// Whether the result is a value that a variable can hold.
fn is_data(program: &Program, instruction: &Instruction) -> bool {
    let ty = instruction.result_type.and_then(|ty| program.global(ty));
    ty.is_some_and(|ty| !matches!(ty.class.opcode, Op::TypeVoid | Op::TypePointer))
}
