//! Calls of `printf`, as [records](mtlc_format::printing).

use mtlc_format::{
    element::ElementType,
    printing::{NO_STRING, Piece, Printed, pieces},
};
use mtlc_ir::{Builder, Compare, Result, Value, printing::Printer};

use super::Emitter;
use crate::raise::{
    flat::{Id, Step, Storage},
    llvm::Scalar,
    parameters, refusals,
};

impl<'a> Emitter<'a> {
    /// Gives 0, or -1 if the buffer is full.
    pub(super) fn print(
        &mut self,
        at: Builder,
        types: &[(Scalar, usize)],
        step: &Step,
    ) -> Result<Vec<Value>> {
        let mut printer = self.printer.take().unwrap_or_else(|| Printer::new(self.function));
        let (mut arguments, mut scalars) = (Vec::new(), Vec::new());
        let mut operands = &step.operands[..];
        for &(ty, lanes) in types {
            let own = operands.split_off(..lanes).expect("the step has an operand for each lane");
            let tables = self.tables(own[0]);
            if tables.is_empty() {
                let element = parameters::element(ty).filter(|_| !ty.is_pointer());
                let element = element.unwrap_or(ElementType::I64);
                arguments.push(Printed::Number { element, lanes: lanes as u8 });
                let scalar = |&lane| match (element, self.value(at, lane)) {
                    (ElementType::I64, bits) => at.resize(bits, self.context.integer(64), true),
                    (_, value) => value,
                };
                scalars.extend(own.iter().map(scalar));
            } else {
                arguments.push(Printed::String);
                scalars.push(self.string(at, &mut printer, own[0], &tables));
            }
        }
        if arguments.remove(0) != Printed::String || self.lacks_string(step, &arguments) {
            return Err(refusals::printed_string(step.location));
        }
        let fits = printer.print(at, arguments, &scalars);
        self.printer = Some(printer);
        let word = self.context.integer(32);
        Ok(vec![at.select(fits, at.zero(word), at.int(word, -1))])
    }

    /// The objects that `value` may point into, with their bytes, if they all are constants.
    fn tables(&self, value: Id) -> Vec<(usize, &'a [u8])> {
        if !self.body.ty(value).is_pointer() {
            return Vec::new();
        }
        let (body, origin) = (self.body, self.origins.get(self.body, value));
        let table = |object: usize| match &body.objects[object].storage {
            Storage::Table(table) => Some((object, &table.bytes[..])),
            _ => None,
        };
        origin.objects.into_iter().map(table).collect::<Option<_>>().unwrap_or_default()
    }

    fn string(&self, at: Builder, to: &mut Printer, id: Id, tables: &[(usize, &[u8])]) -> Value {
        let (pointer, word) = (self.pointer(at, id), self.context.integer(32));
        let offset = pointer.offset_in(at, 0);
        tables.iter().fold(at.int(word, NO_STRING.cast_signed().into()), |other, table| {
            let selector = at.int(word, table.0 as i64 + 1);
            let is_in_table = at.compare(Compare::Eq, pointer.selector, selector);
            at.select(is_in_table, at.add(to.string(at, table.1), offset), other)
        })
    }

    /// Whether the format is known, and has a `%s` for an argument that is no literal.
    fn lacks_string(&self, step: &Step, arguments: &[Printed]) -> bool {
        let [(_, format)] = self.tables(step.operands[0])[..] else { return false };
        let conversions = pieces(format).filter_map(|piece| match piece {
            Piece::Conversion(conversion) => Some(conversion.arguments()),
            _ => None,
        });
        let mut pairs = conversions.flatten().zip(arguments);
        pairs.any(|(letter, &argument)| letter == b's' && argument != Printed::String)
    }
}
