//! Barriers and SIMD-group functions, in the forms that `mtlc-expand-collectives` leaves.

use mtlc_ir::{Attribute, Op, Result, conventions};
use rspirv::spirv::{Capability, GroupOperation, MemorySemantics, Op as Opcode, Scope};

use super::{
    Emitter,
    types::{Kind, Scalar},
    writer::Id,
};

impl Emitter {
    pub(super) fn emit_barrier(&mut self, op: Op) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        if !op.has_attr(conventions::THREADGROUP_ONLY) {
            semantics |= MemorySemantics::UNIFORM_MEMORY;
        }
        if self.has_matrices {
            semantics |= MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        }
        let of_simd_group = op.has_attr(conventions::SIMD_BARRIER);
        if op.has_attr(conventions::FENCE) && !of_simd_group {
            let is_local = op.has_attr(conventions::THREADGROUP_ONLY);
            let scope = if is_local { Scope::Workgroup } else { Scope::Device };
            let operands = [self.word(scope as u32), self.word(semantics.bits())];
            return self.writer.statement(Opcode::MemoryBarrier, &operands);
        }
        let scope = if of_simd_group { Scope::Subgroup } else { Scope::Workgroup };
        let (scope, semantics) = (self.word(scope as u32), self.word(semantics.bits()));
        self.writer.statement(Opcode::ControlBarrier, &[scope, scope, semantics]);
    }

    /// Gives the first result of a shuffle or reduction.
    pub(super) fn emit_exchange(&mut self, op: Op) -> Result<Id> {
        let kind = Kind::of(op, op.operand(0).ty())?;
        let operands = self.operands(op)?;
        let case = |name| op.attr(name).map(Attribute::enum_case).unwrap_or_default();
        let chosen = match (op.name(), &operands[..]) {
            _ if kind.width() != 32 => None,
            ("gpu.shuffle", &[value, offset, _]) if !op.result(1).is_used() => {
                let (opcode, capability) = shuffle(&case("mode"));
                Some((opcode, capability, vec![value, offset]))
            }
            ("gpu.subgroup_reduce", &[value]) if !op.has_attr("cluster_size") => {
                let operation = match op.attr(conventions::SCAN).and_then(Attribute::as_str) {
                    None => GroupOperation::Reduce,
                    Some("inclusive") => GroupOperation::InclusiveScan,
                    Some(_) => GroupOperation::ExclusiveScan,
                };
                let operands = vec![operation as u32, value];
                reduction(&case("op"), kind)
                    .map(|opcode| (opcode, Capability::GroupNonUniformArithmetic, operands))
            }
            _ => None,
        };
        let (opcode, capability, mut operands) = chosen
            .ok_or_else(|| op.internal("`mtlc-expand-collectives` must run before the emitter"))?;
        self.writer.require(capability);
        operands.insert(0, self.word(Scope::Subgroup as u32));
        let ty = self.held_type(kind);
        let value = self.writer.value(opcode, ty, &operands);
        Ok(self.writer.pin(ty, value))
    }
}

fn shuffle(mode: &str) -> (Opcode, Capability) {
    match mode {
        "xor" => (Opcode::GroupNonUniformShuffleXor, Capability::GroupNonUniformShuffle),
        "up" => (Opcode::GroupNonUniformShuffleUp, Capability::GroupNonUniformShuffleRelative),
        "down" => (Opcode::GroupNonUniformShuffleDown, Capability::GroupNonUniformShuffleRelative),
        _ => (Opcode::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
    }
}

fn reduction(case: &str, kind: Kind) -> Option<Opcode> {
    Some(match (case, kind.scalar) {
        ("add", Scalar::Float(_)) => Opcode::GroupNonUniformFAdd,
        ("mul", Scalar::Float(_)) => Opcode::GroupNonUniformFMul,
        ("add", _) => Opcode::GroupNonUniformIAdd,
        ("mul", _) => Opcode::GroupNonUniformIMul,
        ("minsi", _) => Opcode::GroupNonUniformSMin,
        ("maxsi", _) => Opcode::GroupNonUniformSMax,
        ("minui", _) => Opcode::GroupNonUniformUMin,
        ("maxui", _) => Opcode::GroupNonUniformUMax,
        ("and", _) => Opcode::GroupNonUniformBitwiseAnd,
        ("or", _) => Opcode::GroupNonUniformBitwiseOr,
        ("xor", _) => Opcode::GroupNonUniformBitwiseXor,
        _ => return None,
    })
}
