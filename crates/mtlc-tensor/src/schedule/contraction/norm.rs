//! The norm that every threadgroup computes into its memory, for the products that read it.

use std::rc::Rc;

use mtlc_ir::{Value, conventions::NORM, shaped::before_reshapes};

use super::{product::Product, shape::size_of};
use crate::{
    analysis::{Analysis, Generic, Index, limits::fixed_count},
    schedule::{Dispatch, Writer, team::Team, writer::Scratch},
};

/// The most bytes of the result that a thread has, if it is to load all that they need at the start.
const MOST_EARLY_BYTES: i64 = 32;

pub struct Norm {
    /// Its reductions.
    pub folds: Vec<Rc<Generic>>,
    result: Value,
}

/// A thread's runs of the result, each with whether it exists. One that does not repeats the last.
type Runs = Vec<(Index, Option<Value>)>;

impl Norm {
    /// The norm with `folds` that gives the rows of `product`, if one does.
    pub fn of(product: &Product, folds: Vec<Rc<Generic>>) -> Option<Self> {
        let rows = product.root.tensors_behind(product.contraction.factors[0]).into_iter();
        let is_normed = |it: &Value| it.defining_op().is_some_and(|op| op.has_attr(NORM));
        Some(Self { folds, result: rows.map(before_reshapes).find(is_normed)? })
    }

    pub fn bytes(&self) -> i64 {
        fixed_count(self.result) * size_of(self.result.ty().element())
    }

    /// The threadgroup memory for each reduction, and then for the result.
    pub fn arrays(&self, writer: &mut Writer<'_>) -> Vec<Scratch> {
        let tensors = self.folds.iter().map(|fold| fold.op.result(0)).chain([self.result]);
        tensors.map(|tensor| writer.share(tensor)).collect()
    }

    /// Has `team`, which is all threads, compute it into `arrays`.
    pub fn write(&self, writer: &mut Writer<'_>, team: Team, arrays: &[Scratch]) {
        let (count, array) = (writer.analysis.count(self.result), arrays[self.folds.len()]);
        let early = (self.bytes() <= MOST_EARLY_BYTES * team.threads)
            .then(|| self.start_loads(writer, &count, team.threads))
            .flatten();
        for (fold, &array) in self.folds.iter().zip(arrays) {
            let terms = writer.analysis.loop_count(fold, &fold.reduced);
            let is_alike = terms.is(fixed_count(self.result));
            reduce(fold, writer, team, array, early.as_ref().filter(|_| is_alike));
        }
        let runs = early.as_ref();
        each_run(writer, &count, team.threads, runs, &[], |writer, offset, width, exists, _| {
            let place = Analysis::flat_place(offset.clone(), count.clone());
            let values = writer.for_lanes(width, |writer| writer.element_at(self.result, &place));
            writer.when(exists, |writer| writer.write_shared(array, &offset, &values));
            Vec::new()
        });
        writer.publish(self.result, array);
    }

    /// Starts the loads for the thread's runs of four of the `count` elements, if those are so many.
    fn start_loads(&self, writer: &mut Writer<'_>, count: &Index, threads: i64) -> Option<Runs> {
        // With a dynamic size of zero, no threadgroup runs.
        let all = count.exactly_over(4).map(|_| fixed_count(self.result) / 4)?;
        let is_stored = |tensor| {
            Dispatch::is_argument(tensor) || self.folds.iter().any(|it| it.op.result(0) == tensor)
        };
        let start = |first: i64| {
            let (run, all) = (&writer.thread + first, Index::from(all));
            let (offset, exists) =
                (Writer::lane_of(&writer.clamp(&run, &all), 4), writer.is_less(&run, &all));
            let place = Analysis::flat_place(offset.clone(), count.clone());
            let indices = writer.analysis.indices_at(self.result, &place);
            let reads = writer.analysis.element_accesses(self.result, indices, &is_stored);
            writer.prefetch(&reads, 4);
            (offset, exists)
        };
        Some((0..all).step_by(threads as usize).map(start).collect())
    }
}

/// Has the threadgroup compute each element of the reduction `generic`.
fn reduce(
    generic: &Generic,
    writer: &mut Writer<'_>,
    team: Team,
    array: Scratch,
    runs: Option<&Runs>,
) {
    let (fold, thread) = (generic.fold(0).expect("a norm has folds"), writer.thread.clone());
    let [rows, terms] =
        [&generic.parallel, &generic.reduced].map(|it| writer.analysis.loop_count(generic, it));
    writer.count_loop(&rows, &[], |writer, row, _| {
        let place = Analysis::flat_place(row.clone(), rows.clone());
        let first = writer.analysis.iteration(generic, &[(&generic.parallel, &place)]);
        let initial = writer.initial_values(generic, &first)[0];
        let start = if fold.is_idempotent() { initial } else { fold.identity(writer.builder) };
        let add =
            |writer: &mut Writer<'_>, term, width, exists: Option<Value>, before: &[Value]| {
                let term = Analysis::flat_place(term, terms.clone());
                let (loops, mut total) =
                    (writer.analysis.reduction_iteration(generic, &place, &term), before[0]);
                writer.for_lanes(width, |writer| {
                    total = writer.add_term(generic, fold, &loops, total)
                });
                vec![exists.map_or(total, |exists| writer.builder.select(exists, total, before[0]))]
            };
        let own = each_run(writer, &terms, team.threads, runs, &[start], add);
        let total = team.combine(writer, fold.combiner, &own)[0];
        let total = writer.finish_fold(fold, initial, total);
        let is_first = writer.is_zero(&thread);
        writer.when(is_first, |writer| writer.write_shared(array, &row, &[total]));
        Vec::new()
    });
    writer.publish(generic.op.result(0), array);
}

/// Shares out `count` elements among the threads, as in `known` if that is given. `body` gets their
/// place, their number, and whether they exist.
fn each_run(
    writer: &mut Writer<'_>,
    count: &Index,
    threads: i64,
    known: Option<&Runs>,
    initial: &[Value],
    mut body: impl FnMut(&mut Writer<'_>, Index, i64, Option<Value>, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    if let Some(runs) = known {
        return runs.iter().fold(initial.to_vec(), |carried, (offset, exists)| {
            body(writer, offset.clone(), 4, *exists, &carried)
        });
    }
    let width = if count.exactly_over(4).is_some() { 4 } else { 1 };
    let (runs, thread) =
        (writer.analysis.algebra.divide(count, &width.into()), writer.thread.clone());
    let mut body = |writer: &mut Writer<'_>, run: Index, carried: &[Value]| {
        body(writer, Writer::lane_of(&run, width), width, None, carried)
    };
    match runs.as_constant().filter(|runs| runs % threads == 0 && runs / threads <= 8) {
        Some(runs) => writer.unrolled_loop(runs / threads, initial, |writer, round, carried| {
            body(writer, round * threads + thread, carried)
        }),
        None => writer.stride_loop([&thread, &runs], threads, initial, body).results(),
    }
}
