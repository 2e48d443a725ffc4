//! Constant vectors that naga builds from smaller ones, which SPIR-V forbids.
//!
//! naga spells out the lanes of a part only if that is a constructor with arguments, and not if it
//! is a zero value or a named constant, as a `let` can be.

use std::{collections::HashMap, mem};

use mtlc_spirv::program::Program;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, Word},
};

pub(super) fn flatten_constants(program: &mut Program) {
    // The lanes of each constant vector.
    let mut lanes: HashMap<Word, Vec<Operand>> = HashMap::new();
    let mut globals = Vec::new();
    for mut global in program.module.types_global_values.clone() {
        let vector = global.result_id.filter(|&it| program.numeric_of(it).is_some());
        if let (Op::ConstantComposite, Some(vector)) = (global.class.opcode, vector) {
            for part in mem::take(&mut global.operands).iter().map(Operand::unwrap_id_ref) {
                if program.global(part).is_some_and(|it| it.class.opcode == Op::ConstantNull)
                    && let Some(ty) = program.numeric_of(part).filter(|ty| ty.lanes > 1)
                {
                    lanes.entry(part).or_insert_with(|| {
                        let element = Some(program.type_id(ty.with_lanes(1)));
                        let zero = program.new_id(element);
                        globals.push(Instruction::new(
                            Op::ConstantNull,
                            element,
                            Some(zero),
                            vec![],
                        ));
                        vec![Operand::IdRef(zero); ty.lanes as usize]
                    });
                }
                global
                    .operands
                    .extend(lanes.get(&part).cloned().unwrap_or(vec![Operand::IdRef(part)]));
            }
            lanes.insert(vector, global.operands.clone());
        }
        globals.push(global);
    }
    program.module.types_global_values = globals;
    program.index_globals();
}
