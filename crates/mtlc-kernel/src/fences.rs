//! Whether a kernel's fences need a version of MSL that has them.

use mtlc_interface::{Feature, Need};
use mtlc_ir::{
    Op,
    conventions::{FENCE, SIMD_BARRIER, THREADGROUP_ONLY, threadgroup_space},
};

/// The first fence of `kernel` that cannot become a part of a barrier. Only OpenCL C has fences,
/// and its front end has inlined all helpers.
pub fn need(kernel: Op) -> Option<Need> {
    let ops = kernel.descendants();
    let is_fence = |&at: &usize| ops[at].has_attr(FENCE) && !ops[at].has_attr(SIMD_BARRIER);
    let fences: Vec<usize> = (0..ops.len()).filter(is_fence).collect();
    let reaches_others = fences.iter().any(|&at| !ops[at].has_attr(THREADGROUP_ONLY));
    // No barrier orders what other threadgroups see.
    let has_handover = reaches_others && ops.iter().any(|&op| polls(op));
    let is_barrier = |op: &Op| op.is("gpu.barrier") && !op.has_attr(FENCE);
    let is_alone = |&at: &usize| !ops.get(at + 1).is_some_and(is_barrier);
    let fence = fences.into_iter().find(|at| has_handover || is_alone(at))?;
    Some(Need { feature: Feature::Fence, position: ops[fence].position() })
}

/// Whether a thread learns from `op` how far another threadgroup has come.
fn polls(op: Op) -> bool {
    let memory = match op.name() {
        "memref.generic_atomic_rmw" => op.operand(0),
        "memref.atomic_rmw" if op.result(0).is_used() => op.operand(1),
        _ => return false,
    };
    memory.ty().memory_space() != Some(threadgroup_space(op.context()))
}
