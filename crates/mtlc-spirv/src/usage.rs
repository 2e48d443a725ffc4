//! What a kernel does with each of its buffers.

use std::collections::HashMap;

use rspirv::{
    dr::{Instruction, Operand},
    spirv::{MemoryAccess, Op, Scope, Word},
};

use crate::program::{Program, id, ids, is_atomic};

/// What may happen through a variable, or any pointer derived from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub is_written: bool,
    /// Whether it is accessed other than by atomics.
    pub has_plain_access: bool,
    /// Whether MSL cannot declare it `const`: it is written, atomic, or passed as a pointer.
    pub needs_mutable: bool,
    /// Whether an access says that it is volatile.
    pub is_volatile: bool,
    /// Whether an access says so, or that it is for other threadgroups to see.
    pub is_coherent: bool,
}

impl Usage {
    const READ: Self = Self { has_plain_access: true, needs_mutable: false, ..Self::HELD };
    const WRITE: Self = Self { is_written: true, has_plain_access: true, ..Self::HELD };
    const HELD: Self = Self {
        is_written: false,
        has_plain_access: false,
        needs_mutable: true,
        is_volatile: false,
        is_coherent: false,
    };

    /// What the memory operands of `access` ask for.
    fn asked_by(program: &Program, access: &Instruction) -> Self {
        let mut asked = Self::default();
        for operand in access.operands.iter().skip_while(|o| !matches!(o, Operand::MemoryAccess(_)))
        {
            match operand {
                Operand::MemoryAccess(flags) => {
                    asked.is_volatile |= flags.contains(MemoryAccess::VOLATILE);
                }
                scope => {
                    let scope = scope.id_ref_any().and_then(|scope| program.bits(scope));
                    let wide = [Scope::Device, Scope::QueueFamily].map(|wide| Some(wide as u64));
                    asked.is_coherent |= wide.contains(&scope);
                }
            }
        }
        Self { is_coherent: asked.is_coherent || asked.is_volatile, ..asked }
    }

    fn union(self, other: Self) -> Self {
        Self {
            is_written: self.is_written || other.is_written,
            has_plain_access: self.has_plain_access || other.has_plain_access,
            needs_mutable: self.needs_mutable || other.needs_mutable,
            is_volatile: self.is_volatile || other.is_volatile,
            is_coherent: self.is_coherent || other.is_coherent,
        }
    }
}

/// The usage of every buffer variable. A pointer that goes where this cannot follow, such as into
/// a phi or into memory, counts as written.
pub fn analyze(program: &Program) -> HashMap<Word, Usage> {
    let functions = &program.module.functions;
    let parameters = functions.iter().flat_map(|f| &f.parameters).filter_map(|p| p.result_id);
    let mut usages: HashMap<Word, Usage> =
        program.buffers().chain(parameters).map(|root| (root, Usage::default())).collect();

    // Blocks come after their dominators, so a pointer's base is seen before the pointer.
    let mut roots: HashMap<Word, Word> = usages.keys().map(|&root| (root, root)).collect();
    for instruction in program.code().filter(|i| derives_pointer(i.class.opcode)) {
        if let Some(&root) = roots.get(&id(instruction, 0)) {
            roots.extend(instruction.result_id.map(|pointer| (pointer, root)));
        }
    }

    let mut passes = Vec::new();
    for instruction in program.code() {
        let op = instruction.class.opcode;
        for (position, operand) in ids(instruction).enumerate() {
            let Some(&root) = roots.get(&operand) else { continue };
            let usage = match (op, position) {
                (Op::CopyObject | Op::PtrAccessChain, _) => Usage::HELD,
                _ if derives_pointer(op) => continue,
                (Op::Load, _) | (Op::CopyMemory, 1) => Usage::READ,
                // SPIRV-Cross may cast the pointer, and to a mutable one.
                (Op::CooperativeMatrixLoadKHR, _) => Usage::READ.union(Usage::HELD),
                (Op::ArrayLength, _) => continue,
                (Op::AtomicLoad, _) => Usage::HELD,
                _ if is_atomic(instruction) => Usage { is_written: true, ..Usage::HELD },
                (Op::FunctionCall, _) => {
                    let callee = functions.iter().find(|f| f.def_id() == Some(id(instruction, 0)));
                    let parameter = callee.and_then(|f| f.parameters[position - 1].result_id);
                    passes.extend(parameter.map(|parameter| (root, parameter)));
                    Usage::HELD
                }
                _ => Usage::WRITE,
            };
            let usage = usage.union(Usage::asked_by(program, instruction));
            usages.insert(root, usages[&root].union(usage));
        }
    }

    let is_stale = |usages: &HashMap<Word, Usage>, (root, parameter): (Word, Word)| {
        usages[&root].union(usages[&parameter]) != usages[&root]
    };
    while let Some(&(root, parameter)) = passes.iter().find(|&&pass| is_stale(&usages, pass)) {
        usages.insert(root, usages[&root].union(usages[&parameter]));
    }
    usages
}

fn derives_pointer(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject)
}
