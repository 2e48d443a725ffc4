//! Keeps the layouts of buffers out of all other types.
//!
//! To give a type its layout, SPIRV-Cross adds padding, packed vectors and plain C arrays. It then
//! builds and copies values of that type as if it had not, which is invalid MSL at best.

use std::collections::HashMap;

use mtlc_spirv::program::{Program, copy_as, id, ids, replace_ids};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

/// For each struct and array type, the one of the same shape that has no layout.
pub(super) struct PlainTypes(HashMap<Word, Word>);

impl PlainTypes {
    pub(super) fn of(&self, ty: Word) -> Word {
        *self.0.get(&ty).unwrap_or(&ty)
    }
}

/// Whether memory of this class has a layout.
pub(super) fn is_buffer(class: StorageClass) -> bool {
    use StorageClass::{PushConstant, StorageBuffer, Uniform};
    matches!(class, StorageBuffer | Uniform | PushConstant)
}

/// Gives plain types to values, and to memory that is no buffer. The loads and stores of whole
/// structs and arrays in buffers are invalid from then on, until they are split.
pub(super) fn drop_layouts(program: &mut Program) -> PlainTypes {
    let mut plain = add_plain_types(program);
    let mut signatures = HashMap::new();
    program.module.types_global_values.retain_mut(|global| {
        let has_values = match global.class.opcode {
            Op::TypePointer => !is_buffer(global.operands[0].unwrap_storage_class()),
            op => op == Op::TypeFunction,
        };
        if has_values {
            replace_ids(global, &plain.0);
        }
        // No two types of functions may be equal.
        let Some(own) = global.result_id.filter(|_| global.class.opcode == Op::TypeFunction) else {
            return true;
        };
        let first = *signatures.entry(ids(global).collect::<Vec<_>>()).or_insert(own);
        plain.0.insert(own, first);
        first == own
    });
    for instruction in program.module.all_inst_iter_mut() {
        instruction.result_type = instruction.result_type.map(|ty| plain.of(ty));
        match instruction.class.opcode {
            Op::Function => instruction.operands[1] = Operand::IdRef(plain.of(id(instruction, 1))),
            Op::CopyLogical => *instruction = copy_as(instruction, id(instruction, 0)),
            _ => {}
        }
    }
    program.index();
    plain
}

fn add_plain_types(program: &mut Program) -> PlainTypes {
    let marks =
        [Decoration::ArrayStride, Decoration::Offset, Decoration::RowMajor].map(Operand::from);
    let annotations = program.module.annotations.iter();
    let marked = annotations.filter(|each| each.operands.iter().any(|o| marks.contains(o)));
    let laid_out: Vec<Word> = marked.map(|annotation| id(annotation, 0)).collect();
    let (mut plain, mut by_shape) = (PlainTypes(HashMap::new()), HashMap::new());
    let (mut globals, mut names) = (Vec::new(), Vec::new());
    for ty in program.module.types_global_values.clone() {
        globals.push(ty.clone());
        let (Op::TypeArray | Op::TypeStruct, Some(own)) = (ty.class.opcode, ty.result_id) else {
            continue;
        };
        let is_endless =
            |part| program.global(part).map(|it| it.class.opcode) == Some(Op::TypeRuntimeArray);
        if ids(&ty).any(is_endless) {
            continue;
        }
        let parts: Vec<Word> = ids(&ty).map(|part| plain.of(part)).collect();
        // Equal lengths may be different constants.
        let length = |part: Word| {
            let is_fixed = program.global(part).is_some_and(|it| it.class.opcode == Op::Constant);
            program.bits(part).filter(|_| is_fixed)
        };
        let shape: Vec<_> = parts.iter().map(|&part| length(part).ok_or(part)).collect();
        let twin = *by_shape.entry(shape).or_insert_with(|| {
            if !laid_out.contains(&own) && ids(&ty).eq(parts.iter().copied()) {
                return own;
            }
            let (twin, parts) = (program.new_id(None), parts.into_iter().map(Operand::IdRef));
            globals.push(Instruction::new(ty.class.opcode, None, Some(twin), parts.collect()));
            for name in program.module.debug_names.iter().filter(|name| id(name, 0) == own) {
                let mut name = name.clone();
                name.operands[0] = Operand::IdRef(twin);
                names.push(name);
            }
            twin
        });
        plain.0.insert(own, twin);
    }
    program.module.types_global_values = globals;
    program.module.debug_names.append(&mut names);
    plain
}
