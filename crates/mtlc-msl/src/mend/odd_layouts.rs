//! Which buffers SPIRV-Cross cannot be trusted to declare as structs.

use std::collections::HashMap;

use mtlc_interface::sharing::qualifiers;
use mtlc_spirv::program::{Program, id, ids};
use rspirv::{
    dr::Instruction,
    spirv::{Decoration, Op, Word},
};

/// A type in a buffer, as MSL would lay it out by itself.
#[derive(Clone, Copy)]
struct Shape {
    /// The bytes of its widest scalar.
    scalar: u32,
    alignment: u32,
    /// Where its last part ends.
    size: u32,
    /// What is inside its arrays.
    leaf: Op,
    has_matrix: bool,
    is_odd: bool,
}

/// The buffers that have any of these:
///
/// - Padded arrays or matrices of 8 or 16 bits, for which SPIRV-Cross has no type or a wrong access.
/// - A struct where C would not put it, or a member in its padding.
/// - A row-major matrix, whose indices SPIRV-Cross swaps in the text.
/// - A matrix, if they are `volatile` or `coherent`. It is a class, and has no methods for that.
pub(super) fn find(program: &Program) -> Vec<Word> {
    let mut shapes = HashMap::new();
    for ty in &program.module.types_global_values {
        let shape = shape_of(program, ty, &shapes);
        shapes.extend(ty.result_id.zip(shape));
    }
    let is_odd = |&variable: &Word| {
        let shape = program.pointee(variable).and_then(|block| shapes.get(&block));
        shape.is_some_and(|shape| {
            shape.is_odd || (shape.has_matrix && !qualifiers(program, variable).is_empty())
        })
    };
    program.buffers().filter(is_odd).collect()
}

fn shape_of(program: &Program, ty: &Instruction, shapes: &HashMap<Word, Shape>) -> Option<Shape> {
    let (own, leaf) = (ty.result_id?, ty.class.opcode);
    if let Some(numeric) = program.numeric(own) {
        let scalar = numeric.width.div_ceil(8);
        let (alignment, size) =
            (scalar * numeric.lanes.next_power_of_two(), scalar * numeric.lanes);
        return Some(Shape { scalar, alignment, size, leaf, has_matrix: false, is_odd: false });
    }
    match leaf {
        Op::TypeMatrix => {
            let column = *shapes.get(&id(ty, 0))?;
            let size = column.alignment * ty.operands[1].unwrap_literal_bit32();
            Some(Shape { size, leaf, has_matrix: true, ..column })
        }
        Op::TypeArray | Op::TypeRuntimeArray => {
            let (element, stride) =
                (*shapes.get(&id(ty, 0))?, program.number(own, Decoration::ArrayStride)?);
            let count = ids(ty).nth(1).and_then(|count| program.bits(count)).unwrap_or(1) as u32;
            let is_odd = match element.leaf {
                Op::TypeStruct => !stride.is_multiple_of(element.alignment),
                _ => {
                    element.scalar < 4 && stride > element.size.next_multiple_of(element.alignment)
                }
            };
            let size = stride.saturating_mul(count);
            Some(Shape { size, is_odd: is_odd || element.is_odd, ..element })
        }
        Op::TypeStruct => shape_of_struct(program, ty, shapes),
        _ => None,
    }
}

fn shape_of_struct(
    program: &Program,
    ty: &Instruction,
    shapes: &HashMap<Word, Shape>,
) -> Option<Shape> {
    let own = ty.result_id?;
    let mut members = Vec::new();
    for (number, member) in (0..).zip(ids(ty)) {
        let mut shape = *shapes.get(&member)?;
        let stride = program.member_number(own, number, Decoration::MatrixStride);
        shape.is_odd |= program.is_row_major(own, number)
            || (shape.scalar < 4 && stride.is_some_and(|stride| stride > shape.alignment));
        members.push((program.member_number(own, number, Decoration::Offset)?, shape));
    }
    members.sort_by_key(|(offset, _)| *offset);
    let (leaf, mut room) = (Op::TypeStruct, 0u64);
    let mut whole =
        Shape { scalar: 1, alignment: 1, size: 0, leaf, has_matrix: false, is_odd: false };
    for (offset, member) in members {
        let is_struct = member.leaf == Op::TypeStruct;
        let is_misplaced = is_struct && !offset.is_multiple_of(member.alignment);
        whole = Shape {
            scalar: whole.scalar.max(member.scalar),
            alignment: whole.alignment.max(member.alignment),
            size: offset.saturating_add(member.size),
            leaf,
            has_matrix: whole.has_matrix || member.has_matrix,
            is_odd: whole.is_odd || member.is_odd || is_misplaced || u64::from(offset) < room,
        };
        if is_struct {
            room = u64::from(whole.size).next_multiple_of(member.alignment.into());
        }
    }
    Some(whole)
}
