//! One thread for each element, or for each four, in the order of memory.
//!
//! The tensors are walked as one flat array whatever their rank, so only the last thread sees a
//! ragged edge. With one element to a thread this is also the general schedule: an element of a
//! reduction that is no fold is then a plain loop nest in its thread.

use mtlc_ir::Result;

use super::{Dispatch, Knobs, Schedule, Writer};
use crate::analysis::{Algebra, Analysis, Index, Source};

pub struct Elementwise {
    threads: i64,
    /// The elements of one thread.
    width: i64,
}

impl Elementwise {
    pub fn vectorized(knobs: &mut Knobs) -> Result<Self> {
        Ok(Self { threads: knobs.power_of_two("threads", 256, [32, 1024])?, width: 4 })
    }

    pub fn general(knobs: &mut Knobs) -> Result<Self> {
        Ok(Self { threads: knobs.power_of_two("threads", 64, [32, 1024])?, width: 1 })
    }

    /// Whether some read would be a vector, or the same for all lanes, only for suitable sizes.
    fn depends_on_sizes(dispatch: &Dispatch, analysis: &mut Analysis) -> bool {
        let count = analysis.count(dispatch.outputs[0].tensor);
        if count.as_constant().is_some() {
            return false;
        }
        let vector = analysis.algebra.below(Source::Unknown, &count);
        let reads =
            dispatch.reads(analysis, &Analysis::flat_place(Writer::lane_of(&vector, 4), count));
        let algebra = &analysis.algebra;
        reads.iter().any(|read| {
            !read.is_guarded
                && algebra.depends_on(&read.offset, Algebra::LANE)
                && algebra.vector_start(&read.offset).is_none()
        })
    }

    fn write_elements(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let count = writer.analysis.count(dispatch.outputs[0].tensor);
        let position = &writer.group * self.threads + &writer.thread;
        let whole = writer.analysis.algebra.divide(&count, &self.width.into());
        let fills_groups = count.exactly_over(self.threads * self.width).is_some();
        let is_whole = if fills_groups { None } else { writer.is_less(&position, &whole) };
        writer.when(is_whole, |writer| {
            let vector = writer.bounded(&position, &whole);
            let place = Analysis::flat_place(Writer::lane_of(&vector, self.width), count.clone());
            writer.store_outputs(&dispatch.outputs, &place, self.width, None);
        });
        if count.exactly_over(self.width).is_none() {
            // The first threads of the grid take one each of the last elements.
            let offset = whole * self.width + position;
            let is_left_over = writer.is_less(&offset, &count);
            writer.when(is_left_over, |writer| {
                let place = writer.place(&offset, &count);
                writer.store_outputs(&dispatch.outputs, &place, 1, None);
            });
        }
    }
}

impl Schedule for Elementwise {
    fn name(&self) -> &'static str {
        if self.width == 1 { "general" } else { "elementwise" }
    }

    fn threads(&self) -> i64 {
        self.threads
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let count = analysis.count(dispatch.outputs[0].tensor);
        analysis.algebra.divide_up(&count, self.threads * self.width)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let sizes = if self.width > 1 && Self::depends_on_sizes(dispatch, writer.analysis) {
            writer.row_lengths()
        } else {
            Vec::new()
        };
        writer.specialize(&sizes, |writer| self.write_elements(dispatch, writer));
    }
}
