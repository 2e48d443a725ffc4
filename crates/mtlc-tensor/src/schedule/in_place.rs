//! The schedule for an op whose iterations do not simply map to the elements of its results.
//!
//! A loop that indexes an axis of every result gives each of its iterations a part of the results
//! to itself, so such loops become threads. A thread copies the initial values into its part, and
//! then runs the other loops in order, updating memory.

use std::rc::Rc;

use super::{Dispatch, Schedule, Writer, dispatch::Output};
use crate::analysis::{Algebra, Analysis, Generic, Index};

const THREADS: i64 = 64;

pub struct InPlace {
    root: Rc<Generic>,
    /// The loops that become threads.
    owned: Vec<usize>,
}

impl InPlace {
    pub fn new(root: &Rc<Generic>) -> Self {
        let indexes_all = |&dim: &usize| {
            (0..root.inits().len()).all(|result| {
                root.result_map(result).iter().any(|index| index.as_dim() == Some(dim))
            })
        };
        Self { root: root.clone(), owned: (0..root.loop_count).filter(indexes_all).collect() }
    }

    /// Copies the thread's part of an initial value, from axis `indices.len()` on.
    fn copy_initial(
        &self,
        writer: &mut Writer<'_>,
        output: Output,
        loops: &[Index],
        indices: Vec<Index>,
    ) {
        let (result, axis) = (output.tensor.number(), indices.len());
        let (map, shape) = (self.root.result_map(result), writer.analysis.shape(output.tensor));
        let Some(index) = map.get(axis) else {
            let offset = Algebra::linearize(&indices, &shape);
            let value = writer.element(self.root.inits()[result], indices);
            return writer.store(output, &offset, &[value]);
        };
        let next = |writer: &mut Writer<'_>, index: Index| {
            self.copy_initial(writer, output, loops, [&indices[..], &[index]].concat())
        };
        match index.as_dim().filter(|dim| self.owned.contains(dim) && !map[..axis].contains(index))
        {
            Some(dim) => next(writer, loops[dim].clone()),
            None => drop(writer.count_loop(&shape[axis], &[], |writer, index, _| {
                next(writer, index);
                Vec::new()
            })),
        }
    }
}

impl Schedule for InPlace {
    fn name(&self) -> &'static str {
        "general_in_place"
    }

    fn threads(&self) -> i64 {
        THREADS
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        let count = analysis.loop_count(&self.root, &self.owned);
        analysis.algebra.divide_up(&count, THREADS)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &*self.root;
        let count = writer.analysis.loop_count(root, &self.owned);
        let position = &writer.group * THREADS + &writer.thread;
        let has_part = writer.is_less(&position, &count);
        writer.when(has_part, |writer| {
            let part = writer.place(&position, &count);
            let mut loops = writer.analysis.iteration(root, &[(&self.owned, &part)]);
            for &output in &dispatch.outputs {
                self.copy_initial(writer, output, &loops, Vec::new());
            }
            let serial: Vec<usize> =
                (0..root.loop_count).filter(|dim| !self.owned.contains(dim)).collect();
            writer.loop_nest(root, &serial, &mut loops, &[], &mut |writer, loops, _| {
                let offset = |output: &Output| {
                    let indices =
                        writer.analysis.apply_map(root.result_map(output.tensor.number()), loops);
                    Algebra::linearize(&indices, &writer.analysis.shape(output.tensor))
                };
                let offsets: Vec<Index> = dispatch.outputs.iter().map(offset).collect();
                let places = || dispatch.outputs.iter().zip(&offsets);
                let current: Vec<_> = places()
                    .map(|(output, offset)| writer.load_again(output.destination, offset))
                    .collect();
                for ((&output, offset), value) in
                    places().zip(writer.iterate(root, loops, &current))
                {
                    writer.store(output, offset, &[value]);
                }
                Vec::new()
            });
        });
    }
}
