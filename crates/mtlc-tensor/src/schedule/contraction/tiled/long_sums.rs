//! Products whose depth may be so great that an `f32` would round its last terms away.
//!
//! The accumulators start afresh for each stretch of the depth. Between stretches they are added to
//! an array, which a product of ordinary depth never touches.

use mtlc_ir::Value;

use super::{Accumulators, Run, Tiled};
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
pub struct LongSums<'a> {
    tiled: &'a Tiled<'a>,
    array: Scratch,
    /// The elements of a thread's block.
    count: i64,
    /// The steps in one stretch.
    steps: i64,
    /// Whether there are several stretches; `None` where that is certain.
    is_long: Option<Value>,
}

impl<'a> LongSums<'a> {
    /// Sums that are zero, unless `steps` are sure to be few.
    pub fn new(tiled: &'a Tiled<'a>, writer: &mut Writer<'_>, steps: &Index) -> Option<Self> {
        let (stretch, count) =
            (STRETCH / tiled.shape.depth, tiled.shape.block[0] * tiled.shape.block[1]);
        let wide = tiled.product.wide;
        if !wide.is_float() || steps.as_constant().is_some_and(|steps| steps <= 2 * stretch) {
            return None;
        }
        let array = writer.private_array(wide, BANKS * count);
        let is_long = writer.is_less(&stretch.into(), steps);
        writer.when(is_long, |writer| {
            writer.count_loop(&(BANKS * count).into(), &[], |writer, at, _| {
                writer.write(array, &at, writer.builder.zero(wide));
                Vec::new()
            });
        });
        Some(Self { tiled, array, count, steps: stretch, is_long })
    }

    /// Runs `step` for each of `steps`, from `zeros` in each stretch, and gives the accumulators of
    /// the last.
    pub fn run(
        &self,
        writer: &mut Writer<'_>,
        steps: &Index,
        zeros: &[Value],
        step: impl FnOnce(&mut Writer<'_>, Index, &[Value]) -> Vec<Value>,
        accumulators: &dyn Accumulators,
    ) -> Vec<Value> {
        let stretches = writer.analysis.algebra.divide_up(steps, self.steps);
        writer.count_loop(&stretches, zeros, |writer, stretch, earlier| {
            let has_earlier = writer.is_less(&0.into(), &stretch);
            writer.when(has_earlier, |writer| {
                let turns = writer.analysis.algebra.divide(&stretch, &BANKS.into());
                let bank = writer.bounded(&(&stretch - turns * BANKS), BANKS);
                accumulators.drain(writer, earlier, &mut |writer, run| {
                    for (lane, &total) in (0..).zip(&run.totals) {
                        let at = self.slot(&bank, &run) + lane;
                        let sum = writer.read(self.array, &at);
                        writer.write(
                            self.array,
                            &at,
                            self.tiled.product.sum(writer, &[sum, total]),
                        );
                    }
                });
            });
            writer
                .stretch_loop([&(stretch * self.steps), steps], self.steps, 1, zeros, step)
                .results()
        })
    }

    /// The totals of `run`, which are of the last stretch, plus those of the others.
    pub fn add_to(&self, writer: &mut Writer<'_>, run: &Run) -> Vec<Value> {
        let add = |writer: &mut Writer<'_>| {
            let mut sums = vec![run.totals.clone()];
            for bank in 0..BANKS {
                let read = |lane| writer.read(self.array, &(self.slot(&bank.into(), run) + lane));
                sums.push((0..self.tiled.width).map(read).collect());
            }
            self.tiled.product.sum_lanes(writer, &sums)
        };
        let Some(is_long) = self.is_long else { return add(writer) };
        let types = vec![self.tiled.product.wide; run.totals.len()];
        writer.branch(
            is_long,
            &types,
            |writer, is_long| if is_long { add(writer) } else { run.totals.clone() },
        )
    }

    fn slot(&self, bank: &Index, run: &Run) -> Index {
        bank * self.count + &run.number * self.tiled.width
    }
}
