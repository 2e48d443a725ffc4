//! naga allows no arrays in push constants, so they go through it as a uniform buffer.

use std::{collections::HashSet, mem};

use naga::{AddressSpace, Module, ResourceBinding};
use rspirv::{
    dr::{Builder, Operand},
    spirv::{Decoration, Op, StorageClass},
};

/// The set that marks that buffer. GLSL's own sets are `int`s.
const MARK: u32 = u32::MAX;

pub(super) fn disguise(module: &mut Module) {
    for (_, global) in module.global_variables.iter_mut() {
        if global.space == AddressSpace::Immediate {
            global.space = AddressSpace::Uniform;
            global.binding = Some(ResourceBinding { group: MARK, binding: 0 });
        }
    }
}

pub(super) fn restore(builder: &mut Builder) {
    let module = builder.module_mut();
    let mark = [Decoration::DescriptorSet.into(), Operand::LiteralBit32(MARK)];
    let marked = module.annotations.iter().filter(|each| each.operands[1..] == mark);
    let mut pointers: HashSet<_> = marked.map(|each| each.operands[0].id_ref_any()).collect();
    module.annotations.retain(|each| !pointers.contains(&each.operands[0].id_ref_any()));

    let is_variable = |each: &mut rspirv::dr::Instruction| pointers.contains(&each.result_id);
    let mut variables: Vec<_> = module.types_global_values.extract_if(.., is_variable).collect();
    let mut functions = mem::take(&mut module.functions);
    let code = functions.iter_mut().flat_map(|function| function.all_inst_iter_mut());
    for pointer in variables.iter_mut().chain(code) {
        match pointer.class.opcode {
            Op::Variable if pointers.contains(&pointer.result_id) => {
                pointer.operands[0] = StorageClass::PushConstant.into();
            }
            Op::AccessChain if pointers.contains(&pointer.operands[0].id_ref_any()) => {
                pointers.insert(pointer.result_id);
            }
            _ => continue,
        }
        let mut globals = builder.module_ref().types_global_values.iter();
        let old = globals.find(|ty| ty.result_id == pointer.result_type);
        let pointee = old.expect("naga defines its types").operands[1].unwrap_id_ref();
        pointer.result_type = Some(builder.type_pointer(None, StorageClass::PushConstant, pointee));
    }
    builder.module_mut().types_global_values.append(&mut variables);
    builder.module_mut().functions = functions;
}
