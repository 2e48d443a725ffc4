//! The steps of which each attention is made. They are plain maps and sums, which
//! `mtlc-find-attention` joins into one pass unless a node's output needs a step between them.
//!
//! Queries, keys and values have the axes batch, head, position and element; logits have batch, head,
//! query and key.

use mtlc_ir::{Builder, Compare, Result};

use crate::{
    element::Element,
    node::Node,
    operators::networks::{
        formulas::{
            Flag, Int, Signed, compute, count_like, counter, float, int, join_axes, share,
            split_axis, word,
        },
        products::{Factor, contract},
        softmax::powers,
    },
    size::Size,
    tensor::Tensor,
};

/// `x`, whose last axis holds `count` heads, with those as its second axis.
pub fn split_heads(node: &Node<'_>, x: &Tensor, count: i64) -> Result<Tensor> {
    node.check(x.rank() == 3, || {
        format!("expected a batch of sequences of rank 3, but found {x}")
    })?;
    Ok(split_axis(node, x, 2, count, "channels")?.transpose(node.at, &[0, 2, 1, 3]))
}

/// The other way round.
pub fn merge_heads(at: Builder, x: &Tensor) -> Tensor {
    join_axes(at, &x.transpose(at, &[0, 2, 1, 3]), 2)
}

/// `past` and then `new` along `axis`. The plan checks dynamic sizes, so that state which is still
/// empty takes any batch.
pub fn appended(
    node: &Node<'_>,
    past: Option<&Tensor>,
    new: Tensor,
    axis: usize,
) -> Result<Tensor> {
    let Some(past) = past else { return Ok(new) };
    node.check(past.rank() == new.rank(), || format!("the cache {past} does not fit {new}"))?;
    node.concat(axis, &[past.clone(), new])
}

/// `x` with each place of `axis` repeated, to make `count`.
pub fn repeated(node: &Node<'_>, x: &Tensor, axis: usize, count: Size) -> Result<Tensor> {
    if x.sizes[axis] == count {
        return Ok(x.clone());
    }
    let mut sizes = x.sizes.clone();
    sizes.insert(axis + 1, share(node, count, x.sizes[axis], "heads")?);
    let operands = [x.along((0..sizes.len()).filter(|&dim| dim != axis + 1))];
    let copies = Tensor::map(node.at, x.element, &sizes, &operands, |_, x| x[0]);
    sizes.splice(axis..axis + 2, [count]);
    Ok(copies.reshape(node.at, &sizes))
}

/// The products of queries and keys, times `scale`, or else over the root of their length.
pub fn scores(
    node: &Node<'_>,
    queries: &Tensor,
    keys: &Tensor,
    scale: Option<f64>,
) -> Result<Tensor> {
    let has_heads = queries.rank() == 4 && keys.rank() == 4;
    node.check(has_heads, || {
        format!("the queries {queries} and the keys {keys} must have rank 4")
    })?;
    node.expect_floats(queries)?;
    let sum = node.same_element(&[queries, keys])?.computed();
    node.agree(queries.sizes[0], keys.sizes[0], "the batches of the queries and the keys")?;
    let length = node.agree(queries.sizes[3], keys.sizes[3], "the lengths of a query and a key")?;
    let keys = repeated(node, keys, 1, queries.sizes[1])?;
    let factors = [Factor::along(queries, [0, 1, 2, 4]), Factor::along(&keys, [0, 1, 3, 4])];
    let products =
        contract(node.at, sum, &[&queries.sizes[..3], &keys.sizes[2..3]].concat(), 1, factors);
    let scale = scale.or(length.fixed().map(|length| (length as f64).sqrt().recip()));
    compute(node, &[&products], sum, |x| match scale {
        Some(scale) => x[0] * scale as f32,
        None => x[0] * count_like(x[0], length).unary("math.rsqrt"),
    })
}

/// `logits` squeezed to within the node's `softcap`, if it has one.
pub fn capped(node: &Node<'_>, logits: Tensor) -> Result<Tensor> {
    match node.float_or("softcap", 0.0)? as f32 {
        cap if cap > 0.0 => {
            compute(node, &[&logits], logits.element, |x| (x[0] / cap).unary("math.tanh") * cap)
        }
        _ => Ok(logits),
    }
}

/// `logits` with minus infinity where a key is hidden. `sees` gets the positions of the query and the
/// key, and the number that `by_batch` has, all as `i32`.
pub fn masked(
    node: &Node<'_>,
    logits: &Tensor,
    by_batch: Option<&Tensor>,
    sees: impl FnOnce(Int, Int, Option<Int>) -> Vec<Flag>,
) -> Tensor {
    let operands =
        Vec::from_iter([logits.each()].into_iter().chain(by_batch.map(|it| it.along([0]))));
    Tensor::map(node.at, logits.element, &logits.sizes, &operands, |at, x| {
        let own = x.get(1).map(|&number| int(at, number).resize(Signed, 32));
        let [query, key] = [2, 3].map(|dim| counter(at, dim).resize(Signed, 32));
        let conditions = sees(query, key, own).into_iter().map(|flag| flag.value);
        at.select(at.all(conditions), x[0], logits.element.constant(at, f64::NEG_INFINITY))
    })
}

/// `logits` in which each query sees the keys up to its own position, which is `offset` further on.
pub fn causal(node: &Node<'_>, logits: &Tensor, offset: Size) -> Tensor {
    masked(node, logits, None, |query, key, _| {
        vec![key.is(Compare::Sle, query + word(query.at, offset))]
    })
}

/// The softmax over the keys, and zeros for a query that sees none.
pub fn weights(node: &Node<'_>, logits: &Tensor) -> Result<Tensor> {
    let [powers, sums, largest] = powers(node, logits, &[3])?;
    compute(node, &[&powers, &sums, &largest], sums.element, |x| {
        x[2].is("oeq", f32::NEG_INFINITY).select(0.0, x[0] / x[1])
    })
}

/// The sums of `values` by their `weights`, as `to`.
pub fn mixed(node: &Node<'_>, weights: &Tensor, values: &Tensor, to: Element) -> Result<Tensor> {
    node.check(values.rank() == 4, || format!("the values {values} must have rank 4"))?;
    node.expect_floats(values)?;
    node.agree(weights.sizes[0], values.sizes[0], "the batches of the queries and the values")?;
    node.agree(weights.sizes[3], values.sizes[2], "the numbers of keys and values")?;
    let values = repeated(node, values, 1, weights.sizes[1])?;
    let factors = [Factor::along(weights, [0, 1, 2, 4]), Factor::along(&values, [0, 1, 4, 3])];
    let sizes = [&weights.sizes[..3], &values.sizes[3..]].concat();
    Ok(contract(node.at, weights.element, &sizes, 1, factors).cast(node.at, to))
}

/// `logits` plus `penalty` wherever `keeps`, which broadcasts to them, is false.
pub fn penalized(node: &Node<'_>, logits: &Tensor, keeps: &Tensor, penalty: f64) -> Result<Tensor> {
    let operands = [logits.each(), node.spread(keeps, &logits.sizes)?];
    Ok(Tensor::map(node.at, logits.element, &logits.sizes, &operands, |at, x| {
        let penalty = logits.element.constant(at, penalty);
        let is_finite = float(at, penalty).constant().is_some_and(f32::is_finite);
        at.select(x[1], x[0], if is_finite { at.add(x[0], penalty) } else { penalty })
    }))
}
