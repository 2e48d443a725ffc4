//! Threadgroup variables that start as zero, which neither MSL nor plain Vulkan can declare.

use std::mem;

use mtlc_spirv::{
    program::{Numeric, Program, id, ids, statement},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Function, Instruction, Operand},
    spirv::{BuiltIn, FunctionControl, MemorySemantics, Op, Scope, StorageClass, Word},
};

/// One index on the way from a variable to a scalar or vector.
#[derive(Clone, Copy)]
enum Step {
    Member(u32),
    /// Each of this many elements or columns.
    Each(u32),
}

pub(super) fn has_threadgroup_zeros(program: &Program) -> bool {
    program.module.types_global_values.iter().any(starts_as_zero)
}

fn starts_as_zero(global: &Instruction) -> bool {
    global.class.opcode == Op::Variable
        && matches!(global.operands[..], [Operand::StorageClass(StorageClass::Workgroup), _])
}

/// Replaces initializers by a call at the start of the only entry point, in which all `threads`
/// share the stores and then meet at a barrier.
pub(super) fn clear_threadgroup_memory(program: &mut Program, threads: u32) {
    let mut variables = Vec::new();
    for global in program.module.types_global_values.iter_mut().filter(|it| starts_as_zero(it)) {
        global.operands.truncate(1);
        variables.extend(global.result_id);
    }
    if variables.is_empty() {
        return;
    }

    let (thread, label) = (program.input(BuiltIn::LocalInvocationIndex, 1), program.new_id(None));
    let mut body = Rewriter::new(program, label);
    let ty = body.program.pointee(thread).expect("the thread's index is a variable");
    let thread = body.emit(Op::Load, ty, &[thread]);
    let thread = body.emit(Op::Bitcast, Numeric::U32, &[thread]);
    for variable in variables {
        let ty = body.program.pointee(variable).expect("a variable is a pointer");
        Filler { variable, thread, threads, path: Vec::new() }.fill(&mut body, ty);
    }
    let scope = Operand::IdScope(body.number(Scope::Workgroup as u32));
    let order = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let order = Operand::IdMemorySemantics(body.number(order.bits()));
    body.keep(statement(Op::ControlBarrier, [scope.clone(), scope, order]));
    body.keep(statement(Op::Return, []));
    let blocks = body.finish();

    let void = program.intern(Op::TypeVoid, None, Vec::new());
    let signature = program.intern(Op::TypeFunction, None, vec![Operand::IdRef(void)]);
    let [function, call] = [(); 2].map(|()| program.new_id(Some(void)));
    program.set_name(function, "clear_threadgroup_memory");
    let callee = vec![Operand::IdRef(function)];
    program.prepend(vec![Instruction::new(Op::FunctionCall, Some(void), Some(call), callee)]);
    let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
    program.module.functions.push(Function {
        def: Some(Instruction::new(Op::Function, Some(void), Some(function), operands)),
        end: Some(statement(Op::FunctionEnd, [])),
        parameters: Vec::new(),
        blocks,
    });
}

struct Filler {
    variable: Word,
    thread: Word,
    threads: u32,
    path: Vec<Step>,
}

impl Filler {
    /// Clears the parts of type `ty` that the path leads to, with one loop for each kind of leaf.
    fn fill(&mut self, body: &mut Rewriter, ty: Word) {
        let definition = body.program.global(ty).expect("a valid module defines its types");
        let parts: Vec<(Step, Word)> = match definition.class.opcode {
            Op::TypeStruct => (0..).map(Step::Member).zip(ids(definition)).collect(),
            Op::TypeArray => {
                let length = body.program.bits(id(definition, 1)).expect("the array was measured");
                vec![(Step::Each(length as u32), id(definition, 0))]
            }
            Op::TypeMatrix => {
                vec![(Step::Each(definition.operands[1].unwrap_literal_bit32()), id(definition, 0))]
            }
            _ => return self.fill_leaves(body, ty),
        };
        for (step, part) in parts {
            self.path.push(step);
            self.fill(body, part);
            self.path.pop();
        }
    }

    fn fill_leaves(&self, body: &mut Rewriter, ty: Word) {
        let length = |step: &Step| if let Step::Each(length) = *step { length } else { 1 };
        let total = self.path.iter().map(length).product();
        let count = body.open_count(self.thread, total);
        let mut rest = count.counter;
        let (mut chain, mut inner) = (vec![self.variable], total);
        for step in &self.path {
            inner /= length(step);
            chain.push(match *step {
                Step::Member(member) => body.number(member),
                Step::Each(_) if inner == 1 => mem::replace(&mut rest, body.number(0)),
                Step::Each(_) => {
                    let division = [rest, body.number(inner)];
                    rest = body.emit(Op::UMod, Numeric::U32, &division);
                    body.emit(Op::UDiv, Numeric::U32, &division)
                }
            });
        }
        let pointer = body.program.pointer_type(StorageClass::Workgroup, ty);
        // At a chain without indices, SPIRV-Cross stops looking for the built-ins in use.
        let pointer = match chain[..] {
            [variable] => variable,
            _ => body.emit(Op::AccessChain, pointer, &chain),
        };
        let zero = body.program.intern(Op::ConstantNull, Some(ty), Vec::new());
        body.keep(statement(Op::Store, [pointer, zero].map(Operand::IdRef)));
        body.close_count(count, self.threads);
    }
}
