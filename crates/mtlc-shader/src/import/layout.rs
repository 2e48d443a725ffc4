//! The sizes of a kernel's push constants and threadgroup memory.

use std::collections::HashMap;

use mtlc_format::{element::ElementType, target::MAX_CONSTANTS};
use mtlc_spirv::{
    Error,
    program::{Kind, Program, id, ids},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

/// The number of 32-bit constants, and scalars that fill them in order. A word that does not hold
/// exactly one scalar, such as padding or two halves, is an `i32`.
pub(super) fn push_constants(program: &Program) -> Result<(u32, Vec<ElementType>), Error> {
    let mut fields = Vec::new();
    for ty in variable_types(program, StorageClass::PushConstant) {
        flatten(program, ty, 0, None, &mut fields)?;
    }
    let bytes = fields.iter().map(|(offset, element)| offset + element.size() as u64).max();
    let count = bytes.unwrap_or(0).div_ceil(4);
    Error::check_limit("32-bit constants", count, MAX_CONSTANTS as u64)?;

    let mut scalars = Vec::new();
    let mut word = 0;
    while word < count {
        let mut here = fields.iter().filter(|(offset, _)| offset / 4 == word);
        let scalar = match (here.next(), here.next()) {
            (Some(&(offset, element)), None) if offset % 4 == 0 => element,
            _ => ElementType::I32,
        };
        scalars.push(scalar);
        word += u64::from(scalar.words());
    }
    Ok((count as u32, scalars))
}

/// The bytes that the threadgroup variables take in MSL, laid out in order.
pub(super) fn threadgroup_memory(program: &Program) -> Result<u64, Error> {
    let mut extents = HashMap::new();
    let types = variable_types(program, StorageClass::Workgroup);
    Ok(sequence(program, types, 1, &mut extents)?.size)
}

/// The bytes of the largest `OpConstantNull`.
pub(super) fn largest_zero(program: &Program) -> u64 {
    let mut extents = HashMap::new();
    let zeros = program.globals(Op::ConstantNull);
    let zeros = zeros.filter_map(|zero| extent(program, zero.result_type?, 1, &mut extents).ok());
    zeros.map(|extent| extent.size).max().unwrap_or(0)
}

fn variable_types(program: &Program, class: StorageClass) -> impl Iterator<Item = Word> {
    let variables = program.variables().filter(move |variable| variable.1 == class);
    variables.filter_map(|(variable, _)| program.pointee(variable))
}

/// Lists the scalars of an explicitly laid out type, each with its offset. `matrices` is the stride
/// of those in the enclosing member, and whether they are row-major.
fn flatten(
    program: &Program,
    ty: Word,
    offset: u64,
    matrices: Option<(u64, bool)>,
    fields: &mut Vec<(u64, ElementType)>,
) -> Result<(), Error> {
    let definition = definition(program, ty)?;
    let vector = |start: u64, (element, lanes): (ElementType, u64)| {
        (0..lanes).map(move |lane| (start + lane * element.size() as u64, element))
    };
    match (definition.class.opcode, matrices) {
        (Op::TypeStruct, _) => {
            for (index, member) in (0..).zip(ids(definition)) {
                let number =
                    |decoration| program.member_number(ty, index, decoration).map(u64::from);
                let offset = offset + number(Decoration::Offset).unwrap_or(0);
                let stride = number(Decoration::MatrixStride);
                let matrices = stride.map(|stride| (stride, program.is_row_major(ty, index)));
                flatten(program, member, offset, matrices, fields)?;
            }
        }
        (Op::TypeArray, _) => {
            for offset in element_offsets(program, definition, offset)? {
                flatten(program, id(definition, 0), offset, matrices, fields)?;
            }
        }
        (Op::TypeMatrix, Some((stride, is_row_major))) => {
            let (element, rows) = scalars(program, id(definition, 0))?;
            let columns = definition.operands[1].unwrap_literal_bit32().into();
            let (vectors, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
            fields
                .extend((0..vectors).flat_map(|it| vector(offset + it * stride, (element, lanes))));
        }
        _ => fields.extend(vector(offset, scalars(program, ty)?)),
    }
    Ok(())
}

/// Refuses an array that is too long for push constants before anything walks it.
fn element_offsets(
    program: &Program,
    array: &Instruction,
    offset: u64,
) -> Result<impl Iterator<Item = u64> + use<>, Error> {
    let stride = array.result_id.and_then(|ty| program.number(ty, Decoration::ArrayStride));
    let (stride, length) = (u64::from(stride.unwrap_or(1)), length(program, array)?);
    let last = offset.saturating_add(stride.saturating_mul(length.saturating_sub(1)));
    Error::check_limit("32-bit constants", last / 4 + 1, MAX_CONSTANTS as u64)?;
    Ok((0..length).map(move |index| offset + index * stride))
}

/// The element and the number of lanes of a scalar or vector.
pub(super) fn scalars(program: &Program, ty: Word) -> Result<(ElementType, u64), Error> {
    let numeric = program.numeric(ty).ok_or_else(|| unmeasurable(program, ty))?;
    let element = match (numeric.kind, numeric.width) {
        (Kind::Bool, _) => ElementType::I1,
        (Kind::Float, 16) => ElementType::F16,
        (Kind::Float, _) => ElementType::F32,
        (_, 8) => ElementType::I8,
        (_, 16) => ElementType::I16,
        (_, 32) => ElementType::I32,
        _ => ElementType::I64,
    };
    Ok((element, numeric.lanes.into()))
}

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
}

/// The extents found so far, by type and by the size of a `bool` there.
type Extents = HashMap<(Word, u64), Extent>;

/// The extent of `types` one after another, without padding at the end.
fn sequence(
    program: &Program,
    types: impl Iterator<Item = Word>,
    bool_size: u64,
    extents: &mut Extents,
) -> Result<Extent, Error> {
    let mut whole = Extent { size: 0, alignment: 1 };
    for ty in types {
        let part = extent(program, ty, bool_size, extents)?;
        whole.size = align(whole.size, part.alignment).saturating_add(part.size);
        whole.alignment = whole.alignment.max(part.alignment);
    }
    Ok(whole)
}

fn extent(
    program: &Program,
    ty: Word,
    bool_size: u64,
    extents: &mut Extents,
) -> Result<Extent, Error> {
    if let Some(&known) = extents.get(&(ty, bool_size)) {
        return Ok(known);
    }
    let definition = definition(program, ty)?;
    let found = match definition.class.opcode {
        Op::TypeStruct => {
            // SPIRV-Cross stores a `bool` member as a `short`.
            let members = sequence(program, ids(definition), 2, extents)?;
            Extent { size: align(members.size, members.alignment), ..members }
        }
        Op::TypeArray | Op::TypeMatrix => {
            let count = match definition.operands[1] {
                Operand::LiteralBit32(columns) => columns.into(),
                _ => length(program, definition)?,
            };
            let element = extent(program, id(definition, 0), bool_size, extents)?;
            Extent { size: element.size.saturating_mul(count), ..element }
        }
        _ => {
            let (element, lanes) = scalars(program, ty)?;
            let size = if element == ElementType::I1 { bool_size } else { element.size() as u64 };
            // A vector of three takes the room of four.
            let size = size * lanes.next_power_of_two();
            Extent { size, alignment: size }
        }
    };
    extents.insert((ty, bool_size), found);
    Ok(found)
}

fn align(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

fn length(program: &Program, array: &Instruction) -> Result<u64, Error> {
    program.bits(id(array, 1)).ok_or_else(|| {
        let advice = "compute it from scalar specialization constants";
        Error::unsupported("array length that is computed from a composite", advice)
    })
}

fn definition(program: &Program, ty: Word) -> Result<&Instruction, Error> {
    program.global(ty).ok_or_else(|| Error::Bug(format!("type %{ty} has no definition")))
}

fn unmeasurable(program: &Program, ty: Word) -> Error {
    let name = program.global(ty).map_or("Type", |definition| definition.class.opname);
    let feature = format!("Op{name} in push constants or threadgroup memory");
    Error::unsupported(feature, "use integers, f16 and f32, and composites of them")
}
