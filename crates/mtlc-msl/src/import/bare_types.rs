//! Variables whose types have offsets or strides, which Vulkan forbids outside buffers. naga and
//! older versions of glslang write them where a buffer holds the same type. glslang also mixes up
//! such a type and its plain twin in a `?:`.

use std::mem;

use rspirv::{
    dr::{Instruction, Operand},
    spirv::Op,
};

use super::values;
use crate::program::{Program, id};

/// Gives all values plain types, and converts them where they are loaded from or stored in buffers.
pub(super) fn separate(program: &mut Program) {
    let plain = values::drop_layouts(program);
    let mut converts = false;
    let mut functions = mem::take(&mut program.module.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut access in mem::take(&mut block.instructions) {
            let op = access.class.opcode;
            let pointer = matches!(op, Op::Load | Op::Store).then(|| id(&access, 0));
            let pointee = pointer.and_then(|pointer| program.pointee(pointer));
            let Some(laid_out) = pointee.filter(|&ty| plain.of(ty) != ty) else {
                block.instructions.push(access);
                continue;
            };
            converts = true;
            let between = program.new_id(Some(laid_out));
            let convert =
                |ty, result, from| Instruction::new(Op::CopyLogical, ty, result, vec![from]);
            if op == Op::Load {
                let (ty, result) =
                    (access.result_type.replace(laid_out), access.result_id.replace(between));
                block.instructions.extend([access, convert(ty, result, Operand::IdRef(between))]);
            } else {
                let value = mem::replace(&mut access.operands[1], Operand::IdRef(between));
                block.instructions.extend([convert(Some(laid_out), Some(between), value), access]);
            }
        }
    }
    program.module.functions = functions;
    if let Some(header) =
        program.module.header.as_mut().filter(|h| converts && h.version() < (1, 4))
    {
        header.set_version(1, 4);
    }
}
