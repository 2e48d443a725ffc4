//! Buffers through which threadgroups talk to each other.
//!
//! Metal's device memory is coherent only within a threadgroup: a fence does not make a plain write
//! visible to another, unless the buffer is `coherent(device)`. MSL has that from 3.2 on.

use std::collections::HashSet;

use mtlc_format::target::{MslVersion, Target};
use rspirv::{
    dr::Instruction,
    spirv::{Decoration, MemorySemantics as Semantics, Op, Scope, StorageClass, Word},
};

use super::{barriers, odd_layouts};
use crate::{
    Error, NewerFeature,
    program::{Program, id, ids, is_atomic},
    usage,
};

/// Decorates as `Coherent` every view of a binding that needs it, and nothing else. Returns whether
/// threadgroups may hand each other data.
pub(super) fn mend(program: &mut Program, target: &Target) -> Result<bool, Error> {
    let usages = usage::analyze(program);
    let has_handover = program.code().any(|each| orders_device(program, each)) && polls(program);
    let binding = |buffer| program.number(buffer, Decoration::Binding);
    let is_shared = |&buffer: &Word| {
        let usage = usages[&buffer];
        // Atomics are coherent by themselves.
        let is_declared = || !odd_layouts::qualifiers(program, buffer).is_empty();
        usage.is_coherent || (usage.has_plain_access && is_declared())
    };
    let mut shared: HashSet<_> = program.buffers().filter(is_shared).map(binding).collect();
    if has_handover {
        let written = program.buffers().filter(|buffer| usages[buffer].is_written);
        shared.extend(written.map(binding));
    }
    let plain = program.buffers().filter(|buffer| usages[buffer].has_plain_access);
    let shared: HashSet<_> = plain.map(binding).filter(|each| shared.contains(each)).collect();
    let coherent: Vec<Word> = program.buffers().filter(|&b| shared.contains(&binding(b))).collect();
    if !coherent.is_empty() && target.msl_version < MslVersion::V3_2 {
        return Err(Error::NeedsMsl32(NewerFeature::Coherence, target.msl_version));
    }

    program.remove_decorations(&[Decoration::Coherent]);
    for &buffer in &coherent {
        program.decorate(buffer, Decoration::Coherent, None);
        if usages[&buffer].is_volatile {
            program.decorate(buffer, Decoration::Volatile, None);
        }
    }
    Ok(has_handover || !coherent.is_empty())
}

/// Whether this is a fence, a barrier or an atomic that orders buffers among all threadgroups.
pub(super) fn orders_device(program: &Program, instruction: &Instruction) -> bool {
    let scope = match instruction.class.opcode {
        Op::MemoryBarrier => 0,
        Op::ControlBarrier => 1,
        _ if is_atomic(instruction) => 1,
        _ => return false,
    };
    let wide =
        [Scope::CrossDevice, Scope::Device, Scope::QueueFamily].map(|scope| Some(scope as u64));
    wide.contains(&program.bits(id(instruction, scope)))
        && barriers::semantics(program, instruction, scope + 1).contains(Semantics::UNIFORM_MEMORY)
}

/// Whether the result of an atomic on a buffer is used, from which a thread can learn how far another
/// threadgroup has come.
fn polls(program: &Program) -> bool {
    let is_on_buffer = |atomic: &&Instruction| {
        is_atomic(atomic) && program.class_of(id(atomic, 0)) != Some(StorageClass::Workgroup)
    };
    let mut results: HashSet<Word> = HashSet::new();
    for instruction in program.code() {
        let uses_result = ids(instruction).any(|used| results.contains(&used));
        if (is_on_buffer(&instruction) && !uses_result)
            || (uses_result && matches!(instruction.class.opcode, Op::CopyObject | Op::Bitcast))
        {
            results.extend(instruction.result_id);
        } else if uses_result {
            return true;
        }
    }
    let phis = program.code().filter(|each| each.class.opcode == Op::Phi);
    phis.flat_map(ids).any(|used| results.contains(&used))
}

/// Whether one of the buffers is both. SPIRV-Cross then prints only `coherent`.
pub(crate) fn is_also_volatile(program: &Program) -> bool {
    program.buffers().any(|buffer| odd_layouts::qualifiers(program, buffer).len() == 2)
}
