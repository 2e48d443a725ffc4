//! SPIRV-Cross prints nothing where a function returns an undefined value or cannot go on, so control
//! seems to run off its end. It really can where an endless loop is given an exit.

use std::collections::HashSet;

use mtlc_spirv::program::{Program, id, statement};
use rspirv::{dr::Operand, spirv::Op};

/// Returns zero in those places.
pub(super) fn mend(program: &mut Program) {
    let undefined = program.module.all_inst_iter().filter(|each| each.class.opcode == Op::Undef);
    let undefined: HashSet<_> = undefined.filter_map(|each| each.result_id).collect();
    program.edit_functions(|program, function| {
        let ty = function.def.as_ref().and_then(|definition| definition.result_type);
        if ty.and_then(|ty| program.global(ty)).is_none_or(|ty| ty.class.opcode == Op::TypeVoid) {
            return;
        }
        for end in function.blocks.iter_mut().filter_map(|block| block.instructions.last_mut()) {
            let op = end.class.opcode;
            if op == Op::Unreachable || (op == Op::ReturnValue && undefined.contains(&id(end, 0))) {
                let zero = program.intern(Op::ConstantNull, ty, Vec::new());
                *end = statement(Op::ReturnValue, [Operand::IdRef(zero)]);
            }
        }
    });
}
