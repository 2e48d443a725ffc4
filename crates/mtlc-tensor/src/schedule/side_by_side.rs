//! Independent pieces of work in one kernel, each with a range of its threadgroups.

use mtlc_ir::Result;

use super::{Dispatch, Knobs, Schedule, Writer, elementwise::Elementwise};
use crate::analysis::{Analysis, Index};

/// Calls `write` for each piece, as if the kernel had only the `counts[piece]` threadgroups of that.
pub fn write_each(
    writer: &mut Writer<'_>,
    counts: &[Index],
    mut write: impl FnMut(&mut Writer<'_>, usize),
) {
    if counts.len() == 1 {
        return write(writer, 0);
    }
    let (group, mut start) = (writer.group.clone(), Index::from(0));
    for (piece, count) in counts.iter().enumerate() {
        let own = &group - &start;
        let is_own = writer.is_within(&own, count);
        writer.when(Some(is_own), |writer| {
            writer.group = writer.bounded(&own, count);
            write(writer, piece);
        });
        start = start + count;
    }
    writer.group = group;
}

/// Maps whose results differ in size.
pub struct Maps {
    schedule: Elementwise,
    pieces: Vec<Dispatch>,
}

impl Maps {
    pub fn new(dispatch: &Dispatch, analysis: &mut Analysis, knobs: &mut Knobs) -> Result<Self> {
        let mut pieces: Vec<Dispatch> = Vec::new();
        for &output in &dispatch.outputs {
            let count = analysis.count(output.tensor);
            match pieces.iter_mut().find(|piece| analysis.count(piece.outputs[0].tensor) == count) {
                Some(piece) => piece.outputs.push(output),
                None => pieces.push(dispatch.part(Vec::new(), vec![output])),
            }
        }
        Ok(Self { schedule: Elementwise::vectorized(knobs)?, pieces })
    }

    fn counts(&self, analysis: &mut Analysis) -> Vec<Index> {
        self.pieces.iter().map(|piece| self.schedule.threadgroups(piece, analysis)).collect()
    }
}

impl Schedule for Maps {
    fn name(&self) -> &'static str {
        self.schedule.name()
    }

    fn threads(&self) -> i64 {
        self.schedule.threads()
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        self.counts(analysis).into_iter().sum()
    }

    fn write(&self, _: &Dispatch, writer: &mut Writer<'_>) {
        let counts = self.counts(writer.analysis);
        write_each(writer, &counts, |writer, piece| {
            self.schedule.write(&self.pieces[piece], writer)
        });
    }
}
