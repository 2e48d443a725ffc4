//! onnxruntime's `GroupQueryAttention`.
//!
//! Its cache may be a buffer of a fixed length, or grow with each call; only the lengths at run time
//! tell. So a cache that comes from the caller is written anew, and state of a fixed length in place.
//! State of a dynamic length grows in place only by concatenation, so there they must go at its end.

use mtlc_ir::{Compare, Op, Result, shaped::before_reshapes};

use super::{
    rotary::{counted_from, looked_up, rotated},
    standard::written,
    steps::{appended, capped, masked, merge_heads, mixed, scores, split_heads, weights},
};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        gathers::counters,
        networks::{
            formulas::{
                Flag, Int, arranged, compute, counter, expect_sizes, floats, index, int, integers,
                plus, positive, word,
            },
            norms::{Center, Norm},
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[("com.microsoft.GroupQueryAttention", 1, attention)];

const AT_THE_END: &str = "a cache that is state takes new rows only at its end, so `seqlens_k` must be \
    `total_sequence_length` less one after the first call";
const INSIDE: &str =
    "`seqlens_k` must count the new rows, and be less than `total_sequence_length`";

fn attention(node: &Node<'_>) -> Result<Vec<Tensor>> {
    refuse_extensions(node)?;
    let (at, [mut queries, mut keys, values]) = (node.at, heads(node)?);
    let (batch, rows, total) = (queries.sizes[0], queries.sizes[2], node.size_in(node.input(6)?)?);
    let lasts = arranged(node, &node.indices(5)?.cast(at, Element::I32), &[batch], "seqlens_k")?;
    let past = node.optional(3)?.map(|_| node.ranked(3, 4)).transpose()?;
    let grows = past.is_some_and(|past| past.sizes[2].fixed().is_none() && is_state(past));

    // The first call's sequences are padded on the right, and start at zero.
    let is_first = rows.equals(total);
    assert_once(node, grows, [rows, total])?;
    let starts = match past {
        Some(past) if grows => {
            node.agree(
                total,
                past.sizes[2] + rows,
                "`total_sequence_length` and the rows of the cache",
            )?;
            Tensor::filled(at, Element::I32, &[batch], word(at, past.sizes[2]).value)
        }
        _ => lasts.apply(at, Element::I32, |at, last| start(int(at, last), rows, is_first).value),
    };

    for (x, number, name) in
        [(&mut queries, 14, "q_norm_epsilon"), (&mut keys, 15, "k_norm_epsilon")]
    {
        if let Some(scale) = node.optional(number)? {
            let epsilon = node.float_or(name, node.float_or("qk_norm_epsilon", 1e-6)?)?;
            let norm = Norm::with_epsilon(node, x, &[3], Center::Zero, epsilon)?;
            *x = compute(node, &[&norm.normed, scale], x.element, |x| x[0] * x[1])?;
        }
    }
    if node.flag("do_rotary", false)? {
        let positions = match node.optional(9)? {
            Some(stated) => integers(node, stated)?,
            None => counted_from(node, &starts.cast(at, Element::I64), &queries)?,
        };
        let angles = looked_up(node, 7, &positions, &queries, node.ranked(7, 2)?.sizes[1])?;
        let is_interleaved = node.flag("rotary_interleaved", false)?;
        queries = rotated(node, &queries, &angles, is_interleaved)?;
        if keys.sizes[2] != 0 {
            keys = rotated(node, &keys, &angles, is_interleaved)?;
        }
    }

    let cached = |number: usize, new: Tensor| match node.optional(number)? {
        Some(past) if !is_state(past) => {
            rebuilt(node, node.ranked(number, 4)?, &new, &starts, total)
        }
        Some(_) if !grows => written(node, node.ranked(number, 4)?, &new, 2, Some(&starts), false),
        past => appended(node, past, new, 2),
    };
    let (keys, values) = (cached(3, keys)?, cached(4, values)?);
    node.at_most(total, keys.sizes[2], "`total_sequence_length` is more than the cache holds")?;
    let used = [&keys, &values].map(|all| match all.rank() {
        4 if !grows => all.narrow(at, 2, Size::ZERO, total),
        _ => all.clone(),
    });
    let (result, shown) = attend(node, &queries, used, &lasts, is_first)?;
    Ok([result, keys, values].into_iter().chain(shown).collect())
}

fn is_state(tensor: &Tensor) -> bool {
    before_reshapes(tensor.value).defined_by("ml_program.global_load").is_some()
}

/// The position of the first of `rows` new rows, given that of the `last`.
fn start(last: Int, rows: Size, is_first: Size) -> Int {
    let is_first = Flag { at: last.at, value: is_first.condition(last.at) };
    is_first.select(0, last - word(last.at, rows - 1))
}

/// A cache of at least `total` rows, with those of `past` before `starts`, the `new` ones, and zeros.
fn rebuilt(
    node: &Node<'_>,
    past: &Tensor,
    new: &Tensor,
    starts: &Tensor,
    total: Size,
) -> Result<Tensor> {
    let (element, mut sizes) = (node.same_element(&[past, new])?, new.sizes.clone());
    sizes[2] = past.sizes[2];
    expect_sizes(node, past, &sizes, "the cache")?;
    sizes[2] = sizes[2].max(total);
    Ok(Tensor::map(node.at, element, &sizes, &[starts.along([0])], |at, start| {
        let (mut place, start) = (counters(at, 0..4), int(at, at.as_index(start[0])));
        let row = int(at, place[2]);
        at.either(row.is(Compare::Slt, start).value, element.ty(at), |at, is_old| {
            if is_old {
                return past.read(at, &place);
            }
            place[2] = at.sub(row.value, start.value);
            let is_new = at.compare(Compare::Ult, place[2], new.sizes[2].value(at));
            at.either(is_new, element.ty(at), |at, is_new| {
                if is_new { new.read(at, &place) } else { element.constant(at, 0.0) }
            })
        })
    }))
}

fn refuse_extensions(node: &Node<'_>) -> Result {
    let is_quantized = node.optional(12)?.or(node.optional(13)?).is_some();
    let lacking = [
        (is_quantized, "a quantized cache"),
        (node.flag("sliding_window_cache", false)?, "`sliding_window_cache`"),
        (node.optional(16)?.is_some(), "`query_seqlens`"),
    ];
    match lacking.into_iter().find(|(is_used, _)| *is_used) {
        Some((_, what)) => Err(node.unsupported(format!("mtlc lacks {what} in this operator"))),
        None => Ok(()),
    }
}

/// The queries, keys and values. The first input may hold all three.
fn heads(node: &Node<'_>) -> Result<[Tensor; 3]> {
    let first = floats(node, 0, 3)?;
    let (count, shared) =
        (positive(node, "num_heads", None)?, positive(node, "kv_num_heads", None)?);
    if let Some(keys) = node.optional(1)? {
        let [queries, keys] = [split_heads(node, first, count)?, split_heads(node, keys, shared)?];
        return Ok([queries, keys, split_heads(node, node.input(2)?, shared)?]);
    }
    let all = split_heads(node, first, count + 2 * shared)?;
    let parts = [(0, count), (count, shared), (count + shared, shared)];
    Ok(parts.map(|(start, count)| all.narrow(node.at, 1, start.into(), count.into())))
}

/// Has a kernel check `seqlens_k`, unless one already does for an earlier layer.
fn assert_once(node: &Node<'_>, grows: bool, [rows, total]: [Size; 2]) -> Result {
    let (at, lasts, text) = (node.at, node.input(5)?, if grows { AT_THE_END } else { INSIDE });
    let message = Some(at.context().string_attr(text));
    let checks = |user: Op| {
        user.block() == at.block()
            && user.find_all("cf.assert").iter().any(|it| it.attr("msg") == message)
    };
    if !lasts.value.uses().into_iter().any(|(user, _)| checks(user)) {
        let least = rows.equals(total).select(0, if grows { total } else { rows } - 1);
        lasts.apply(at, Element::I32, |at, last| {
            let last = int(at, lasts.element.cast(at, last, Element::I32));
            let holds =
                last.is(Compare::Sge, word(at, least)) & last.is(Compare::Slt, word(at, total));
            at.assert(holds.value, text);
            last.value
        });
    }
    Ok(())
}

/// The result, and the logits or weights if the node gives them. `lasts` has the last key of each
/// sequence. A sink is one more key, with a logit of its own and a value of zeros.
fn attend(
    node: &Node<'_>,
    queries: &Tensor,
    [keys, values]: [Tensor; 2],
    lasts: &Tensor,
    is_first: Size,
) -> Result<(Tensor, Option<Tensor>)> {
    let (at, sinks, total, rows) = (node.at, node.optional(11)?, keys.sizes[2], queries.sizes[2]);
    let has_sink = sinks.is_some() || node.int_or("smooth_softmax", 0)? == 1;
    let lengthened = |x: &Tensor, axis: usize| {
        let padding =
            (0..x.rank()).map(|other| [Size::ZERO, i64::from(has_sink && other == axis).into()]);
        x.padded(at, &Vec::from_iter(padding), |at| x.element.constant(at, 0.0))
    };
    let scale = node.float("scale")?.filter(|&scale| scale != 0.0);
    let mut logits = capped(node, scores(node, queries, &lengthened(&keys, 2), scale)?)?;
    if node.optional(10)?.is_some() {
        let bias = node.ranked(10, 4)?;
        node.at_most(total, bias.sizes[3], "the bias is shorter than the keys")?;
        logits =
            plus(node, &logits, &[Some(&lengthened(&bias.narrow(at, 3, Size::ZERO, total), 3))])?;
    }

    let (is_causal, window) = (node.flag("causal", true)?, node.int_or("local_window_size", -1)?);
    logits = masked(node, &logits, Some(lasts), |query, key, last| {
        let last = last.unwrap_or(key);
        let own = query + start(last, rows, is_first);
        let conditions = [
            Some(key.is(Compare::Sle, last)),
            is_causal.then(|| key.is(Compare::Sle, own)),
            (0..1 << 30).contains(&window).then(|| key.is(Compare::Sgt, own - window)),
        ];
        conditions.into_iter().flatten().collect()
    });
    if has_sink {
        let sinks = sinks
            .cloned()
            .unwrap_or_else(|| Tensor::splat(at, logits.element, &queries.sizes[1..2], 0.0));
        expect_sizes(node, &sinks, &queries.sizes[1..2], "head_sink")?;
        logits = Tensor::map(
            at,
            logits.element,
            &logits.sizes,
            &[logits.each(), sinks.along([1])],
            |at, x| {
                let is_sink = counter(at, 3).is(Compare::Eq, index(at, total)).value;
                at.select(is_sink, sinks.element.cast(at, x[1], logits.element), x[0])
            },
        );
    }
    let shares = weights(node, &logits)?;
    let result = mixed(node, &shares, &lengthened(&values, 2), queries.element)?;
    if node.wants(3) && node.int_or("qk_output", 0)? != 2 {
        return Err(node.unsupported("mtlc gives `output_qk` only after the softmax"));
    }
    let shown =
        node.wants(3).then(|| shares.narrow(at, 3, Size::ZERO, total).cast(at, queries.element));
    Ok((merge_heads(at, &result), shown))
}
