//! Reductions that keep what belongs to the greatest or the least term, as an argmax does.
//!
//! The winner is the maximum of each term's [rank](Ranking) joined with its position, which is a
//! fold. The source's own body then runs once, on the winning iteration and the initial values. If
//! the body treats NaN in a way that no order describes, a row with a NaN runs all its iterations.

use std::collections::HashMap;

use mtlc_ir::{AffineExpr, Builder, Compare, Op, Value, conventions::SCHEDULE};

use super::trim::with_results;
use crate::{
    analysis::{Form, Generic, Outcome, Pair, Relation, Trial},
    tensor::{
        build::{self, Mapped, dims},
        ranks::{self, Ranking},
    },
};

/// One thread is as quick on a row of up to so many terms.
const SHORT_ROW: i64 = 16;

/// What an iteration does to one result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Keeps,
    /// It takes a value that depends on no result so far.
    Takes(Value),
    /// It is the best so far, and stays equal, but a zero may change its sign.
    StaysEqual,
    Other,
}

/// Which of equal terms a result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tie {
    First,
    Last,
}

/// A reduction that compares a term with one of its results, and keeps the better.
struct Contest<'a> {
    generic: &'a Generic,
    /// The term and that result. The position and the result that holds it may follow.
    pairs: Vec<Pair>,
    /// The number of that result.
    best: usize,
    seeks_least: bool,
    /// For each result. `None` is for a best value that either zero may be.
    ties: Vec<Option<Tie>>,
}

/// Rewrites `op` if it is such a reduction.
pub fn spell_as_folds(op: Op) {
    let is_plain = |index: &AffineExpr| !matches!(index, AffineExpr::Binary(..));
    let Some(generic) = Generic::of(op).filter(|generic| {
        generic.form == Form::Reduction
            && generic.any_folds().is_none()
            && generic.has_alike_results()
            && generic.has_countable_terms()
            && generic.static_size(&generic.reduced).is_none_or(|terms| terms > SHORT_ROW)
            && generic.maps.iter().flatten().all(is_plain)
    }) else {
        return;
    };
    let Some(contest) = Contest::of(&generic) else { return };
    for tie in [None, Some(Tie::First), Some(Tie::Last)] {
        let is_wanted =
            |&result: &usize| op.result(result).is_used() && contest.ties[result] == tie;
        let results: Vec<usize> = (0..contest.ties.len()).filter(is_wanted).collect();
        match tie {
            _ if results.is_empty() => {}
            None => _ = with_results(&generic, results),
            Some(tie) => {
                let new = contest.rewrite(tie, &results);
                results.iter().for_each(|&result| op.result(result).replace_with(new[result]));
            }
        }
    }
    op.erase();
}

impl<'a> Contest<'a> {
    fn of(generic: &'a Generic) -> Option<Self> {
        let (accumulators, mut pairs) = (generic.accumulators(), Vec::new());
        for pair in generic.op.body().ops().into_iter().filter_map(Pair::of) {
            let is_challenge = |pair: &Pair| {
                accumulators.contains(&pair.values[1]) && is_free(generic, pair.values[0])
            };
            [pair, pair.reversed()]
                .into_iter()
                .filter(is_challenge)
                .for_each(|it| it.add_to(&mut pairs));
        }
        pairs.sort_by_key(|pair| is_position(generic, pair.values[0]));
        match pairs[..] {
            [_] => {}
            [_, second] if is_position(generic, second.values[0]) => {}
            _ => return None,
        }
        let [term, best] = pairs[0].values;
        Ranking::words(term.ty())?;
        let best = best.number() - generic.input_count;
        let mut contest = Self { generic, pairs, best, seeks_least: false, ties: Vec::new() };
        let [mut wins, mut loses] = [Relation::GREATER, Relation::LESS].map(|it| contest.steps(it));
        if loses[best] == [Step::Takes(term); 3] {
            (wins, loses, contest.seeks_least) = (loses, wins, true);
        }
        let ties = contest.steps(Relation::EQUAL);
        // A tie may go by the positions, if the result that holds those does the same.
        let holder = contest.pairs.get(1).map(|pair| pair.values);
        let holder = holder.map(|[position, held]| (position, held.number() - generic.input_count));
        let taken = |steps: [Step; 3]| steps.map(|step| step != Step::Keeps);
        let by_position = holder
            .filter(|&(position, result)| wins[result][0] == Step::Takes(position))
            .map(|(_, result)| taken(ties[result]));
        for result in 0..wins.len() {
            let won @ Step::Takes(value) = wins[result][0] else { return None };
            if wins[result] != [won; 3] || loses[result] != [Step::Keeps; 3] {
                return None;
            }
            let is_clear = ties[result].iter().all(|&step| step == won || step == Step::Keeps);
            contest.ties.push(match taken(ties[result]) {
                _ if result == best && value != term => return None,
                _ if ties[result] == [Step::StaysEqual; 3] => None,
                _ if !is_clear => return None,
                [false, false, false] => Some(Tie::First),
                [true, true, true] => Some(Tie::Last),
                steps if Some(steps) != by_position => return None,
                [true, _, false] => Some(Tie::First),
                [false, _, true] => Some(Tie::Last),
                _ => return None,
            });
        }
        if !term.ty().is_float() {
            // Equal integers are the same, so the best may come from any winner.
            let is_other = |&result: &usize| result != best && generic.op.result(result).is_used();
            let other = (0..wins.len()).find(is_other).and_then(|result| contest.ties[result]);
            contest.ties[best] = other.or(contest.ties[best]);
        }
        Some(contest)
    }

