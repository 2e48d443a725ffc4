//! Barriers, fences and ordered atomics, which SPIRV-Cross widens, narrows or drops.

use std::mem;

use mtlc_format::target::{MslVersion, Target};
use mtlc_interface::sharing::{fences_around, is_fence, orders_device, semantics};
use mtlc_spirv::program::{Numeric, Program, is_atomic, statement};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::Op,
};

/// A barrier orders nothing between threadgroups, which matters if they `communicate`.
pub(super) fn mend(program: &mut Program, target: &Target, communicate: bool) {
    let has_fences = target.msl_version >= MslVersion::V3_2;
    program.edit_blocks(|program, block| {
        let code = &mut block.instructions;
        if communicate {
            fence_wide_barriers(program, code);
        } else if !has_fences {
            fold_fences_into_barriers(program, code);
        }
        for barrier in code.iter_mut().filter(|i| i.class.opcode == Op::ControlBarrier) {
            keep_execution_scope(barrier);
        }
        if code.iter().any(is_atomic) {
            fence_ordered_atomics(program, code);
        }
    });
}

/// Below MSL 3.2 SPIRV-Cross prints a fence as a barrier, and omits a barrier that follows one,
/// along with the memory that it orders. A fence that touches a barrier can be part of it.
fn fold_fences_into_barriers(program: &mut Program, code: &mut Vec<Instruction>) {
    let is_barrier = |i: &Instruction| i.class.opcode == Op::ControlBarrier;
    let touch = |pair: &[Instruction]| pair.iter().any(is_fence) && pair.iter().any(is_barrier);
    for instruction in mem::take(code) {
        code.push(instruction);
        while let Some(first) = code.len().checked_sub(2).filter(|&first| touch(&code[first..])) {
            let fence = code.remove(if is_fence(&code[first]) { first } else { first + 1 });
            let both = semantics(program, &fence, 1) | semantics(program, &code[first], 2);
            let both = program.constant(Numeric::U32, both.bits().into());
            code[first].operands[2] = Operand::IdMemorySemantics(both);
        }
    }
}

/// Puts a fence on each side of a barrier whose memory scope is the device.
fn fence_wide_barriers(program: &Program, code: &mut Vec<Instruction>) {
    for instruction in mem::take(code) {
        let is_wide =
            instruction.class.opcode == Op::ControlBarrier && orders_device(program, &instruction);
        let fence =
            is_wide.then(|| statement(Op::MemoryBarrier, instruction.operands[1..].to_vec()));
        code.extend(fence.clone().into_iter().chain([instruction]).chain(fence));
    }
}

/// SPIRV-Cross makes threads wait at the wider of the execution and memory scopes, so a subgroup's
/// barrier would wait for the whole threadgroup. It takes the memory to order from the semantics.
fn keep_execution_scope(barrier: &mut Instruction) {
    barrier.operands[1] = barrier.operands[0].clone();
}

/// SPIRV-Cross makes every atomic relaxed. Fences around it give the order that it asked for.
fn fence_ordered_atomics(program: &mut Program, code: &mut Vec<Instruction>) {
    for instruction in mem::take(code) {
        let fence = || statement(Op::MemoryBarrier, instruction.operands[1..3].to_vec());
        let [before, after] = fences_around(program, &instruction).map(|needed| needed.then(fence));
        code.extend(before.into_iter().chain([instruction]).chain(after));
    }
}
