//! Variables whose types have offsets or strides, which Vulkan forbids outside buffers. naga and
//! older versions of glslang write them where a buffer holds the same type. glslang also mixes up
//! such a type and its plain twin in a `?:`.

use std::mem;

use mtlc_spirv::program::{Program, id};
use rspirv::{
    dr::{Instruction, Module, Operand},
    spirv::Op,
};

use super::values;

/// Gives all values plain types, and returns a module to validate in place of `program`.
///
/// Accesses to whole structs and arrays can be split only once lengths are specialized. So in that
/// module an undefined value stands between each of them and its plain value.
pub(super) fn separate(program: &mut Program) -> Module {
    let plain = values::drop_layouts(program);
    let mut copy = program.clone();
    copy.edit_blocks(|copy, block| {
        for mut access in mem::take(&mut block.instructions) {
            let (pointer, value) = match access.class.opcode {
                Op::Load => (Some(id(&access, 0)), access.result_type),
                Op::Store => (Some(id(&access, 0)), program.type_of(id(&access, 1))),
                _ => (None, None),
            };
            let pointee = pointer.and_then(|pointer| program.pointee(pointer));
            let differs = |&ty: &_| Some(ty) != value && Some(plain.of(ty)) == value;
            let Some(laid_out) = pointee.filter(differs) else {
                block.instructions.push(access);
                continue;
            };
            let (laid_out, between) = (Some(laid_out), copy.new_id(None));
            let undefined = |ty, result| Instruction::new(Op::Undef, ty, result, Vec::new());
            if access.class.opcode == Op::Load {
                access.result_type = laid_out;
                let result = access.result_id.replace(between);
                block.instructions.extend([access, undefined(value, result)]);
            } else {
                // The value must still be defined here.
                let stored = vec![mem::replace(&mut access.operands[1], Operand::IdRef(between))];
                let used = Instruction::new(Op::CopyObject, value, Some(copy.new_id(None)), stored);
                block.instructions.extend([used, undefined(laid_out, Some(between)), access]);
            }
        }
    });
    copy.module
}
