//! One pass of a team over its row.

use mtlc_ir::Value;

use super::Reduction;
use crate::{
    analysis::{Analysis, Fold, Generic, Index, Place, Source},
    schedule::{Dispatch, Writer, teams::Seat},
};

/// The most rounds of a row that a thread keeps in registers between the passes over it.
const MOST_KEPT_ROUNDS: i64 = 8;
/// The longest row that a thread of its own folds without a loop counter's divisions.
const MOST_UNROLLED_TERMS: i64 = 64;
/// The most floats that a thread adds one by one. In a much longer sum, rounding loses the last.
const MOST_PLAIN_TERMS: i64 = 2048;
/// Of more terms, it sums stretches of this length, and then stretches of those sums.
const STRETCH: i64 = 256;

/// How a thread passes over its share of a row.
pub(super) struct Sweep {
    /// The terms that it takes at once: four where they are a vector in memory.
    pub width: i64,
    terms: Index,
    /// The position among the threads that share the row, and their number.
    member: Index,
    threads: Index,
    /// A bound on the terms of one thread.
    most_terms: i64,
    /// For each round, its position and whether that is in the row. With these the rounds are
    /// written out, so that later passes find in registers what the first has read or computed.
    kept_rounds: Option<Vec<(Index, Option<Value>)>>,
}

impl Sweep {
    pub fn new(
        schedule: &Reduction,
        root: &Generic,
        seat: &Seat,
        has_several_passes: bool,
        writer: &mut Writer<'_>,
    ) -> Self {
        let (terms, teams) = (writer.analysis.loop_count(root, &root.reduced), &schedule.teams);
        let (member, threads) = (&seat.part * teams.size + &seat.member, &teams.parts * teams.size);
        let is_vector =
            terms.exactly_over(4).filter(|_| !teams.is_across_rows).is_some_and(|vectors| {
                let vector = writer.analysis.algebra.below(Source::Unknown, vectors);
                let loops = writer.analysis.reduction_iteration(
                    root,
                    &seat.row,
                    &Analysis::flat_place(Writer::lane_of(&vector, 4), terms.clone()),
                );
                let read = Dispatch::main_read(writer.analysis, root, &loops, &root.yielded());
                read.is_some_and(|read| {
                    !read.is_guarded && writer.analysis.algebra.vector_start(&read.offset).is_some()
                })
            });
        let width = if is_vector { 4 } else { 1 };
        let steps = terms.as_constant().map(|terms| terms / width).zip(threads.as_constant());
        let steps = steps
            .filter(|(steps, threads)| has_several_passes && *steps <= MOST_KEPT_ROUNDS * threads);
        let kept_rounds = steps.map(|(steps, threads)| {
            let round = |start| {
                let step = &member + start;
                (writer.clamp(&step, &steps.into()), writer.is_less(&step, &steps.into()))
            };
            (0..steps).step_by(threads as usize).map(round).collect()
        });
        let most_terms = terms.as_constant().unwrap_or(schedule.most_terms)
            / threads.as_constant().unwrap_or(teams.size);
        Self { width, most_terms, terms, member, threads, kept_rounds }
    }

    /// Like [`run`](Self::run), where the carried values are those of `folds` and `start` changes none.
    pub fn fold(
        &self,
        writer: &mut Writer<'_>,
        folds: &[Fold],
        start: &[Value],
        mut round: impl FnMut(&mut Writer<'_>, &Place, Option<Value>, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let is_long = self.most_terms > MOST_PLAIN_TERMS;
        if !is_long || folds.iter().all(|fold| fold.combiner != "arith.addf") {
            return self.run(writer, start, round);
        }
        let mut rounds = vec![STRETCH / self.width, 1];
        // Where the number of threads is dynamic, it grows with the row.
        while rounds[0] * STRETCH * 2 < self.most_terms / self.width
            && self.threads.as_constant().is_some()
        {
            rounds.insert(0, rounds[0] * STRETCH);
        }
        let strides: Vec<Index> = rounds.into_iter().map(|rounds| &self.threads * rounds).collect();
        let steps = writer.analysis.algebra.divide(&self.terms, &self.width.into());
        let nest = Nest { folds, start, steps: &steps };
        nest.write(writer, &self.member, None, &strides, &mut |writer, step, carried| {
            round(writer, &self.place(step), None, carried)
        })
    }

    fn place(&self, step: &Index) -> Place {
        Analysis::flat_place(Writer::lane_of(step, self.width), self.terms.clone())
    }

    /// Calls `round` with a place in the row, whether that place counts, and the carried values.
    pub fn run(
        &self,
        writer: &mut Writer<'_>,
        initial: &[Value],
        mut round: impl FnMut(&mut Writer<'_>, &Place, Option<Value>, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let place = |step: &Index| self.place(step);
        if let Some(rounds) = &self.kept_rounds {
            return rounds.iter().fold(initial.to_vec(), |carried, (step, is_valid)| {
                round(writer, &place(step), *is_valid, &carried)
            });
        }
        let steps = writer.analysis.algebra.divide(&self.terms, &self.width.into());
        match steps.as_constant().zip(self.threads.as_constant()).filter(|(steps, threads)| {
            steps % threads == 0 && steps / threads * self.width <= MOST_UNROLLED_TERMS
        }) {
            Some((steps, threads)) => {
                writer.unrolled_loop(steps / threads, initial, |writer, count, carried| {
                    round(writer, &place(&(count * threads + &self.member)), None, carried)
                })
            }
            None => writer
                .stride_loop(
                    [&self.member, &steps],
                    &self.threads,
                    initial,
                    |writer, step, carried| round(writer, &place(&step), None, carried),
                )
                .results(),
        }
    }
}

/// Loops inside each other, each of which folds the results of the next.
struct Nest<'a> {
    folds: &'a [Fold],
    start: &'a [Value],
    steps: &'a Index,
}

type Round<'a> = dyn FnMut(&mut Writer<'_>, &Index, &[Value]) -> Vec<Value> + 'a;

impl Nest<'_> {
    /// Folds `length` steps from `first` on, or all, in a loop for each of `strides`.
    fn write(
        &self,
        writer: &mut Writer<'_>,
        first: &Index,
        length: Option<&Index>,
        strides: &[Index],
        round: &mut Round<'_>,
    ) -> Vec<Value> {
        let body = |writer: &mut Writer<'_>, step: Index, carried: &[Value]| {
            if strides.len() == 1 {
                return round(writer, &step, carried);
            }
            let parts = self.write(writer, &step, Some(&strides[0]), &strides[1..], round);
            let combine = |(fold, (&a, b)): (&Fold, (&Value, Value))| {
                writer.builder.apply(fold.combiner, &[a, b])
            };
            self.folds.iter().zip(carried.iter().zip(parts)).map(combine).collect()
        };
        let bounds = [first, self.steps];
        match length {
            Some(length) => writer.stretch_loop(bounds, length, &strides[0], self.start, body),
            None => writer.stride_loop(bounds, &strides[0], self.start, body),
        }
        .results()
    }
}
