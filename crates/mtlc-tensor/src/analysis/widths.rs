//! How few bits the values of a body need, whatever type the source computes them in.

use std::rc::Rc;

use mtlc_ir::{Type, Value, shaped::is_tensor_reshape};

use super::{Analysis, Form, Generic};

/// How many ops the search for an integer's origin goes back through.
const DEEPEST: u32 = 8;

impl Analysis {
    /// The type that `value` of the body of `generic` has before all extensions of floats. For an
    /// integer, it is `i8` or `i16` if extending that with its sign gives the value back.
    pub fn narrowest_type(&mut self, generic: &Generic, value: Value) -> Type {
        if let Some(width) = value.ty().integer_width() {
            let needed = self.signed_bits(generic, value, DEEPEST).next_power_of_two().max(8);
            return value.ty().context().integer(if needed <= 16 {
                needed.min(width)
            } else {
                width
            });
        }
        if let Some(extension) =
            value.defined_by("arith.extf").filter(|it| it.operand(0).ty().float_width() == Some(16))
        {
            return extension.operand(0).ty();
        }
        match self.producer(generic, value) {
            Some((producer, element)) => self.narrowest_type(&producer, element),
            None => value.ty(),
        }
    }

    /// The bits that hold an integer with its sign.
    fn signed_bits(&mut self, generic: &Generic, value: Value, depth: u32) -> u32 {
        let width = value.ty().integer_width().unwrap_or(64);
        let scalar = generic.operand_of(value).map(|input| generic.operands[input]);
        let Some(depth) = depth.checked_sub(1).filter(|_| width > 1) else { return width };
        if let Some(number) = scalar.unwrap_or(value).constant_int() {
            return 65 - (number ^ number >> 63).leading_zeros();
        }
        if let Some((producer, element)) = self.producer(generic, value) {
            return self.signed_bits(&producer, element, depth);
        }
        let Some(op) = scalar.filter(|it| !it.ty().is_tensor()).unwrap_or(value).defining_op()
        else {
            return width;
        };
        let mut operand = |position| self.signed_bits(generic, op.operand(position), depth);
        let needed = match op.name() {
            "arith.extsi" | "arith.trunci" => operand(0),
            "arith.extui" => op.operand(0).ty().integer_width().map_or(width, |bits| bits + 1),
            "arith.addi" | "arith.subi" => operand(0).max(operand(1)) + 1,
            _ => width,
        };
        needed.min(width)
    }

    /// If `value` is an element of a tensor that a map computes: that, and the value which it yields.
    fn producer(&mut self, generic: &Generic, value: Value) -> Option<(Rc<Generic>, Value)> {
        let read = value.defined_by("tensor.extract").map(|read| read.operand(0));
        let mut tensor = read.or_else(|| Some(generic.operands[generic.operand_of(value)?]))?;
        while let Some(reshape) = tensor.defining_op().filter(|&op| is_tensor_reshape(op)) {
            tensor = reshape.operand(0);
        }
        let producer = self.generic(tensor.defining_op()?).filter(|it| it.form == Form::Map)?;
        let element = producer.yielded()[tensor.number()];
        Some((producer, element))
    }
}
