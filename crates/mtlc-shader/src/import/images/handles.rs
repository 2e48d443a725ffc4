//! Finds which image and which sampler each value is. A function that takes any gets a copy for each
//! choice of them, since no function can take a buffer.

use std::{collections::HashMap, mem};

use mtlc_spirv::{
    Error,
    program::{Program, id, ids, replace_ids},
};
use rspirv::{
    dr::{Function, Instruction, Operand},
    spirv::{Op, StorageClass, Word},
};

use super::declarations::Handle;

/// Adds the values to `handles`, which has the variables. Their instructions and parameters go, and
/// only the operations on them still name them.
pub(super) fn trace(
    program: &mut Program,
    handles: HashMap<Word, Handle>,
) -> Result<HashMap<Word, Handle>, Error> {
    let functions = mem::take(&mut program.module.functions).into_iter();
    let takes_handle = |it: &Function| it.parameters.iter().any(|it| is_handle(program, it));
    let (templates, mut pending): (Vec<_>, Vec<_>) = functions.partition(takes_handle);
    let mut tracer = Tracer { program, handles, templates, copies: HashMap::new() };
    let mut done = 0;
    while done < pending.len() {
        let mut function = mem::take(&mut pending[done]);
        let mut line = None;
        for block in &mut function.blocks {
            for mut each in mem::take(&mut block.instructions) {
                line = tracer.program.source_line(&each).or(line);
                pending.extend(tracer.redirect_call(&mut each));
                if !is_handle(tracer.program, &each) {
                    block.instructions.push(each);
                } else if tracer.follow(&each).is_none() {
                    let advice = "name it directly in each branch, or pass it to a function";
                    let feature =
                        "image or sampler that is chosen at run time or kept in a variable";
                    return Err(Error::unsupported(feature, advice).at(line));
                }
            }
        }
        pending[done] = function;
        done += 1;
    }
    tracer.program.module.functions = pending;
    Ok(tracer.handles)
}

fn is_handle(program: &Program, value: &Instruction) -> bool {
    let mut ty = value.result_type.and_then(|ty| program.global(ty));
    if let Some(pointer) = ty.filter(|ty| ty.class.opcode == Op::TypePointer) {
        if pointer.operands[0] == StorageClass::UniformConstant.into() {
            return true;
        }
        ty = program.global(id(pointer, 1));
    }
    ty.is_some_and(|it| {
        matches!(it.class.opcode, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
    })
}

struct Tracer<'a> {
    program: &'a mut Program,
    handles: HashMap<Word, Handle>,
    /// The functions that take handles.
    templates: Vec<Function>,
    copies: HashMap<(Word, Vec<Option<Handle>>), Word>,
}

impl Tracer<'_> {
    fn follow(&mut self, instruction: &Instruction) -> Option<()> {
        let operand = |place| self.handles.get(&ids(instruction).nth(place)?).copied();
        let handle = match instruction.class.opcode {
            Op::Load | Op::CopyObject | Op::Image | Op::AccessChain => operand(0)?,
            Op::SampledImage => Handle { image: operand(0)?.image, sampler: operand(1)?.sampler },
            _ => return None,
        };
        self.handles.insert(instruction.result_id?, handle);
        Some(())
    }

    /// Makes a call of a template one of its copy, and gives that if it is new.
    fn redirect_call(&mut self, call: &mut Instruction) -> Option<Function> {
        let callee = ids(call).next().filter(|_| call.class.opcode == Op::FunctionCall)?;
        let template = self.templates.iter().position(|it| it.def_id() == Some(callee))?;
        let given = Vec::from_iter(ids(call).skip(1).map(|it| self.handles.get(&it).copied()));
        call.operands.retain(|operand| !self.handles.contains_key(&operand.unwrap_id_ref()));
        let key = (callee, given);
        let new = (!self.copies.contains_key(&key)).then(|| self.copy(template, &key.1));
        self.copies.extend(new.as_ref().and_then(Function::def_id).map(|copy| (key.clone(), copy)));
        call.operands[0] = Operand::IdRef(self.copies[&key]);
        new
    }

    fn copy(&mut self, template: usize, given: &[Option<Handle>]) -> Function {
        let (mut function, program) = (self.templates[template].clone(), &mut *self.program);
        let mut renamed = HashMap::new();
        for each in function.all_inst_iter_mut() {
            if let Some(result) = &mut each.result_id {
                *result = *renamed.entry(*result).or_insert(program.new_id(each.result_type));
            }
        }
        function.all_inst_iter_mut().for_each(|each| replace_ids(each, &renamed));
        for list in [&mut program.module.annotations, &mut program.module.debug_names] {
            let is_own = |each: &&Instruction| renamed.contains_key(&id(each, 0));
            let own = list.iter().filter(|each| !each.operands.is_empty()).filter(is_own);
            let mut copies: Vec<_> = own.cloned().collect();
            copies.iter_mut().for_each(|copy| replace_ids(copy, &renamed));
            list.append(&mut copies);
        }
        for (parameter, handle) in mem::take(&mut function.parameters).into_iter().zip(given) {
            match parameter.result_id.zip(*handle) {
                Some((value, handle)) => _ = self.handles.insert(value, handle),
                None => function.parameters.push(parameter),
            }
        }
        let types = function.def.iter().chain(&function.parameters).flat_map(|it| it.result_type);
        let ty = program.intern(Op::TypeFunction, None, types.map(Operand::IdRef).collect());
        function.def.iter_mut().for_each(|def| def.operands[1] = Operand::IdRef(ty));
        function
    }
}
