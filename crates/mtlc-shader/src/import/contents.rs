//! What the manifest says about a buffer variable.

use std::{collections::HashSet, num::NonZeroU32};

use mtlc_format::{element::ElementType, manifest::TrailingArray, source_type::SourceType};
use mtlc_spirv::program::{Kind, Program, id, ids};
use rspirv::{
    dr::Operand,
    spirv::{Decoration, Op, Word},
};

use super::{Origin, layout::scalars};

/// The variable's name. For a block without one, that of its only member or else of its type.
pub(super) fn name(program: &Program, variable: Word) -> Option<String> {
    let block = program.pointee(variable)?;
    let only_member = || {
        let head = [Operand::IdRef(block), 0u32.into()];
        let mut names = program.module.debug_names.iter();
        let name = names.find_map(|name| name.operands.strip_prefix(&head))?.first()?;
        (program.global(block)?.operands.len() == 1).then(|| name.unwrap_literal_string())
    };
    let names = [program.name(variable), only_member(), program.name(block)];
    names.into_iter().flatten().find(|name| !name.is_empty()).map(str::to_owned)
}

/// The type that all scalars in `variables` have, if there is one, and the same with its sign.
pub(super) fn element(
    program: &Program,
    variables: &[Word],
    origin: Origin,
) -> Option<(ElementType, Option<SourceType>)> {
    let mut pending: Vec<Word> = variables.iter().filter_map(|&v| program.pointee(v)).collect();
    let (mut seen, mut elements, mut kinds) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some(ty) = pending.pop() {
        let definition = program.global(ty)?;
        match definition.class.opcode {
            _ if !seen.insert(ty) => {}
            Op::TypeStruct => pending.extend(ids(definition)),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
                pending.push(id(definition, 0));
            }
            _ => {
                elements.insert(scalars(program, ty).ok()?.0);
                kinds.push(program.numeric(ty)?.kind);
            }
        }
    }
    let element = elements.iter().copied().find(|_| elements.len() == 1)?;
    let all_are = |kind| kinds.iter().all(|&found| found == kind);
    // Other compilers may write integers without a sign as unsigned ones.
    let is_unsigned = all_are(Kind::Unsigned) && origin == Origin::Source;
    let has_sign = is_unsigned || all_are(Kind::Signed);
    Some((element, SourceType::with_sign(element, is_unsigned).filter(|_| has_sign)))
}

/// The runtime array at the end of the buffer.
pub(super) fn trailing_array(program: &Program, variable: Word) -> Option<TrailingArray> {
    let block = program.pointee(variable)?;
    let (last, array) = (0..).zip(ids(program.global(block)?)).last()?;
    (program.global(array)?.class.opcode == Op::TypeRuntimeArray).then_some(())?;
    Some(TrailingArray {
        offset: program.member_number(block, last, Decoration::Offset)?,
        stride: NonZeroU32::new(program.number(array, Decoration::ArrayStride)?)?,
    })
}

/// Where the last scalar of the buffer ends, if a runtime array is empty.
pub(super) fn fixed_size(program: &Program, variable: Word) -> Option<u64> {
    let (mut ty, mut start) = (program.pointee(variable)?, 0u64);
    let (mut matrix_stride, mut is_row_major) = (0, false);
    loop {
        let definition = program.global(ty)?;
        let last_part = match definition.class.opcode {
            Op::TypeStruct => {
                let is_fixed = |&(_, member): &(u32, Word)| {
                    program.global(member).is_some_and(|m| m.class.opcode != Op::TypeRuntimeArray)
                };
                let number = |member, decoration| {
                    program.member_number(ty, member, decoration).map(u64::from)
                };
                let members = (0..).zip(ids(definition)).filter(is_fixed);
                let (last, member) = members.max_by_key(|m| number(m.0, Decoration::Offset))?;
                matrix_stride = number(last, Decoration::MatrixStride).unwrap_or(0);
                is_row_major = program.is_row_major(ty, last);
                (member, number(last, Decoration::Offset)?)
            }
            Op::TypeArray => {
                let stride = u64::from(program.number(ty, Decoration::ArrayStride)?);
                (id(definition, 0), stride.saturating_mul(program.bits(id(definition, 1))? - 1))
            }
            Op::TypeMatrix => {
                let (element, rows) = scalars(program, id(definition, 0)).ok()?;
                let columns = definition.operands[1].unwrap_literal_bit32().into();
                let (vectors, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
                let size = (vectors - 1) * matrix_stride + lanes * element.size() as u64;
                return Some(start.saturating_add(size));
            }
            _ => {
                let (element, lanes) = scalars(program, ty).ok()?;
                return Some(start.saturating_add(lanes * element.size() as u64));
            }
        };
        (ty, start) = (last_part.0, start.saturating_add(last_part.1));
    }
}
