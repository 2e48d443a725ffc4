//! The 8x8 matrices that a SIMD group holds together: cooperative matrices in SPIR-V, and
//! `simdgroup_matrix` in MSL. Only generated kernels have them, and in threadgroup memory.

use mtlc_ir::{Op, Result, conventions::MATRIX_SIZE};
use rspirv::spirv::{
    Capability, CooperativeMatrixLayout, CooperativeMatrixUse, Op as Opcode, Scope,
};

use super::{
    Emitter,
    types::{Kind, Scalar},
    writer::Id,
};
use crate::lower::memory::{Access, VECTOR_LANES};

impl Emitter {
    /// The operands of `OpTypeCooperativeMatrixKHR`.
    pub(super) fn matrix_type_operands(
        &mut self,
        width: u32,
        role: CooperativeMatrixUse,
    ) -> Vec<Id> {
        self.writer.require(Capability::CooperativeMatrixKHR);
        let numbers = [Scope::Subgroup as u32, MATRIX_SIZE as u32, MATRIX_SIZE as u32, role as u32];
        [self.exact_type(Kind { scalar: Scalar::Float(width), lanes: 1 })]
            .into_iter()
            .chain(numbers.map(|number| self.word(number)))
            .collect()
    }

    /// `gpu.subgroup_mma_constant_matrix` and `gpu.subgroup_mma_compute`.
    pub(super) fn emit_matrix_op(&mut self, op: Op, opcode: Opcode) -> Result<Id> {
        let (kind, operands) = (Kind::of(op, op.result(0).ty())?, self.operands(op)?);
        Ok(self.compute(opcode, kind, &operands))
    }

    /// `pointer` is that of the matrix's first vector.
    pub(super) fn emit_matrix_access(&mut self, access: Access, pointer: Id) -> Result<Vec<Id>> {
        let op = access.op;
        let layout = match op.has_attr("transpose") {
            true => CooperativeMatrixLayout::ColumnMajorKHR,
            false => CooperativeMatrixLayout::RowMajorKHR,
        };
        let pitch = op.int("leadDimension").filter(|pitch| pitch % VECTOR_LANES == 0);
        let pitch =
            pitch.ok_or_else(|| op.internal("a matrix's rows must be whole vectors apart"))?;
        let mut operands =
            vec![pointer, self.word(layout as u32), self.word((pitch / VECTOR_LANES) as u32)];
        operands.extend(self.memory_operands(access));
        if access.writes() {
            operands.insert(1, self.id_of(op, op.operand(0))?);
            self.writer.statement(Opcode::CooperativeMatrixStoreKHR, &operands);
            return Ok(Vec::new());
        }
        Ok(vec![self.compute(
            Opcode::CooperativeMatrixLoadKHR,
            Kind::of(op, op.result(0).ty())?,
            &operands,
        )])
    }
}
