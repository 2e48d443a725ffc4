//! Products whose depth may be so great that an `f32` would round its last terms away.
//!
//! The accumulators start afresh for each stretch of the depth. Between stretches they are added to
//! an array, which a product of ordinary depth never touches.

use mtlc_ir::Value;

use super::Tiled;
use crate::{
    analysis::Index,
    schedule::{Writer, writer::Scratch},
};

/// The terms that go into an accumulator before it is put away.
const STRETCH: i64 = 1 << 13;
/// Stretches take turns among this many sums. Each is then shorter, and the GPU's compiler cannot
/// know the index, so it keeps the array out of the registers that the accumulators need.
const BANKS: i64 = 2;

/// The sums of all stretches but the last.
pub struct LongSums {
    array: Scratch,
    /// The elements of a thread's block.
    count: i64,
    /// The steps in one stretch.
    steps: i64,
    /// Whether there are several stretches; `None` where that is certain.
    is_long: Option<Value>,
}

impl LongSums {
    /// Sums that are zero, unless `steps` are sure to be few.
    pub fn new(tiled: &Tiled, writer: &mut Writer<'_>, steps: &Index) -> Option<Self> {
        let (stretch, count) =
            (STRETCH / tiled.shape.depth, tiled.shape.block[0] * tiled.shape.block[1]);
        if !tiled.wide.is_float() || steps.as_constant().is_some_and(|steps| steps <= 2 * stretch) {
            return None;
        }
        let array = writer.private_array(tiled.wide, BANKS * count);
        let is_long = writer.is_less(&stretch.into(), steps);
        writer.when(is_long, |writer| {
            writer.count_loop(&(BANKS * count).into(), &[], |writer, at, _| {
                writer.write(array, &at, writer.builder.zero(tiled.wide));
                Vec::new()
            });
        });
        Some(Self { array, count, steps: stretch, is_long })
    }

    /// Runs `step` for each of `steps`, from `zeros` in each stretch, and gives the accumulators of
    /// the last. `unpack` gives the thread's elements of the accumulators of the others.
    pub fn run(
        &self,
        writer: &mut Writer<'_>,
        steps: &Index,
        zeros: &[Value],
        step: impl FnOnce(&mut Writer<'_>, Index, &[Value]) -> Vec<Value>,
        unpack: impl FnOnce(&mut Writer<'_>, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let stretches = writer.analysis.algebra.divide_up(steps, self.steps);
        writer.count_loop(&stretches, zeros, |writer, stretch, earlier| {
            let has_earlier = writer.is_less(&0.into(), &stretch);
            writer.when(has_earlier, |writer| {
                let turns = writer.analysis.algebra.divide(&stretch, &BANKS.into());
                let bank = writer.bounded(&(&stretch - turns * BANKS), BANKS);
                for (position, total) in (0..).zip(unpack(writer, earlier)) {
                    let at = &bank * self.count + position;
                    let sum = writer.read(self.array, &at);
                    writer.write(
                        self.array,
                        &at,
                        writer.builder.apply("arith.addf", &[sum, total]),
                    );
                }
            });
            writer
                .stretch_loop([&(stretch * self.steps), steps], self.steps, 1, zeros, step)
                .results()
        })
    }

    /// `total` of the last stretch, plus the others for the element at `position`.
    pub fn add_to(&self, writer: &mut Writer<'_>, position: &Index, total: Value) -> Value {
        let add = |writer: &mut Writer<'_>| {
            (0..BANKS).fold(total, |total, bank| {
                let sum = writer.read(self.array, &(position + bank * self.count));
                writer.builder.apply("arith.addf", &[total, sum])
            })
        };
        let Some(is_long) = self.is_long else { return add(writer) };
        let arm =
            |writer: &mut Writer<'_>, is_long| vec![if is_long { add(writer) } else { total }];
        writer.branch(is_long, &[total.ty()], arm)[0]
    }
}