    /// What happens to each result where the term has `relation` to the best so far, and its position
    /// is less than, equal to and greater than the one that is held.
    fn steps(&self, relation: Relation) -> Vec<[Step; 3]> {
        let (generic, body) = (self.generic, self.generic.op.body());
        let trials =
            Relation::ORDERED.map(|second| Trial::run(body, &self.pairs, &[relation, second]));
        let steps = |(result, accumulator): (usize, Value)| {
            trials.each_ref().map(|outcomes| match outcomes[result] {
                Outcome::Is(value) if value == accumulator => Step::Keeps,
                Outcome::Is(value) if is_free(generic, value) => Step::Takes(value),
                Outcome::Equals(value)
                    if result == self.best && self.pairs[0].values.contains(&value) =>
                {
                    Step::StaysEqual
                }
                _ => Step::Other,
            })
        };
        generic.accumulators().into_iter().enumerate().map(steps).collect()
    }

    /// Whether a term that is NaN needs the highest rank, and whether `results` treat NaN just as
    /// they do a number with its rank.
    fn treatment_of_nan(&self, tie: Tie, results: &[usize]) -> [bool; 2] {
        if !self.pairs[0].values[0].ty().is_float() {
            return [true; 2];
        }
        let wins = self.steps(if self.seeks_least { Relation::LESS } else { Relation::GREATER });
        let takes = |are_nan: [bool; 2], does: bool| {
            let steps = self.steps(Relation::NaN(are_nan));
            let agrees = |&result: &usize| {
                steps[result] == if does { wins[result] } else { [Step::Keeps; 3] }
            };
            let stays_nan =
                || steps[self.best].iter().all(|it| [Step::Keeps, wins[self.best][0]].contains(it));
            results.iter().filter(|&&result| result != self.best).all(agrees)
                && if are_nan == [true; 2] { stays_nan() } else { agrees(&self.best) }
        };
        let is_highest = !takes([true, false], false);
        let steps = [
            ([true, false], is_highest),
            ([false, true], !is_highest),
            ([true; 2], tie == Tie::Last),
        ];
        [is_highest, steps.into_iter().all(|(are_nan, does)| takes(are_nan, does))]
    }

    /// Values for all results, of which `results` are right.
    fn rewrite(&self, tie: Tie, results: &[usize]) -> Vec<Value> {
        let generic = self.generic;
        let [is_nan_highest, is_nan_ranked] = self.treatment_of_nan(tie, results);
        let sizes: Vec<Value> =
            (0..generic.loop_count).map(|dim| build::loop_size(generic, dim)).collect();
        let builder = Builder::before(generic.op);
        let length = builder.product(&Vec::from_iter(generic.reduced.iter().map(|&it| sizes[it])));
        let winner = self.winner(tie, is_nan_highest, &sizes);

        let rank = generic.parallel.len();
        let init = |result: usize| -> Mapped {
            (generic.inits()[result], build::result_map_in(generic, result, &generic.parallel))
        };
        let inits: Vec<Mapped> = (0..generic.inits().len()).map(init).collect();
        let finish = |inner: Builder, values: &[Value]| {
            let ([rank, code], initial) = (ranks::halves(inner, values[0]), &values[1..]);
            let position = inner.as_index(tie.code(inner, code));
            let next = inner.add(position, inner.index(1));
            let mut bounds = [position, next].map(|end| inner.apply("arith.minui", &[end, length]));
            if !is_nan_ranked {
                let best = initial[self.best];
                let has_nan = inner.compare(Compare::Eq, rank, inner.int(rank.ty(), -1));
                let has_nan =
                    inner.apply("arith.ori", &[has_nan, inner.compare_floats("uno", best, best)]);
                bounds = [(inner.index(0), bounds[0]), (length, bounds[1])]
                    .map(|(all, one)| inner.select(has_nan, all, one));
            }
            self.iterate(inner, bounds, &sizes, initial)
        };
        build::generic(builder, rank, &[(winner, dims(0..rank))], &inits, finish).results()
    }

