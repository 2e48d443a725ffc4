//! onnxruntime's `Attention`, `QAttention` and `MultiHeadAttention`.

use mtlc_ir::{Compare, Result};

use super::steps::{appended, causal, merge_heads, mixed, penalized, scores, split_heads, weights};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                as_index, counter, expect_sizes, floats, int, plus, positive, refuse_options, share,
            },
            products::matmul,
            quantized::integer::{product, rescaled, side},
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("com.microsoft.Attention", 1, |node| {
        let (x, matrix) = (node.ranked(0, 3)?, node.ranked(1, 2)?);
        let projected = plus(node, &matmul(node, x, matrix)?, &[node.optional(2)?])?;
        of_projection(
            node,
            &projected.cast(node.at, x.element),
            [node.optional(3)?, node.optional(5)?],
            4,
        )
    }),
    ("com.microsoft.QAttention", 1, |node| {
        node.ranked(0, 3).and(node.ranked(1, 2))?;
        let sums = product(node, [side(node, 0, 6)?, side(node, 1, 7)?])?;
        let projected =
            rescaled(node, &sums, [floats(node, 3, 0)?, floats(node, 4, 0)?], node.optional(2)?)?;
        of_projection(node, &projected, [node.optional(5)?, None], 8)
    }),
    ("com.microsoft.MultiHeadAttention", 1, multi_head),
];

/// A mask of the keys, and a bias of the logits.
type Masks<'a> = [Option<&'a Tensor>; 2];

/// `projected` holds queries, keys and values. Input `past` holds earlier keys and then values.
fn of_projection(
    node: &Node<'_>,
    projected: &Tensor,
    masks: Masks<'_>,
    past: usize,
) -> Result<Vec<Tensor>> {
    refuse_options(node, &["do_rotary", "past_present_share_buffer"])?;
    let (at, count) = (node.at, positive(node, "num_heads", None)?);
    let widths = match node.ints("qkv_hidden_sizes")?.as_deref() {
        Some(&[queries @ 0..=0x7fff_ffff, keys @ 0..=0x7fff_ffff, values @ 0..=0x7fff_ffff]) => {
            [queries, keys, values].map(Size::from)
        }
        None | Some([]) => [share(node, projected.sizes[2], 3, "columns")?; 3],
        Some(_) => return Err(node.invalid("attribute `qkv_hidden_sizes` must have three sizes")),
    };
    node.agree(widths.iter().sum(), projected.sizes[2], "`qkv_hidden_sizes` and the weights")?;
    let heads = |n: usize| {
        split_heads(node, &projected.narrow(at, 2, widths[..n].iter().sum(), widths[n]), count)
    };
    let (queries, mut keys, mut values, past) =
        (heads(0)?, heads(1)?, heads(2)?, node.optional(past)?);
    let (new, mut present) = (keys.sizes[2], None);
    if past.is_some() || node.wants(1) {
        expect_sizes(node, &values, &keys.sizes, "with a cache, the values")?;
        let both = Tensor::concat(at, 0, &[keys.unsqueeze(at, &[0]), values.unsqueeze(at, &[0])]);
        let all = appended(node, past, both, 3)?;
        (keys, values, present) = (all.row(at, 0, 0.into()), all.row(at, 0, 1.into()), Some(all));
    }
    let (result, _) = attend(node, [&queries, &keys, &values], new, masks)?;
    Ok([result].into_iter().chain(present).collect())
}

