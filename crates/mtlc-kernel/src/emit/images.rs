//! Operations on images, as the instructions that `mtlc-image` lowers.

use mtlc_format::image::INSTRUCTION_SET;
use mtlc_ir::{Op, Result, conventions};
use rspirv::spirv::Op as Opcode;

use super::{
    Emitter,
    types::{Kind, WORD},
    writer::Id,
};

impl Emitter {
    /// Writes a call that has [`conventions::IMAGE`], and gives its results.
    pub(super) fn emit_image_call(&mut self, call: Op) -> Result<Vec<Id>> {
        let damaged = || call.invalid(format!("`{}` is damaged", conventions::IMAGE));
        let [instruction, binding] = call.ints(conventions::IMAGE)[..] else {
            return Err(damaged());
        };
        let kernel = call.ancestors().find(|op| op.is("func.func")).ok_or_else(damaged)?;
        let mut buffers = kernel.body().arguments().into_iter().filter(|it| it.ty().is_memref());
        let root = buffers.nth(binding as usize).ok_or_else(damaged)?;
        let &buffer = self.buffers.get(&(root, WORD)).ok_or_else(damaged)?;
        let head = [self.writer.import(INSTRUCTION_SET), instruction as u32, buffer];
        let operands = [&head[..], &self.operands(call)?].concat();

        let types = call.result_types();
        let Some(&first) = types.first() else {
            let void = self.writer.declare(Opcode::TypeVoid, None, &[]);
            self.writer.value(Opcode::ExtInst, void, &operands);
            return Ok(Vec::new());
        };
        let (scalar, lanes) = (Kind::of(call, first)?, types.len() as u32);
        let whole = self.compute(Opcode::ExtInst, scalar.with_lanes(lanes), &operands);
        if lanes == 1 {
            return Ok(vec![whole]);
        }
        let ty = self.held_type(scalar.with_lanes(lanes));
        let whole = self.writer.pin(ty, whole);
        let lane = |lane| self.compute(Opcode::CompositeExtract, scalar, &[whole, lane]);
        Ok((0..lanes).map(lane).collect())
    }
}
