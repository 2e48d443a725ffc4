//! Elements of 8 and 16 bits, read from the words that hold them.
//!
//! A schedule gives a thread a run of neighbours, whose offsets then differ only by constants.
//! Where their common part shows the alignment, they share one load of a word or of four.

use std::collections::HashSet;

use mtlc_ir::{Op, Value, conventions::element_type};
use mtlc_kernel::lower::{bits, memory::typed_view};

use super::{Key, Writer, memory::Scratch, prefetch::is_input};
use crate::analysis::{Algebra, Index};

impl Writer<'_> {
    /// The element at `offset` of an input, unless words gain nothing. The input must be made of
    /// whole loads, so that the load around any of its elements is inside it.
    pub(super) fn load_from_words(&mut self, tensor: Value, offset: &Index) -> Option<Value> {
        let ty = tensor.ty().element();
        let size =
            element_type(ty).map(|element| element.size() as i64).filter(|&size| size < 4)?;
        let algebra = &self.analysis.algebra;
        let is_wanted = match size {
            1 => algebra.depends_on(offset, Algebra::LANE) && ty.integer_width() == Some(8),
            _ => algebra.vector_start(offset).is_some() && self.lanes_agree,
        };
        // Other threads write the rest of a word in a tensor that is updated in place.
        let offset = algebra.at_lane(offset, self.lane);
        if !is_wanted || !is_input(tensor) || algebra.depends_on(&offset, Algebra::LANE) {
            return None;
        }
        let constant = offset.constant_term();
        let (common, count) = (offset - constant, self.analysis.count(tensor));
        // The number of the load that holds the element, and its first bit in that.
        let within = |bytes: i64| {
            let elements = bytes / size;
            count.exactly_over(elements.max(4))?;
            let number = common.exactly_over(elements)? + constant.div_euclid(elements);
            Some((number, constant.rem_euclid(elements) * size * 8))
        };
        let (word, bit) = if let Some((number, bit)) = within(16) {
            let vector = self.once(Key::Words(tensor, number.clone(), 16), |writer| {
                let words = writer.words(tensor);
                writer.read_vector(words, &(number * 4))
            });
            (self.component(vector, bit / 32), bit % 32)
        } else if size > 1 {
            return None;
        } else if let Some((number, bit)) = within(4) {
            (self.word(tensor, number), bit)
        } else {
            let (number, bit) = within(2)?;
            (self.half_word(tensor, number), bit)
        };
        if ty.is_f16() {
            return Some(self.component(bits::halves(self.builder, word), bit / 16));
        }
        let shifted = bits::with_constant(self.builder, "arith.shrui", word, bit);
        Some(bits::from_integer(self.builder, shifted, ty))
    }

    /// Moves the arithmetic that gives `values`, and that nothing else needs, to where the next op
    /// goes. The loads behind it are then in flight while the code in between runs.
    pub fn postpone(&mut self, values: &[Value]) {
        let (mut wanted, mut moved): (HashSet<Value>, HashSet<Op>) =
            (values.iter().copied().collect(), HashSet::new());
        let mut ops = self.builder.block().ops();
        ops.reverse();
        ops.retain(|&op| {
            let is_arithmetic = op.dialect() == "arith" || op.is("vector.extract");
            let moves = is_arithmetic
                && op.results().iter().all(|result| {
                    wanted.contains(result)
                        && result.each_use().all(|(user, _)| moved.contains(&user))
                });
            if moves {
                wanted.extend(op.operands());
                moved.insert(op);
            }
            moves
        });
        ops.into_iter().rev().for_each(|op| self.builder.insert(op));
    }

    fn word(&mut self, tensor: Value, number: Index) -> Value {
        self.once(Key::Words(tensor, number.clone(), 4), |writer| {
            let words = writer.words(tensor);
            writer.read(words, &number)
        })
    }

    /// A word whose low bits are these two bytes.
    fn half_word(&mut self, tensor: Value, number: Index) -> Value {
        self.once(Key::Words(tensor, number.clone(), 2), |writer| {
            let whole = writer.analysis.algebra.divide(&number, &2.into());
            let shift = writer.index(&((number - &whole * 2) * 16));
            let word = writer.word(tensor, whole);
            writer
                .builder
                .apply("arith.shrui", &[word, bits::to_integer(writer.builder, shift, 32)])
        })
    }

    fn words(&mut self, tensor: Value) -> Scratch {
        let Scratch(elements) = self.flat_array(tensor);
        Scratch(typed_view(self.builder, elements, self.builder.context().integer(32)))
    }
}
