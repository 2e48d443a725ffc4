//! Calls of `printf`.

use mtlc_ir::Result;

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id},
    llvm::{Call, Scalar},
};

impl Inliner<'_> {
    pub(super) fn printf(&mut self, call: &Call<'_>, arguments: &[Lanes]) -> Result<Lanes> {
        let is_format = |format: &Lanes| self.body.ty(format[0]).is_pointer();
        if !arguments.first().is_some_and(is_format) || call.result.lanes().is_none() {
            return Err(self.undefined("printf"));
        }
        let (mut types, mut operands) = (Vec::new(), Vec::new());
        for lanes in arguments {
            let (ty, lanes) = match lanes[..] {
                [only] if self.body.ty(only) == Scalar::Double => self.unpromoted(only),
                _ => (self.body.ty(lanes[0]), lanes.clone()),
            };
            types.push((ty, lanes.len()));
            operands.extend(lanes);
        }
        Ok(self.step(Action::Print(types.into()), &operands, &[Scalar::WORD]))
    }

    /// C passes a `float` as a `double`, which it takes no `double` to print. A constant is passed
    /// as its bits.
    fn unpromoted(&mut self, double: Id) -> (Scalar, Lanes) {
        if let Some(bits) = self.body.bits(double) {
            return (Scalar::Double, vec![self.body.constant(Scalar::LONG, bits)]);
        }
        let mut steps = self.body.blocks.iter().rev().flat_map(|block| block.steps.iter().rev());
        let value = match steps.find(|step| step.results == [double]) {
            Some(step) if matches!(step.action, Action::Plain("arith.extf")) => step.operands[0],
            _ => double,
        };
        (self.body.ty(value), vec![value])
    }
}
