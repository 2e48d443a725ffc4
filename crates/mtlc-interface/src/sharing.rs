//! Buffers through which threadgroups talk to each other.
//!
//! Metal's device memory is coherent only within a threadgroup: a fence does not make a plain write
//! visible to another, unless the buffer is `coherent(device)`. MSL has that from 3.2 on.

use std::collections::HashSet;

use mtlc_spirv::{
    program::{Program, id, ids, is_atomic},
    usage,
};
use rspirv::{
    dr::Instruction,
    spirv::{Decoration, MemorySemantics as Semantics, Op, Scope, StorageClass, Word},
};

use crate::Feature;

const ACQUIRES: Semantics = Semantics::ACQUIRE.union(Semantics::ACQUIRE_RELEASE);
const RELEASES: Semantics = Semantics::RELEASE.union(Semantics::ACQUIRE_RELEASE);

/// What the threadgroups of a kernel share.
pub struct Sharing {
    /// Every view of each binding that must be coherent.
    pub coherent: Vec<Word>,
    /// Whether threadgroups may hand each other data.
    pub communicate: bool,
}

impl Sharing {
    pub fn of(program: &Program) -> Self {
        let usages = usage::analyze(program);
        let has_handover =
            program.code().any(|each| orders_device(program, each)) && polls(program);
        let binding = |buffer| program.number(buffer, Decoration::Binding);
        let is_shared = |&buffer: &Word| {
            let usage = usages[&buffer];
            // Atomics are coherent by themselves.
            let is_declared = || !qualifiers(program, buffer).is_empty();
            usage.is_coherent || (usage.has_plain_access && is_declared())
        };
        let mut shared: HashSet<_> = program.buffers().filter(is_shared).map(binding).collect();
        if has_handover {
            let written = program.buffers().filter(|buffer| usages[buffer].is_written);
            shared.extend(written.map(binding));
        }
        let plain = program.buffers().filter(|buffer| usages[buffer].has_plain_access);
        let shared: HashSet<_> = plain.map(binding).filter(|each| shared.contains(each)).collect();
        let coherent: Vec<Word> =
            program.buffers().filter(|&b| shared.contains(&binding(b))).collect();
        Self { communicate: has_handover || !coherent.is_empty(), coherent }
    }

    /// What `program` needs beyond the default version of MSL.
    pub fn feature(&self, program: &Program) -> Option<Feature> {
        if !self.coherent.is_empty() {
            return Some(Feature::Coherence);
        }
        let is_barrier = |each: &Instruction| each.class.opcode == Op::ControlBarrier;
        let waits = |each: &Instruction| is_fence(each) || is_barrier(each);
        let needs_fence = |run: &[Instruction]| match self.communicate {
            true => run.iter().any(|i| is_fence(i) || is_barrier(i) && orders_device(program, i)),
            // Fences that touch a barrier become a part of it.
            false => run.iter().any(is_fence) && !run.iter().any(is_barrier),
        };
        let blocks = program.module.functions.iter().flat_map(|function| &function.blocks);
        let mut runs = blocks.flat_map(|it| it.instructions.chunk_by(|a, b| waits(a) && waits(b)));
        let is_ordered = |each| fences_around(program, each) != [false; 2];
        (runs.any(needs_fence) || program.code().any(is_ordered)).then_some(Feature::Fence)
    }
}

/// Whether an instruction is an atomic that needs a fence before it, and one after it.
pub fn fences_around(program: &Program, instruction: &Instruction) -> [bool; 2] {
    let is_shared = || program.bits(id(instruction, 1)) != Some(Scope::Invocation as u64);
    if !is_atomic(instruction) || !is_shared() {
        return [false; 2];
    }
    [RELEASES, ACQUIRES].map(|order| semantics(program, instruction, 2).intersects(order))
}

/// Whether this is a fence, a barrier or an atomic that orders buffers among all threadgroups.
pub fn orders_device(program: &Program, instruction: &Instruction) -> bool {
    let scope = match instruction.class.opcode {
        Op::MemoryBarrier => 0,
        Op::ControlBarrier => 1,
        _ if is_atomic(instruction) => 1,
        _ => return false,
    };
    let wide =
        [Scope::CrossDevice, Scope::Device, Scope::QueueFamily].map(|scope| Some(scope as u64));
    wide.contains(&program.bits(id(instruction, scope)))
        && semantics(program, instruction, scope + 1).contains(Semantics::UNIFORM_MEMORY)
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

/// `Coherent` and `Volatile`, if the buffer or one of its members is so.
pub fn qualifiers(program: &Program, variable: Word) -> Vec<Decoration> {
    let owners = [Some(variable), program.pointee(variable)];
    let annotations = &program.module.annotations;
    let is_present = |&decoration: &Decoration| {
        let mut own = annotations.iter().filter(|each| owners.contains(&ids(each).next()));
        own.any(|each| each.operands.contains(&decoration.into()))
    };
    [Decoration::Coherent, Decoration::Volatile].into_iter().filter(is_present).collect()
}

pub fn is_fence(instruction: &Instruction) -> bool {
    instruction.class.opcode == Op::MemoryBarrier
}

/// The memory semantics in the operand at `index`.
pub fn semantics(program: &Program, instruction: &Instruction, index: usize) -> Semantics {
    let bits = program.bits(id(instruction, index)).expect("a shader's semantics are constant");
    Semantics::from_bits_retain(bits as u32)
}
