//! The lengths of runtime arrays, which become hidden constants: the loader passes no buffer sizes.

use std::collections::HashMap;

use mtlc_format::manifest::TrailingArray;
use mtlc_spirv::{
    Error,
    program::{Numeric, Program, copy_as, id, ids, replace_ids, statement},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

use super::{bindings::Binding, contents};

/// The push constants, with the lengths after the shader's own.
struct Constants {
    variable: Word,
    /// The block's type and members as the shader declared them.
    declared: Option<(Word, Vec<Word>)>,
}

/// Appends a word to the push constants, which have `first_word` so far, for each binding that has
/// a `length`. `OpArrayLength` then reads that.
pub(super) fn pass_as_constants(
    program: &mut Program,
    bindings: &[Binding],
    first_word: u32,
) -> Result<(), Error> {
    let measured = bindings.iter().filter_map(|b| Some((&b.variables, b.buffer.length?)));
    let count = measured.clone().count() as u32;
    if count == 0 && !program.code().any(|each| each.class.opcode == Op::ArrayLength) {
        return Ok(());
    }
    let constants = extend_constants(program, first_word, count);
    let first_member = constants.declared.as_ref().map_or(0, |(_, members)| members.len() as u32);
    let mut lengths = HashMap::new();
    for (member, (variables, array)) in (first_member..).zip(measured) {
        lengths.extend(variables.iter().map(|&variable| (variable, (member, array))));
    }

    let mut outcome = Ok(());
    rewriter::replace(program, |body, instruction| {
        let value = match instruction.class.opcode {
            Op::ArrayLength => {
                let buffer = id(&instruction, 0);
                let own = contents::trailing_array(body.program, buffer);
                let (Some(&(member, passed)), Some(own)) = (lengths.get(&buffer), own) else {
                    let advice = "take it of the buffer's variable, or pass it as a constant";
                    outcome = Err(Error::unsupported("length of a buffer's pointer", advice));
                    return;
                };
                let ty = body.program.type_id(Numeric::U32);
                let count = constants.load(body, member, ty);
                recount(body, count, passed, own)
            }
            Op::Load if id(&instruction, 0) == constants.variable => constants.load_declared(body),
            _ => return body.keep(instruction),
        };
        body.keep(copy_as(&instruction, value));
    });
    outcome
}

impl Constants {
    fn load(&self, body: &mut Rewriter, member: u32, ty: Word) -> Word {
        let pointer = body.program.pointer_type(StorageClass::PushConstant, ty);
        let member = body.number(member);
        let pointer = body.emit(Op::AccessChain, pointer, &[self.variable, member]);
        body.emit(Op::Load, ty, &[pointer])
    }

    fn load_declared(&self, body: &mut Rewriter) -> Word {
        let (ty, members) = self.declared.as_ref().expect("the shader loads its own constants");
        let values = (0..).zip(members).map(|(member, &ty)| self.load(body, member, ty));
        let values: Vec<Word> = values.collect();
        body.emit(Op::CompositeConstruct, *ty, &values)
    }
}

/// Gives the push constants a new type, since other variables may share the old one.
fn extend_constants(program: &mut Program, first_word: u32, count: u32) -> Constants {
    let old = program.variables().find(|variable| variable.1 == StorageClass::PushConstant);
    let old = old.map(|(variable, _)| variable);
    let declared = old.and_then(|variable| {
        let ty = program.pointee(variable)?;
        Some((ty, ids(program.global(ty)?).collect::<Vec<_>>()))
    });
    let (old_block, mut members) = declared.clone().unwrap_or_default();
    let first_member = members.len() as u32;
    members.extend(vec![program.type_id(Numeric::U32); count as usize]);
    let members = members.into_iter().map(Operand::IdRef).collect();
    let block = program.add_global(Op::TypeStruct, None, members);
    program.decorate(block, Decoration::Block, None);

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
    for index in 0..count {
        let member = [Operand::IdRef(block), (first_member + index).into()];
        let offset = [Decoration::Offset.into(), (4 * (first_word + index)).into()];
        module.annotations.push(statement(Op::MemberDecorate, [member.clone(), offset].concat()));
        module
            .debug_names
            .push(statement(Op::MemberName, member.into_iter().chain(["length".into()])));
    }

    let variable = program.add_variable(StorageClass::PushConstant, block);
    if let Some(old) = old {
        program.module.types_global_values.retain(|global| global.result_id != Some(old));
        program.index_globals();
        let renamed = HashMap::from([(old, variable)]);
        program.module.all_inst_iter_mut().for_each(|each| replace_ids(each, &renamed));
    }
    Constants { variable, declared }
}

/// The length of the array `own`, which shares a buffer with `count` elements of `passed`.
fn recount(body: &mut Rewriter, count: Word, passed: TrailingArray, own: TrailingArray) -> Word {
    if own == passed {
        return count;
    }
    // Counted in the largest unit that divides all four, so that large buffers do not overflow.
    let sizes = [passed.stride.get(), passed.offset, own.offset, own.stride.get()];
    let shift = sizes.iter().fold(0, |all, size| all | size).trailing_zeros();
    let [stride, offset, own_offset, own_stride] = sizes.map(|size| body.number(size >> shift));
    let size = body.emit(Op::IMul, Numeric::U32, &[count, stride]);
    let size = body.emit(Op::IAdd, Numeric::U32, &[size, offset]);
    let is_short = body.emit(Op::ULessThan, Numeric::BOOL, &[size, own_offset]);
    let size = body.emit(Op::Select, Numeric::U32, &[is_short, own_offset, size]);
    let rest = body.emit(Op::ISub, Numeric::U32, &[size, own_offset]);
    body.emit(Op::UDiv, Numeric::U32, &[rest, own_stride])
}
