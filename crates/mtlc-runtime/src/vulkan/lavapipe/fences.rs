//! A workaround for lavapipe, which takes a memory fence for a barrier.
//!
//! Mesa 22 passes on to the next SIMD group at each fence, and ends the threadgroup as soon as one
//! group has ended. So a group that meets more fences than another, in a loop, never finishes.
//! Mesa 26 does the same at a barrier of the SIMD group, whose lanes are in step without it.
//!
//! Mesa 22 ignores a fence whose scope is the SIMD group. Two other things then keep the order: volatile
//! accesses bind Mesa's optimizer, and an atomic operation binds LLVM and the processor.

use mtlc_spirv::{
    program::{Numeric, Program, id, is_atomic, statement},
    rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word},
};

use super::report;

/// Which operand is the scope of the memory, if `instruction` orders it without being a barrier
/// of the threadgroup.
pub fn scope_operand(program: &Program, instruction: &Instruction) -> Option<usize> {
    let number = |index| program.bits(id(instruction, index)).map(|bits| bits as u32);
    let orders = MemorySemantics::ACQUIRE
        | MemorySemantics::RELEASE
        | MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    match instruction.class.opcode {
        Op::MemoryBarrier => Some(0),
        Op::ControlBarrier => (number(0)? == Scope::Subgroup as u32).then_some(1),
        _ => (is_atomic(instruction) && number(2)? & orders.bits() != 0).then_some(1),
    }
}

pub fn replace(program: &mut Program, report: Word) {
    rewriter::replace(program, |code, mut instruction| {
        if let Some(index) = scope_operand(code.program, &instruction) {
            let [scope, zero] = [Scope::Subgroup as u32, 0].map(|number| code.number(number));
            instruction.operands[index] = Operand::IdRef(scope);
            if instruction.class.opcode == Op::ControlBarrier {
                instruction = statement(Op::MemoryBarrier, instruction.operands.split_off(1));
            }
            let word = report::word(code, report);
            code.emit(Op::AtomicOr, Numeric::U32, &[word, scope, zero, zero]);
        }
        make_volatile(code.program, &mut instruction);
        code.keep(instruction);
    });
}

/// Changes only loads and stores of memory that threads share.
fn make_volatile(program: &Program, instruction: &mut Instruction) {
    use StorageClass::{StorageBuffer, Uniform, Workgroup};
    let index = match instruction.class.opcode {
        Op::Load => 1,
        Op::Store => 2,
        _ => return,
    };
    if let Some(StorageBuffer | Uniform | Workgroup) = program.class_of(id(instruction, 0)) {
        match instruction.operands.get_mut(index) {
            Some(Operand::MemoryAccess(access)) => *access |= MemoryAccess::VOLATILE,
            _ => instruction.operands.push(MemoryAccess::VOLATILE.into()),
        }
    }
}
