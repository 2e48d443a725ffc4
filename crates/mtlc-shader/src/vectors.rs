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
    // The element and the length of each vector type, and the lanes of each constant vector.
    let mut types: HashMap<Word, (Word, u32)> = HashMap::new();
    let mut lanes: HashMap<Word, Vec<Operand>> = HashMap::new();
    let mut zeros: HashMap<Word, (Word, u32)> = HashMap::new();
    let mut globals = Vec::new();
    for mut global in mem::take(&mut program.module.types_global_values) {
        let vector = global.result_type.and_then(|ty| types.get(&ty).copied());
        match (global.class.opcode, global.result_id, vector) {
            (Op::TypeVector, Some(id), _) => {
                let [element, length] = [0, 1].map(|index| &global.operands[index]);
                types.insert(id, (element.unwrap_id_ref(), length.unwrap_literal_bit32()));
            }
            (Op::ConstantNull, Some(id), Some(vector)) => {
                zeros.insert(id, vector);
            }
            (Op::ConstantComposite, Some(id), Some(_)) => {
                for part in mem::take(&mut global.operands) {
                    let part = part.unwrap_id_ref();
                    if let Some((element, length)) = zeros.remove(&part) {
                        let zero = program.new_id(Some(element));
                        let (ty, result) = (Some(element), Some(zero));
                        globals.push(Instruction::new(Op::ConstantNull, ty, result, Vec::new()));
                        lanes.insert(part, vec![Operand::IdRef(zero); length as usize]);
                    }
                    match lanes.get(&part) {
                        Some(lanes) => global.operands.extend_from_slice(lanes),
                        None => global.operands.push(Operand::IdRef(part)),
                    }
                }
                lanes.insert(id, global.operands.clone());
            }
            _ => {}
        }
        globals.push(global);
    }
    program.module.types_global_values = globals;
    program.index_globals();
}
