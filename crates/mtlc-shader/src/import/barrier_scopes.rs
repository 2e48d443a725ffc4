//! WGSL's `storageBarrier()` orders buffers within a threadgroup, but naga gives it the scope of the
//! device. That would ask Metal for fences and coherent buffers, and so for a newer system.

use mtlc_spirv::program::Program;
use rspirv::spirv::Op;

pub(super) fn narrow(program: &mut Program) {
    let code = program.module.all_inst_iter_mut();
    for barrier in code.filter(|each| each.class.opcode == Op::ControlBarrier) {
        barrier.operands[1] = barrier.operands[0].clone();
    }
}
