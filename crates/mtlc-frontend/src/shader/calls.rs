//! Calls that pass a pointer to a part of a variable, which naga writes and SPIR-V forbids.

use std::{collections::HashMap, mem};

use rspirv::{
    dr::{Builder, Instruction, Operand},
    spirv::{Op, StorageClass, Word},
};

/// Passes a copy of each such part, and copies it back after the call. Nothing can tell, since the
/// language forbids a callee to reach written memory in two ways.
pub(super) fn pass_whole_variables(builder: &mut Builder) {
    let globals = builder.module_ref().types_global_values.iter();
    let pointers: HashMap<Word, Vec<Operand>> = globals
        .filter(|global| global.class.opcode == Op::TypePointer)
        .filter_map(|ty| Some((ty.result_id?, ty.operands.clone())))
        .collect();
    let mut functions = mem::take(&mut builder.module_mut().functions);
    for function in &mut functions {
        let chains = function.all_inst_iter().filter(|each| each.class.opcode == Op::AccessChain);
        let parts: HashMap<Word, Word> =
            chains.filter_map(|chain| chain.result_id.zip(chain.result_type)).collect();
        let mut locals = Vec::new();
        for block in &mut function.blocks {
            for mut instruction in mem::take(&mut block.instructions) {
                let mut copies_back = Vec::new();
                let is_call = instruction.class.opcode == Op::FunctionCall;
                let operands = instruction.operands.iter_mut().filter(|_| is_call);
                for argument in operands.filter_map(Operand::id_ref_any_mut) {
                    let Some(&ty) = parts.get(argument) else { continue };
                    let (class, pointee) = (&pointers[&ty][0], pointers[&ty][1].unwrap_id_ref());
                    let whole = builder.id();
                    let variable =
                        Instruction::new(Op::Variable, Some(ty), Some(whole), vec![class.clone()]);
                    match class.unwrap_storage_class() {
                        StorageClass::Function => locals.push(variable),
                        _ => builder.module_mut().types_global_values.push(variable),
                    }
                    let part = mem::replace(argument, whole);
                    block.instructions.extend(copy(builder, pointee, part, whole));
                    copies_back.extend(copy(builder, pointee, whole, part));
                }
                block.instructions.push(instruction);
                block.instructions.append(&mut copies_back);
            }
        }
        function.blocks[0].instructions.splice(..0, locals);
    }
    builder.module_mut().functions = functions;
}

fn copy(builder: &mut Builder, ty: Word, from: Word, to: Word) -> [Instruction; 2] {
    let value = builder.id();
    [
        Instruction::new(Op::Load, Some(ty), Some(value), vec![Operand::IdRef(from)]),
        Instruction::new(Op::Store, None, None, [to, value].map(Operand::IdRef).into()),
    ]
}