fn multi_head(node: &Node<'_>) -> Result<Vec<Tensor>> {
    if node.optional(8)?.or(node.optional(9)?).is_some() {
        return Err(
            node.unsupported("mtlc has a cache of a fixed length only in GroupQueryAttention")
        );
    }
    let (at, count, first) = (node.at, positive(node, "num_heads", None)?, floats(node, 0, 3)?);
    let mut start = Size::ZERO;
    let mut heads = |number: usize| -> Result<Tensor> {
        // One input may hold all three, or keys and values.
        let holder = [0, 1]
            .into_iter()
            .find(|&it| it <= number && node.input(it).is_ok_and(|it| it.rank() == 5));
        let x = match holder {
            Some(holder) => {
                let packed = node.input(holder)?;
                node.agree(packed.sizes[3], 3 - holder as i64, "the parts of a packed input")?;
                packed.row(at, 3, ((number - holder) as i64).into()).transpose(at, &[0, 2, 1, 3])
            }
            // Keys and values that come in heads have their bias already.
            None if number > 0 && node.input(number)?.rank() == 4 => {
                return node.input(number).cloned();
            }
            None => split_heads(node, node.input(number)?, count)?,
        };
        let Some(bias) = node.optional(3)? else { return Ok(x) };
        let (sizes, first) = ([x.sizes[1], Size::ONE, x.sizes[3]], start);
        start = start + sizes[0] * sizes[2];
        node.at_most(start, node.ranked(3, 1)?.sizes[0], "the bias is too short")?;
        plus(node, &x, &[Some(&bias.narrow(at, 0, first, start - first).reshape(at, &sizes))])
    };
    let (queries, new_keys, new_values) = (heads(0)?, heads(1)?, heads(2)?);
    let new = new_keys.sizes[2];
    let keys = appended(node, node.optional(6)?, new_keys, 2)?;
    let values = appended(node, node.optional(7)?, new_values, 2)?;
    let (result, logits) =
        attend(node, [&queries, &keys, &values], new, [node.optional(4)?, node.optional(5)?])?;
    Ok([result, keys, values]
        .into_iter()
        .chain(node.wants(3).then(|| logits.cast(at, first.element)))
        .collect())
}

/// The result with its heads merged, and the logits. The last `new` keys are those of this call.
fn attend(
    node: &Node<'_>,
    [queries, keys, values]: [&Tensor; 3],
    new: Size,
    [mask, bias]: Masks<'_>,
) -> Result<(Tensor, Tensor)> {
    let scale = node.float("scale")?.filter(|&scale| scale != 0.0);
    let mut logits = plus(node, &scores(node, queries, keys, scale)?, &[bias])?;
    if let Some(mask) = mask {
        let keeps = kept_keys(node, &mask.cast(node.at, Element::I32), &logits.sizes)?;
        logits = penalized(node, &logits, &keeps, node.float_or("mask_filter_value", -10000.0)?)?;
    }
    if node.flag("unidirectional", false)? {
        // A single query sees all keys, even if they are not its own sequence's.
        let (rows, total) = (queries.sizes[2], keys.sizes[2]);
        logits = causal(
            node,
            &logits,
            total - if rows == new { new } else { rows.equals(1).select(0, new) },
        );
    }
    let result = mixed(node, &weights(node, &logits)?, values, queries.element)?;
    Ok((merge_heads(node.at, &result), logits))
}

/// Flags that broadcast to logits of `sizes`. A vector holds the end of each sequence, and then maybe
/// the starts.
fn kept_keys(node: &Node<'_>, mask: &Tensor, sizes: &[Size]) -> Result<Tensor> {
    let (at, batch) = (node.at, sizes[0]);
    let flags = || mask.apply(at, Element::Bool, |at, x| int(at, x).is(Compare::Sgt, 0).value);
    match mask.rank() {
        1 => {
            let (length, has_starts) = (mask.sizes[0], mask.sizes[0].equals(batch * 2));
            let fits = length.equals(batch).or(has_starts).or(length.equals(batch * 3 + 2));
            node.require(fits, "the length of the mask does not fit the batch")?;
            Ok(Tensor::generate(
                at,
                Element::Bool,
                &[batch, Size::ONE, Size::ONE, sizes[3]],
                |at, place| {
                    let read = |offset: Size| {
                        as_index(at, mask.read(at, &[at.add(place[0], offset.value(at))]))
                    };
                    let (key, zero) = (counter(at, 3), at.index(0));
                    let start =
                        at.select(has_starts.condition(at), read(has_starts * batch).value, zero);
                    (key.is(Compare::Slt, read(Size::ZERO)) & key.is(Compare::Sge, int(at, start)))
                        .value
                },
            ))
        }
        2 => Ok(flags().unsqueeze(at, &[1, 2])),
        3 => Ok(flags().unsqueeze(at, &[1])),
        _ => Err(node.unsupported(format!("mtlc takes masks of rank 1 to 3, and not {mask}"))),
    }
}
