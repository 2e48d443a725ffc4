//! Writes the [records](mtlc_format::printing) of `printf` and `gpu.printf`.

use mtlc_format::printing::{CAPACITY, DROPPED, HEADER_WORDS, MAX_WORDS, Printed, Prints, USED};

use crate::{
    AtomicKind, Builder, Compare, Op, Value,
    conventions::{PRINTS, update_signature},
};

/// The calls of one kernel.
pub struct Printer {
    kernel: Op,
    buffer: Value,
    prints: Prints,
}

impl Printer {
    /// Gives `kernel` the buffer, after all its other arguments.
    pub fn new(kernel: Op) -> Self {
        let ty = kernel.context().integer(32).memref(&[Some(MAX_WORDS as i64)], None);
        let buffer = kernel.body().add_argument(ty, kernel.location().named("printf"));
        kernel.remove_attr("arg_attrs");
        update_signature(kernel, &[]);
        Self { kernel, buffer, prints: Prints::default() }
    }

    /// The word that stands for a string.
    pub fn string(&mut self, at: Builder, bytes: &[u8]) -> Value {
        at.int(at.context().integer(32), self.prints.intern(bytes).into())
    }

    /// Appends a record, and says whether it fitted. `scalars` are the format and then the lanes of
    /// all `arguments`, as integers or floats of their sizes.
    pub fn print(&mut self, at: Builder, arguments: Vec<Printed>, scalars: &[Value]) -> Value {
        self.prints.calls.push(arguments);
        let (buffer, word) = (self.buffer, at.context().integer(32));
        let number = |value: usize| at.int(word, value as i64);
        let mut record = vec![number(self.prints.calls.len())];
        record.extend(scalars.iter().flat_map(|&scalar| words(at, scalar)));

        let [used, capacity, dropped] = [USED, CAPACITY, DROPPED].map(|it| at.index(it as i64));
        let (length, one) = (number(record.len()), number(1));
        let capacity = at.value("memref.load", &[buffer, capacity], word);
        let start = AtomicKind::AddI.build(at, length, buffer, used);
        let fits = at.compare(Compare::Ule, at.add(start, length), capacity);
        at.if_else(fits, &[], |at, fits| {
            if fits {
                let start = at.as_index(start);
                // The number comes last, so that a thread which is stopped leaves no half record.
                for (place, &value) in record.iter().enumerate().rev() {
                    let place = at.add(start, at.index((HEADER_WORDS + place) as i64));
                    at.op("memref.store").operands(&[value, buffer, place]).build();
                }
            } else {
                // Otherwise the count would wrap around in the end.
                AtomicKind::MinU.build(at, capacity, buffer, used);
                AtomicKind::AddI.build(at, one, buffer, dropped);
            }
            Vec::new()
        });
        fits
    }

    /// Notes on the kernel what its records mean.
    pub fn finish(self) {
        self.kernel.set_attr(PRINTS, self.kernel.context().string_attr(&self.prints.to_json()));
    }
}

/// What the records of `kernel` mean, if it prints.
pub fn prints(kernel: Op) -> Option<Prints> {
    Prints::from_json(kernel.attr(PRINTS)?.as_str()?)
}

fn words(at: Builder, scalar: Value) -> Vec<Value> {
    let (context, width) = (at.context(), scalar.ty().float_width());
    let bits = width.map_or(scalar, |it| at.cast("arith.bitcast", scalar, context.integer(it)));
    let is_long = bits.ty().integer_width() == Some(64);
    let high = is_long.then(|| at.apply("arith.shrui", &[bits, at.int(bits.ty(), 32)]));
    [bits].into_iter().chain(high).map(|part| at.resize(part, context.integer(32), false)).collect()
}
