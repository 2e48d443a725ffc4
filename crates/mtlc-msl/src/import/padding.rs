//! Stores that leave padding alone, as WGSL promises. MSL would copy a struct with its gaps, and
//! write four lanes for a vector of three.

use std::mem;

use rspirv::{
    dr::Operand,
    spirv::{Op, StorageClass, Word},
};

use super::body::Body;
use crate::program::{Program, id, ids, statement};

/// A store that would take more than this many stays whole.
const MAX_PIECES: usize = 4096;

/// A part of a value: its type, and the indices that lead to it.
type Piece = (Word, Vec<u32>);

/// Splits each store to a buffer into stores that have no gaps.
pub(super) fn split_stores(program: &mut Program) {
    let mut functions = mem::take(&mut program.module.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        let mut body = Body::new(program, block.label_id().unwrap_or_default());
        for store in mem::take(&mut block.instructions) {
            let is_plain = store.class.opcode == Op::Store && store.operands.len() == 2;
            let split = is_plain.then(|| pieces_behind(body.program, id(&store, 0))).flatten();
            let Some((class, pieces)) = split else {
                body.push(store);
                continue;
            };
            for (ty, path) in pieces {
                let indices = path.iter().map(|&index| body.number(index));
                let chain: Vec<Word> = [id(&store, 0)].into_iter().chain(indices).collect();
                let pointer = body.program.pointer_type(class, ty);
                let pointer = body.emit(Op::AccessChain, pointer, &chain);
                let whole = [store.operands[1].clone()].into_iter();
                let operands = whole.chain(path.into_iter().map(Operand::from)).collect();
                let value = body.emit_with(Op::CompositeExtract, ty, operands);
                body.push(statement(Op::Store, [pointer, value].map(Operand::IdRef)));
            }
        }
        *block = body.finish().remove(0);
    }
    program.module.functions = functions;
}

/// The pieces of what `pointer` points to, if that is in a buffer and may have gaps.
fn pieces_behind(program: &Program, pointer: Word) -> Option<(StorageClass, Vec<Piece>)> {
    let class = program.global(program.type_of(pointer)?)?.operands[0].unwrap_storage_class();
    let whole = program.pointee(pointer)?;
    if !matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform)
        || is_dense(program, whole)
    {
        return None;
    }
    let (mut pending, mut pieces) = (vec![(whole, Vec::new())], Vec::new());
    while let Some((ty, path)) = pending.pop() {
        if is_dense(program, ty) {
            pieces.push((ty, path));
            continue;
        }
        let definition = program.global(ty)?;
        let parts: Vec<Word> = match (definition.class.opcode, definition.operands.get(1)) {
            (Op::TypeStruct, _) => ids(definition).collect(),
            (_, Some(&Operand::LiteralBit32(count))) => vec![id(definition, 0); count as usize],
            (_, length) => {
                let length = program.bits(length?.id_ref_any()?)?.min(MAX_PIECES as u64 + 1);
                vec![id(definition, 0); length as usize]
            }
        };
        let numbered = (0..parts.len() as u32).zip(parts).rev();
        pending.extend(numbered.map(|(index, part)| (part, [&path[..], &[index]].concat())));
        (pending.len() + pieces.len() <= MAX_PIECES).then_some(())?;
    }
    Some((class, pieces))
}

/// Whether a type is a scalar, a vector of two or four, or an array of those.
fn is_dense(program: &Program, ty: Word) -> bool {
    match program.global(ty) {
        Some(array) if array.class.opcode == Op::TypeArray => is_dense(program, id(array, 0)),
        _ => program.numeric(ty).is_some_and(|ty| ty.lanes != 3),
    }
}
