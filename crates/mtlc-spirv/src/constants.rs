//! Words that are appended to the push constants of a kernel.

use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

use crate::{
    program::{Numeric, Program, copy_as, id, ids},
    rewriter::{self, Rewriter},
};

/// Where the appended words are. It stays right if more are appended later.
#[derive(Clone, Copy)]
pub struct PushConstants {
    variable: Word,
    first_member: u32,
}

impl PushConstants {
    /// Appends a word of each name to the push constants, which have `first_word` so far. They get a
    /// new type, since other variables may share the old one.
    pub fn extend(program: &mut Program, first_word: u32, names: &[String]) -> Self {
        let old = program.variables().find(|variable| variable.1 == StorageClass::PushConstant);
        let old = old.and_then(|(variable, _)| Some((variable, program.pointee(variable)?)));
        let declared = old.and_then(|(_, block)| program.global(block));
        let declared = Vec::from_iter(declared.into_iter().flat_map(ids));
        let added = vec![program.type_id(Numeric::U32); names.len()];
        let members = declared.iter().chain(&added).copied().map(Operand::IdRef).collect();
        let block = program.add_global(Op::TypeStruct, None, members);
        program.decorate(block, Decoration::Block, None);
        let first_member = declared.len() as u32;
        for (index, name) in (0..).zip(names) {
            program.describe_member(block, first_member + index, 4 * (first_word + index), name);
        }
        let Some((variable, old_block)) = old else {
            let variable = program.add_variable(StorageClass::PushConstant, block);
            program.list_if_needed(variable);
            return Self { variable, first_member };
        };

        let pointer = Some(program.pointer_type(StorageClass::PushConstant, block));
        let module = &mut program.module;
        for list in [&mut module.annotations, &mut module.debug_names] {
            let is_about_member = |each: &&Instruction| {
                matches!(each.class.opcode, Op::MemberDecorate | Op::MemberName)
                    && id(each, 0) == old_block
            };
            let mut copies: Vec<_> = list.iter().filter(is_about_member).cloned().collect();
            copies.iter_mut().for_each(|copy| copy.operands[0] = Operand::IdRef(block));
            list.append(&mut copies);
        }
        // A variable must follow its type.
        let class = vec![StorageClass::PushConstant.into()];
        module.types_global_values.retain(|global| global.result_id != Some(variable));
        module.types_global_values.push(Instruction::new(
            Op::Variable,
            pointer,
            Some(variable),
            class,
        ));
        program.index();
        let this = Self { variable, first_member };
        rewriter::replace(program, |body, instruction| {
            if instruction.class.opcode != Op::Load || id(&instruction, 0) != variable {
                return body.keep(instruction);
            }
            let values = (0..).zip(&declared).map(|(member, &ty)| this.member(body, member, ty));
            let values: Vec<Word> = values.collect();
            let whole = body.emit(Op::CompositeConstruct, old_block, &values);
            body.keep(copy_as(&instruction, whole));
        });
        this
    }

    /// The appended word at `index`.
    pub fn load(self, body: &mut Rewriter, index: u32) -> Word {
        let ty = body.program.type_id(Numeric::U32);
        self.member(body, self.first_member + index, ty)
    }

    fn member(self, body: &mut Rewriter, member: u32, ty: Word) -> Word {
        let pointer = body.program.pointer_type(StorageClass::PushConstant, ty);
        let member = body.number(member);
        let pointer = body.emit(Op::AccessChain, pointer, &[self.variable, member]);
        body.emit(Op::Load, ty, &[pointer])
    }
}
