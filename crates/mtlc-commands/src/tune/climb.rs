//! Which of a dispatch's candidates to try next.
//!
//! The search climbs from the fastest candidates so far to those near them. It expects a change of
//! parameters to do again what it did before, and tries first what should then be fastest.

use std::collections::HashMap;

use mtlc_format::tuning::Choice;

/// The search goes on from a candidate that takes at most this many times as long as the fastest.
const PROMISING: f64 = 1.3;
/// It ends after this many candidates without a gain.
const PATIENCE: usize = 192;
/// The least ratio of two times that is a gain.
const GAIN: f64 = 1.01;

/// The parameters that differ between two candidates, each with its values in them.
type Change = Vec<(String, Option<i64>, i64)>;

/// The candidates of one dispatch. Times are in any one unit.
#[derive(Default)]
pub struct Climb {
    /// Those that were timed, in that order, each with its time and the candidates near it.
    timed: Vec<(Choice, f64, Vec<Choice>)>,
    /// All that were proposed or timed, each with the change that led to it and the time before that.
    known: HashMap<Choice, Option<(Change, f64)>>,
    /// By how much each change multiplied the time when it was last made.
    effects: HashMap<Change, f64>,
    since_gain: usize,
}

impl Climb {
    /// Notes the time of `choice`, in place of any earlier one.
    pub fn record(&mut self, choice: &Choice, time: f64, near: &[Choice]) {
        if time * GAIN < self.fastest() {
            self.since_gain = 0;
        }
        if let Some((change, before)) = self.known.entry(choice.clone()).or_default().take() {
            self.effects.insert(change, time / before);
        }
        self.timed.retain(|(other, ..)| other != choice);
        self.timed.push((choice.clone(), time, near.into()));
    }

    /// The next candidate, unless the search is over. If it is never recorded, it was no good.
    pub fn propose(&mut self) -> Option<Choice> {
        let limit = self.fastest() * PROMISING;
        let starts = self.timed.iter().filter(|(_, time, _)| *time <= limit);
        let moves = starts.flat_map(|(from, time, near)| {
            let new = near.iter().filter(|to| !self.known.contains_key(to));
            new.map(move |to| (to, change(from, to), *time))
        });
        let expected =
            |(_, change, time): &(_, Change, f64)| time * self.effects.get(change).unwrap_or(&1.0);
        let best = moves.min_by(|a, b| expected(a).total_cmp(&expected(b)));
        let (choice, change, time) =
            best.filter(|it| expected(it) <= limit && self.since_gain < PATIENCE)?;
        let choice = choice.clone();
        self.known.insert(choice.clone(), Some((change, time)));
        self.since_gain += 1;
        Some(choice)
    }

    /// How many candidates have been proposed or timed.
    pub fn count(&self) -> usize {
        self.known.len()
    }

    fn fastest(&self) -> f64 {
        self.timed.iter().map(|(_, time, _)| *time).fold(f64::INFINITY, f64::min)
    }
}

fn change(from: &Choice, to: &Choice) -> Change {
    let all = to.0.iter().map(|(name, value)| (name.clone(), from.get(name), *value));
    all.filter(|(_, before, after)| *before != Some(*after)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_climb_reaches_a_far_optimum_and_tries_a_small_part_of_all() {
        let choice = |at: [i64; 4]| {
            Choice(["a", "b", "c", "d"].map(String::from).into_iter().zip(at).collect())
        };
        let place = |choice: &Choice| [0, 1, 2, 3].map(|axis| choice.0[axis].1);
        let time = |at: [i64; 4]| {
            at.iter()
                .zip([5, 0, 3, 1])
                .map(|(at, best)| 1.2f64.powi((at - best).abs() as i32))
                .product()
        };
        let near = |at: [i64; 4]| {
            let step = |(axis, by): (usize, i64)| {
                std::array::from_fn(|own| at[own] + by * i64::from(own == axis))
            };
            let steps = (0..4).flat_map(|axis| [(axis, -1), (axis, 1)]).map(step);
            Vec::from_iter(
                steps.filter(|at| at.iter().all(|value| (0..6).contains(value))).map(choice),
            )
        };
        let (mut climb, mut round) = (Climb::default(), vec![choice([1, 3, 0, 4])]);
        while !round.is_empty() {
            round.iter().for_each(|it| climb.record(it, time(place(it)), &near(place(it))));
            round = std::iter::from_fn(|| climb.propose()).take(12).collect();
        }
        assert_eq!(climb.fastest(), 1.0);
        assert!(climb.count() < 6 * 6 * 6 * 6 / 8, "{}", climb.count());
    }
}
