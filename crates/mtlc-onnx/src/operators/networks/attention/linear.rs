//! `LinearAttention`: a matrix for each head that every token updates in turn.

use mtlc_ir::Result;

use super::steps::repeated;
use crate::{
    element::Element::F32,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                compute, count_like, expect_sizes, iterate, join_axes, positive, refuse_options,
                split_axis,
            },
            products::{Factor, contract},
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] =
    &[("LinearAttention", 27, attention), ("com.microsoft.LinearAttention", 1, attention)];

fn attention(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, first) = (node.at, node.ranked(0, 3)?);
    node.expect_floats(first)?;
    refuse_options(node, &["state_window"])?;
    let (query_heads, key_heads) =
        (positive(node, "q_num_heads", None)?, positive(node, "kv_num_heads", None)?);
    let heads = if node.flag("v_num_heads", false)? {
        positive(node, "v_num_heads", None)?
    } else {
        key_heads
    };
    let (batch, length, outputs) =
        (first.sizes[0], first.sizes[1], Size::from(query_heads.max(heads)));
    let in_heads = |number: usize, count: i64| {
        let x = node.ranked(number, 3)?;
        expect_sizes(node, x, &[batch, length, x.sizes[2]], "each sequence")?;
        split_axis(node, x, 2, count, "channels")
    };
    let (queries, keys, values) =
        (in_heads(0, query_heads)?, in_heads(1, key_heads)?, in_heads(2, heads)?);
    let depth = node.agree(queries.sizes[3], keys.sizes[3], "the lengths of a query and a key")?;
    let rule = node.case("update_rule", &["gated_delta", "gated", "delta", "linear"])?;
    let decays = rule.starts_with("gated").then(|| in_heads(4, heads)).transpose()?;
    let rates = rule.ends_with("delta").then(|| node.ranked(5, 3)).transpose()?;
    rates.map_or(Ok(()), |rates| {
        expect_sizes(node, rates, &[batch, length, rates.sizes[2]], "beta")
    })?;
    let scale = node.float_or("scale", 0.0)? as f32;

    let (sizes, past) = ([batch, heads.into(), depth, values.sizes[3]], node.optional(3)?);
    past.map_or(Ok(()), |past| expect_sizes(node, past, &sizes, "the state"))?;
    let kept = past.map_or(first.element, |past| past.element);
    let mut carried = vec![
        past.map_or_else(|| Tensor::splat(at, F32, &sizes, 0.0), |past| past.cast(at, F32)),
        Tensor::empty(at, first.element, &[batch, length, outputs, sizes[3]]),
    ];
    carried.extend(
        node.wants(2).then(|| Tensor::empty(at, kept, &[&[batch, length], &sizes[1..]].concat())),
    );

    let mut results = iterate(node, length, &carried, |node, token, mut carried| {
        let (at, mut state) = (node.at, carried[0].clone());
        let own = |sequence: &Tensor| sequence.row(at, 1, token);
        let times = |vectors: &Tensor, matrices: &Tensor| {
            let factors =
                [Factor::along(vectors, [0, 1, 3]), Factor::along(matrices, [0, 1, 3, 2])];
            contract(at, F32, &[batch, matrices.sizes[1], sizes[3]], 1, factors)
        };
        let (key, mut value) = (repeated(node, &own(&keys), 1, sizes[1])?, own(&values));
        if let Some(decays) = &decays {
            let factors = compute(node, &[&own(decays).unsqueeze(at, &[3])], F32, |x| {
                x[0].unary("math.exp")
            })?;
            state = compute(node, &[&state, &factors], F32, |x| x[0] * x[1])?;
        }
        if let Some(rates) = rates {
            let inputs = [&times(&key, &state), &value, &own(rates).unsqueeze(at, &[2])];
            value = compute(node, &inputs, F32, |x| x[2] * (x[1] - x[0]))?;
        }
        let inputs = [&state, &key.unsqueeze(at, &[3]), &value.unsqueeze(at, &[2])];
        carried[0] = compute(node, &inputs, F32, |x| x[0] + x[1] * x[2])?;

        let sums = times(
            &repeated(node, &own(&queries), 1, outputs)?,
            &repeated(node, &carried[0], 1, outputs)?,
        );
        let output = compute(node, &[&sums], first.element, |x| match scale {
            0.0 => x[0] / count_like(x[0], depth).unary("math.sqrt"),
            _ => x[0] * scale,
        })?;
        let rows = [output, carried[0].cast(at, kept)];
        for (all, row) in carried[1..].iter_mut().zip(rows) {
            let mut starts = vec![Size::ZERO; all.rank()];
            starts[1] = token;
            *all = all.with_part(at, &starts, &row.unsqueeze(at, &[1]));
        }
        Ok(carried)
    })?;
    (results[0], results[1]) = (join_axes(at, &results[1], 2), results[0].cast(at, kept));
    Ok(results)
}
