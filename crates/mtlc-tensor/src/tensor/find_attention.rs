//! `mtlc-find-attention`.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Builder, Op, PassContext, Result, Value,
    conventions::{ATTENTION, CHEAP, INLINE, STORE},
    shaped::is_tensor_reshape,
};

use super::{before_reshapes, generalize::check_counts, generics, tensor_hosts};
use crate::analysis::{Analysis, Attention, Form, Generic};

/// The most ops from the scores to the last product.
const MOST_OPS: usize = 128;
/// The scores are computed again for every 128 of a value's elements, so with more than this it is
/// quicker to store them.
const LONGEST_VALUE: i64 = 512;
/// With no more queries than this, a kernel reads each of them once.
const FEW_QUERIES: i64 = 8;

/// Marks the last product of each attention, and has it compute everything from the scores on. The
/// ops stay as they are, so that they still say what the result is. Only then is it known which
/// tensors are too large.
pub fn find_attention(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        let ops = generics(host);
        let has_exp = |op: &Op| op.body().ops().into_iter().any(|inner| inner.is("math.exp"));
        let blocks: HashSet<_> = ops.iter().copied().filter(has_exp).map(Op::block).collect();
        let mut analyses = HashMap::new();
        let mut found = Vec::new();
        for op in ops.into_iter().filter(|op| blocks.contains(&op.block())) {
            let analysis = analyses.entry(op.block()).or_insert_with(|| Analysis::new(op.block()));
            let attention = analysis.generic(op).and_then(|root| Attention::of(analysis, &root));
            if let Some(attention) = attention
                && let Some(between) = between(analysis, &attention)
            {
                between.iter().for_each(|&op| mark(op, INLINE));
                mark(op, ATTENTION);
                mark_cheap(&attention);
                found.push((between, attention));
            }
        }
        for (between, attention) in &found {
            let (root, mut copies) = (attention.root.op, HashMap::new());
            let start = Builder::at_start(root.block(), root.location());
            for &op in between.iter().chain([&attention.root.op]) {
                own_parts(attention, between, op, start, &mut copies);
            }
        }
        if !found.is_empty() {
            host.erase_dead_ops();
        }
        check_counts(host)?;
    }
    Ok(())
}

fn mark(op: Op, name: &str) {
    if op.is("linalg.generic") {
        op.set_attr(name, op.context().unit_attr());
    }
}

/// The scores and what is computed from them, if only the attention's weights need any of that.
fn between(analysis: &mut Analysis, attention: &Attention) -> Option<Vec<Op>> {
    let (root, scores) = (&attention.root, attention.scores.generic.op);
    let (mut ops, mut next) = (vec![scores], 0);
    while let Some(&op) = ops.get(next) {
        let is_known = match analysis.generic(op) {
            Some(generic) => generic.form == Form::Map || attention.parts.contains(&op),
            None => is_tensor_reshape(op),
        };
        let is_taken = op.has_attr(STORE) || op.has_attr(ATTENTION);
        if !is_known || is_taken || op.block() != root.op.block() || ops.len() > MOST_OPS {
            return None;
        }
        for (user, _) in op.results().into_iter().flat_map(Value::uses) {
            let outer = user.ancestors().find(|op| op.is("linalg.generic")).unwrap_or(user);
            if !user.is("tensor.dim") && outer != root.op && !ops.contains(&outer) {
                ops.push(outer);
            }
        }
        next += 1;
    }

    let is_inside = |tensor: Value| tensor.defining_op().is_some_and(|op| ops.contains(&op));
    let is_used_apart =
        root.tensors_behind(attention.value).into_iter().chain([root.inits()[0]]).any(is_inside);
    let mut columns = root.parallel.clone();
    columns.retain(|&dim| !root.varies_with(attention.probability, dim));
    let is_long = root.static_size(&columns).is_some_and(|size| size > LONGEST_VALUE);
    (!is_used_apart && !is_long).then_some(ops)
}

/// Spares a mask its memory, and keys and values a copy that only scales, casts or repeats them.
fn mark_cheap(attention: &Attention) {
    attention.masks.iter().for_each(|&op| mark(op, CHEAP));
    let (root, scores) = (&*attention.root, &*attention.scores.generic);
    let size = |tensor: &Value| {
        let sizes = tensor.ty().shape().into_iter();
        sizes.fold(1i64, |count, size| count.saturating_mul(size.unwrap_or(1 << 10)))
    };
    let producer = |tensor: Value| {
        let generic = Generic::of(before_reshapes(tensor).defining_op()?)?;
        (generic.form == Form::Map && generic.inits().len() == 1).then_some(generic)
    };
    let [keys, values] = [(scores, attention.scores.key), (root, attention.value)]
        .map(|(generic, factor)| generic.tensors_behind(factor).into_iter().max_by_key(size));
    for mut tensor in keys.into_iter().chain(values) {
        while let Some(generic) = producer(tensor) {
            let mut inputs: Vec<Value> = generic.tensors_behind(generic.yielded()[0]);
            inputs.sort_by_key(|input| std::cmp::Reverse(size(input)));
            let readers = generic.op.result(0).each_use().filter(|(it, _)| !it.is("tensor.dim"));
            let is_alone = inputs.get(1).is_none_or(|second| size(second) < size(&inputs[0]));
            let Some(&largest) = inputs.first().filter(|_| is_alone && readers.count() == 1) else {
                break;
            };
            mark(generic.op, CHEAP);
            tensor = largest;
        }
    }

    let mut queries = scores.parallel.clone();
    queries.retain(|&dim| !scores.varies_with(attention.scores.key, dim));
    if scores.static_size(&queries).is_some_and(|count| count <= FEW_QUERIES) {
        let producers =
            scores.tensors_behind(attention.scores.query).into_iter().filter_map(producer);
        producers.for_each(|generic| mark(generic.op, CHEAP));
    }
}

/// Gives `user` its own copy of each part of the attention that does not come from the scores, such
/// as an initial value. Whatever else needs that, the dispatch then shows the whole structure.
/// Copies from other blocks go to `start`.
fn own_parts(
    attention: &Attention,
    between: &[Op],
    user: Op,
    start: Builder,
    copies: &mut HashMap<Op, Op>,
) {
    let is_part = |op: &Op| attention.parts.contains(op) && !between.contains(op);
    for tensor in user.used_values().filter(|it| it.ty().is_tensor()).collect::<Vec<_>>() {
        let source = before_reshapes(tensor).defining_op();
        let Some(op) = tensor.defining_op().filter(|_| source.as_ref().is_some_and(is_part)) else {
            continue;
        };
        let copy = copies.get(&op).copied().unwrap_or_else(|| {
            let copy = Builder::after(op).copy(op);
            mark(copy, INLINE);
            own_parts(attention, between, copy, start, copies);
            if op.block() != start.block() {
                start.insert(copy);
            }
            copies.insert(op, copy);
            copy
        });
        for (reader, position) in tensor.uses().into_iter().filter(|&(it, _)| user.contains(it)) {
            reader.set_operand(position, copy.result(tensor.number()));
        }
    }
}
