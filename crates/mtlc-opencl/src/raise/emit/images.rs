//! Operations on images, as calls that stay until SPIR-V is written.

use mtlc_format::image::Instruction;
use mtlc_ir::{Builder, Result, Type, Value, conventions};

use super::Emitter;
use crate::raise::{
    flat::{Step, Storage},
    refusals,
};

impl Emitter<'_> {
    /// Gives the step's results.
    pub(super) fn image(
        &self,
        at: Builder,
        instruction: Instruction,
        step: &Step,
    ) -> Result<Vec<Value>> {
        let objects = Vec::from_iter(self.origins.get(self.body, step.operands[0]).objects);
        let storage = objects.first().map(|&object| &self.body.objects[object].storage);
        let (Some(&Storage::Buffer(argument)), 1) = (storage, objects.len()) else {
            return Err(refusals::unknown_image(step.location));
        };
        let binding = self.arguments[..argument].iter().filter(|it| it.ty().is_memref()).count();
        let operands: Vec<Value> =
            step.operands[1..].iter().map(|&id| self.value(at, id)).collect();
        let inputs: Vec<Type> = operands.iter().map(|value| value.ty()).collect();
        let results: Vec<Type> = step.results.iter().map(|&id| self.ty(self.body.ty(id))).collect();

        let types: String = inputs.iter().map(|ty| format!(".{ty}")).collect();
        let symbol = format!("image.{instruction:?}{types}");
        if self.function.block().symbol(&symbol).is_none() {
            self.declaration(at, &symbol, &inputs, &results);
        }
        let which = self.context.i32_array_attr(&[instruction as i32, binding as i32]);
        let call = at.op("func.call").attr("callee", self.context.symbol_attr(&[&symbol]));
        let call = call.attr(conventions::IMAGE, which).operands(&operands).results(&results);
        Ok(call.build().results())
    }
}
