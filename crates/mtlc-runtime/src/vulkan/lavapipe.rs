//! Rewrites a kernel so that lavapipe runs it rightly, or tells the host that it did not.

mod fences;
mod loop_exits;
mod loop_limit;
mod report;
mod sign_extension;

use mtlc_format::executable::Pipeline as PipelineInfo;
use mtlc_spirv::program::Program;
use rspirv::spirv::Op;

pub use self::report::{Report, signature};

/// What a kernel needed if it left its signature in the [`Report`].
pub const MORE_TURNS: &str = "more than 65,535 turns of all its loops together in one SIMD group";

/// Returns whether the kernel now takes a [`Report`], after its own bindings.
pub fn adapt(program: &mut Program, info: &PipelineInfo, simd_width: u32) -> bool {
    sign_extension::spell_out(program);
    let has_loops = program.code().any(|it| it.class.opcode == Op::LoopMerge);
    let has_fences = program.code().any(|it| fences::scope_operand(program, it).is_some());
    if !has_loops && !has_fences {
        return false;
    }
    // Storage buffers and ballots came with this version.
    let headers = program.module.header.iter_mut();
    headers.filter(|header| header.version() < (1, 3)).for_each(|header| header.set_version(1, 3));
    let report = report::declare(program, info.immutable_bindings.len() as u32);
    if has_fences {
        fences::replace(program, report);
    }
    if has_loops {
        loop_exits::add_exits(program);
        let is_padded = !info.threadgroup_size[0].is_multiple_of(simd_width);
        loop_limit::watch(program, report, signature(&info.name), is_padded);
    }
    true
}
