//! Sorts and top-k whose comparator may be no order, so that only torch-mlir's own loops define the
//! result. These make the same comparisons, with a dispatch for each set that can be made at once.

use mtlc_ir::{Block, Builder, Compare, Value};

use super::{along, without};
use crate::tensor::build;

/// Gives a value and its index, for the indices of a row and a position in it.
type Entry<'a> = dyn Fn(Builder, &[Value], Value) -> Vec<Value> + 'a;

/// A bubble sort, with as many passes as a row has elements. Pass `p` compares the elements at `j`
/// and `j + 1` in step `2 * p + j`, and swaps them unless `comparator` holds.
pub fn sort(builder: Builder, tensors: &[Value], axis: usize, comparator: Block) -> Vec<Value> {
    let (sizes, length) = (builder.sizes(tensors[0]), builder.size(tensors[0], axis));
    let steps = builder.mul(length, builder.index(3));
    repeat(builder, steps, tensors, &sizes, |at, step, tensors, indices| {
        let (row, position, one) = (without(indices, axis), indices[axis], at.index(1));
        let left = at.sub(position, at.apply("arith.andi", &[at.add(position, step), one]));
        let is_compared = at.all([
            at.compare(Compare::Ult, left, at.sub(length, one)),
            at.compare(Compare::Ult, at.sub(step, left), at.add(length, length)),
        ]);
        let source = at.either(is_compared, position.ty(), |at, is_compared| {
            if !is_compared {
                return position;
            }
            let places = [left, at.add(left, one)];
            let pair = |&tensor: &Value| places.map(|place| along(at, (tensor, axis), &row, place));
            let stays = at.inline(comparator, &Vec::from_iter(tensors.iter().flat_map(pair)))[0];
            at.select(stays, position, at.sub(at.add(places[0], places[1]), position))
        });
        tensors.iter().map(|&tensor| along(at, (tensor, axis), &row, source)).collect()
    })
}

/// Each of `length` entries passes along the places of `best`, changing places with what it beats.
/// Entry `i` is at place `k` in step `i + k`.
pub fn topk(
    builder: Builder,
    best: [Value; 2],
    axis: usize,
    (length, entry): (Value, &Entry<'_>),
    comparator: Block,
) -> Vec<Value> {
    let sizes = builder.sizes(best[0]);
    // The values and indices that are held, and then those that each place has just passed on.
    let state = [best, best].concat();
    let steps = builder.add(length, sizes[axis]);
    let state = repeat(builder, steps, &state, &sizes, |at, step, state, indices| {
        let (row, place) = (without(indices, axis), indices[axis]);
        let held = [state[0], state[1]].map(|tensor| build::extract(at, tensor, indices));
        let types = held.map(|value| value.ty());
        let has_entry = at.compare(Compare::Ult, at.sub(step, place), length);
        let contest = |at: Builder, has_entry: bool| {
            if !has_entry {
                return [held, held].concat();
            }
            let arrive = |at: Builder, is_first: bool| {
                let passed =
                    |&tensor: &Value| along(at, (tensor, axis), &row, at.sub(place, at.index(1)));
                if is_first {
                    entry(at, &row, step)
                } else {
                    state[2..].iter().map(passed).collect()
                }
            };
            let new =
                at.if_else(at.compare(Compare::Eq, place, at.index(0)), &types, arrive).results();
            let [wins, loses] =
                [[new[0], held[0]], [held[0], new[0]]].map(|pair| at.inline(comparator, &pair)[0]);
            let is_earlier = at.all([
                at.compare(Compare::Eq, wins, loses),
                at.compare(Compare::Slt, new[1], held[1]),
            ]);
            let swaps = [wins, at.apply("arith.ori", &[wins, is_earlier])];
            let stays = [0, 1].map(|it| at.select(swaps[it], new[it], held[it]));
            [stays, [0, 1].map(|it| at.select(swaps[it], held[it], new[it]))].concat()
        };
        at.if_else(has_entry, &[types, types].concat(), contest).results()
    });
    state[..2].to_vec()
}

/// Replaces `tensors` so many times. `elements` gets the step, the tensors so far and an index.
fn repeat(
    builder: Builder,
    steps: Value,
    tensors: &[Value],
    sizes: &[Value],
    elements: impl FnOnce(Builder, Value, &[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let types = Vec::from_iter(tensors.iter().map(|tensor| tensor.ty()));
    let step = |at: Builder, step: Value, tensors: &[Value]| {
        build::generate_all(at, &types, sizes, |at, indices| elements(at, step, tensors, indices))
    };
    builder.for_loop([builder.index(0), steps, builder.index(1)], tensors, step).results()
}