    /// For each row, the highest rank joined with the [code](Tie::code) of its position.
    fn winner(&self, tie: Tie, is_nan_highest: bool, sizes: &[Value]) -> Value {
        let (generic, Pair { values: [term, _], is_unsigned }) = (self.generic, self.pairs[0]);
        let builder = Builder::before(generic.op);
        let ranking = Ranking { is_unsigned, is_reversed: self.seeks_least, is_nan_highest };
        let of = |loops: &[usize]| Vec::from_iter(loops.iter().map(|&dim| sizes[dim]));
        let zeros = build::fill(
            builder,
            builder.zero(builder.context().integer(64)),
            &of(&generic.parallel),
        );
        let per_row = |tensor: Value| (tensor, dims(generic.parallel.iter().copied()));
        let maximum = |earlier: Option<Value>, key: &dyn Fn(Builder, Value, &[Value]) -> Value| {
            let inputs: Vec<Mapped> =
                generic.inputs().into_iter().chain(earlier.map(per_row)).collect();
            let body = |inner: Builder, values: &[Value]| {
                let (elements, rest) = values.split_at(generic.input_count);
                let mut mapping: HashMap<Value, Value> = generic
                    .op
                    .body()
                    .arguments()
                    .into_iter()
                    .zip(elements.iter().copied())
                    .collect();
                let term = build::copy_dependencies(inner, generic, &[term], &mut mapping)[0];
                let key = key(inner, ranking.rank(inner, term), rest);
                vec![inner.apply("arith.maxui", &[values[inputs.len()], key])]
            };
            let fold =
                build::generic(builder, generic.loop_count, &inputs, &[per_row(zeros)], body);
            fold.inherit(SCHEDULE, generic.op);
            fold.result(0)
        };
        // A rank of 64 bits leaves no room for the position, so the highest is found first.
        let highest =
            (Ranking::words(term.ty()) == Some(2)).then(|| maximum(None, &|_, rank, _| rank));
        maximum(highest, &|inner, mut rank, earlier| {
            if highest.is_some() {
                let is_highest = inner.compare(Compare::Eq, rank, earlier[0]);
                rank = inner.resize(is_highest, inner.context().integer(32), false);
            }
            let counters = generic.reduced.iter().map(|&dim| build::loop_counter(inner, dim));
            let position =
                build::linearize(inner, &Vec::from_iter(counters), &of(&generic.reduced));
            ranks::join(inner, [rank, tie.code(inner, ranks::word(inner, position))])
        })
    }

    /// Runs the iterations of a row from one position up to another, in a generic over the rows.
    fn iterate(
        &self,
        builder: Builder,
        [start, end]: [Value; 2],
        sizes: &[Value],
        initial: &[Value],
    ) -> Vec<Value> {
        let generic = self.generic;
        let mut loops = vec![builder.index(0); generic.loop_count];
        for (number, &dim) in generic.parallel.iter().enumerate() {
            loops[dim] = build::loop_counter(builder, number);
        }
        let reduced_sizes = Vec::from_iter(generic.reduced.iter().map(|&dim| sizes[dim]));
        let op = builder.for_loop(
            [start, end, builder.index(1)],
            initial,
            |inner, position, carried| {
                let indices = build::delinearize(inner, position, &reduced_sizes);
                generic.reduced.iter().zip(indices).for_each(|(&dim, index)| loops[dim] = index);
                let element = |(operand, map): Mapped| match operand.ty().is_tensor() {
                    true => {
                        build::extract(inner, operand, &build::apply_plain_map(inner, &map, &loops))
                    }
                    false => operand,
                };
                let elements: Vec<Value> = generic.inputs().into_iter().map(element).collect();
                inner.inline(generic.op.body(), &[&elements, carried].concat())
            },
        );
        for counter in op.find_all("linalg.index") {
            let dim = Generic::loop_of(counter.result(0));
            dim.into_iter().for_each(|dim| counter.replace(&[loops[dim]]));
        }
        op.results()
    }
}

impl Tie {
    /// A word that is greatest for the position that wins a tie, and the position from that word.
    fn code(self, builder: Builder, word: Value) -> Value {
        match self {
            Self::First => builder.sub(builder.int(word.ty(), i32::MAX.into()), word),
            Self::Last => word,
        }
    }
}

/// Whether `value` depends on no result so far.
fn is_free(generic: &Generic, value: Value) -> bool {
    let is_result = |source: Value| generic.operand_of(source) >= Some(generic.input_count);
    !generic.dependencies(&[value]).into_iter().any(is_result)
}

/// Whether `value` counts the terms of a row.
fn is_position(generic: &Generic, value: Value) -> bool {
    let mut long = generic.reduced.iter().filter(|&&dim| generic.static_loop_size(dim) != Some(1));
    long.next().copied() == counted_loop(generic, value) && long.next().is_none()
}

/// The loop of `generic` whose counter `value` is, in its body or in that of a producer.
fn counted_loop(generic: &Generic, value: Value) -> Option<usize> {
    if value.ty().integer_width().is_some_and(|width| width < 32) {
        return None;
    }
    if let Some(operand) = generic.operand_of(value) {
        let tensor = generic.operands[operand];
        let producer = Generic::of(tensor.defining_op()?).filter(|it| it.form == Form::Map)?;
        let dim = counted_loop(&producer, producer.yielded()[tensor.number()])?;
        let map = producer.result_map(tensor.number());
        return generic.maps[operand][map.iter().position(|it| it.as_dim() == Some(dim))?].as_dim();
    }
    let op = value.defining_op()?;
    match op.name() {
        "arith.index_cast" | "arith.index_castui" | "arith.extsi" | "arith.extui"
        | "arith.trunci" => counted_loop(generic, op.operand(0)),
        _ => Generic::loop_of(value),
    }
}
