//! ONNX's own `Attention`, `FlexAttention` and `TensorScatter`.

use mtlc_ir::{Compare, Result};

use super::steps::{
    appended, capped, masked, merge_heads, mixed, penalized, scores, split_heads, weights,
};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                as_index, counter, expect_sizes, floats, index, integers, plus, positive,
                scattered, with_axes, word,
            },
            softmax::softmax,
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("Attention", 23, attention),
    ("TensorScatter", 24, |node| {
        let (cache, update) = (with_axes(node, 0, 2)?, node.input(1)?);
        let axis = node.axis(node.int_or("axis", -2)?, cache.rank())?;
        node.check(axis > 0, || "attribute `axis` names the batch")?;
        let wraps = node.case("mode", &["linear", "circular"])? == "circular";
        Ok(vec![written(node, cache, update, axis, node.optional(2)?, wraps)?])
    }),
];

fn attention(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, first) = (node.at, floats(node, 0, 3)?);
    let heads = |number: usize, count: &str| match first.rank() {
        3 => split_heads(node, node.input(number)?, positive(node, count, None)?),
        _ => node.ranked(number, 4).cloned(),
    };
    let (queries, past) = (heads(0, "q_num_heads")?, node.optional(4)?);
    let keys = appended(node, past, heads(1, "kv_num_heads")?, 2)?;
    let values = appended(node, node.optional(5)?, heads(2, "kv_num_heads")?, 2)?;

    let raw = scores(node, &queries, &keys, node.float("scale")?)?;
    let bounded = capped(node, raw.clone())?;
    let biased =
        node.optional(3)?.map_or(Ok(bounded.clone()), |mask| with_mask(node, &bounded, mask))?;
    let logits = by_position(node, biased, past.map_or(Size::ZERO, |past| past.sizes[2]))?;
    let is_double = node.element("softmax_precision")? == Some(Element::F64);
    let widened = if is_double { logits.cast(at, Element::F64) } else { logits.clone() };
    let shares = weights(node, &widened)?;
    let result = mixed(node, &shares, &values, first.element)?;

    let mut outputs =
        vec![if first.rank() == 3 { merge_heads(at, &result) } else { result }, keys, values];
    if node.wants(3) {
        let (steps, mode) =
            ([raw, bounded, logits, shares], node.int_or("qk_matmul_output_mode", 0)?);
        let step = steps
            .get(mode as usize)
            .ok_or_else(|| node.invalid("attribute `qk_matmul_output_mode` must be from 0 to 3"))?;
        outputs.push(step.cast(at, first.element));
    }
    Ok(outputs)
}

/// A mask that is too short hides the keys beyond it.
fn with_mask(node: &Node<'_>, logits: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let (mut padding, is_flag) =
        (vec![[Size::ZERO; 2]; mask.rank()], mask.element == Element::Bool);
    if let Some((last, &length)) = padding.last_mut().zip(mask.sizes.last()) {
        node.at_most(length, logits.sizes[3], "the mask is longer than the keys")?;
        last[1] = logits.sizes[3] - length;
    }
    let mask = if is_flag { mask.clone() } else { mask.cast(node.at, logits.element) };
    let mask = mask.padded(node.at, &padding, |at| mask.element.constant(at, f64::NEG_INFINITY));
    if is_flag {
        penalized(node, logits, &mask, f64::NEG_INFINITY)
    } else {
        plus(node, logits, &[Some(&mask)])
    }
}

/// `logits` without the keys that causality, the window or the length of a cache hides.
fn by_position(node: &Node<'_>, logits: Tensor, past: Size) -> Result<Tensor> {
    let side = |name: &str| -> Result<Option<i64>> {
        let size = node.int_or(name, -1)?;
        node.check(size >= -1, || format!("attribute `{name}` must be -1 or more"))?;
        Ok((0..1 << 30).contains(&size).then_some(size))
    };
    let left = side("left_window_size")?;
    let right = if node.flag("is_causal", false)? { Some(0) } else { side("right_window_size")? };
    let lengths = node.optional(6)?.map(|lengths| integers(node, lengths)).transpose()?;
    match &lengths {
        Some(lengths) => expect_sizes(node, lengths, &logits.sizes[..1], "nonpad_kv_seqlen")?,
        None if left.or(right).is_none() => return Ok(logits),
        None => {}
    }
    Ok(masked(node, &logits, lengths.as_ref(), |query, key, length| {
        let at = query.at;
        let own = query
            + length.map_or_else(|| word(at, past), |length| length - word(at, logits.sizes[2]));
        let conditions = [
            left.map(|left| key.is(Compare::Sge, own - left)),
            right.map(|right| key.is(Compare::Sle, own + right)),
            length.map(|length| key.is(Compare::Slt, length)),
        ];
        conditions.into_iter().flatten().collect()
    }))
}

/// `FlexAttention`. `apply` gives the result of the graph in an attribute, for one input.
pub fn flexible(node: &Node<'_>, apply: impl Fn(&str, Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let (at, queries) = (node.at, floats(node, 0, 4)?);
    let logits = scores(node, queries, node.input(1)?, node.float("scale")?)?;
    let precision = node.element("softmax_precision")?.unwrap_or(logits.element);
    let modified = |name: &str, x: Tensor| -> Result<Tensor> {
        if !node.has(name) {
            return Ok(x);
        }
        let result = apply(name, x.cast(at, precision))?;
        expect_sizes(node, &result, &x.sizes, name)?;
        Ok(result.cast(at, x.element))
    };
    let shares = modified("prob_mod", softmax(node, &modified("score_mod", logits)?, &[3])?)?;
    mixed(node, &shares, node.input(2)?, queries.element)
}

/// `cache` with `update` along `axis`, from a start for each of the batch, or else from the first.
pub fn written(
    node: &Node<'_>,
    cache: &Tensor,
    update: &Tensor,
    axis: usize,
    starts: Option<&Tensor>,
    wraps: bool,
) -> Result<Tensor> {
    let (at, room, mut sizes) = (node.at, cache.sizes[axis], cache.sizes.clone());
    node.same_element(&[cache, update])?;
    sizes[axis] = update.sizes.get(axis).copied().unwrap_or(room);
    expect_sizes(node, update, &sizes, "the update")?;
    node.at_most(sizes[axis], room, "the update is longer than the cache")?;
    let Some(starts) = starts else {
        return Ok(cache.with_part(at, &vec![Size::ZERO; cache.rank()], update));
    };
    let starts = integers(node, starts)?;
    expect_sizes(node, &starts, &sizes[..1], "the places to write")?;

    let pairs = [sizes[0], sizes[axis], 2.into()];
    let coordinates = Tensor::map(at, Element::I64, &pairs, &[starts.along([0])], |at, start| {
        let mut place = as_index(at, start[0]) + counter(at, 1);
        if wraps {
            let room = index(at, room);
            place = place - place.binary("arith.floordivsi", room) * room;
        }
        let coordinate = counter(at, 2).is(Compare::Eq, 0).select(counter(at, 0), place);
        at.cast("arith.index_cast", coordinate.value, Element::I64.ty(at))
    });
    let order = [0, axis].into_iter().chain((1..cache.rank()).filter(|&other| other != axis));
    Ok(scattered(
        at,
        cache,
        &[0, axis as i64],
        &coordinates,
        &update.transpose(at, &Vec::from_iter(order)),
    ))
}
