//! Normalizations. Their statistics are in `f32` or wider, and a variance takes a second pass.

use mtlc_ir::{AffineExpr, AffineOperator, Result};

use super::{
    activations::silu,
    formulas::{
        SUM, arranged, channels_first, channels_last, compute, count_like, counter, expect_sizes,
        floats, from_axis, integers, plus, positive, split_axis, totals, working_type,
    },
};
use crate::{
    element::Element,
    node::Node,
    operators::Operator,
    size::Size,
    tensor::{Tensor, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("BatchNormalization", 1, batch),
    ("InstanceNormalization", 1, |node| {
        let x = floats(node, 0, 2)?;
        let norm = Norm::new(node, x, &Vec::from_iter(2..x.rank()), Center::Mean, 1e-5)?;
        Ok(vec![by_channel(node, &norm.normed)?.cast(node.at, x.element)])
    }),
    ("LayerNormalization", 1, |node| layer(node, Center::Mean)),
    ("RMSNormalization", 23, |node| layer(node, Center::Zero)),
    ("SimplifiedLayerNormalization", 1, |node| layer(node, Center::Zero)),
    ("GroupNormalization", 18, |node| {
        let x = floats(node, 0, 2)?;
        let normed = in_groups(node, x, positive(node, "num_groups", None)?)?;
        // At first the scales were for groups. Exporters wrote them for channels all the same.
        let result = match node.opset < 21 && node.input(1)?.sizes == normed.sizes[1..2] {
            true => by_channel(node, &normed)?.reshape(node.at, &x.sizes),
            false => by_channel(node, &normed.reshape(node.at, &x.sizes))?,
        };
        Ok(vec![result.cast(node.at, x.element)])
    }),
    ("MeanVarianceNormalization", 9, |node| {
        let x = floats(node, 0, 0)?;
        let axes = node.axes(&node.ints("axes")?.unwrap_or(vec![0, 2, 3]), x.rank())?;
        let norm = Norm::new(node, x, &axes, Center::Mean, 0.0)?;
        let epsilon = node.float_or("epsilon", 1e-9)? as f32;
        Ok(vec![compute(node, &[x, &norm.mean, &norm.variance], x.element, |x| {
            (x[0] - x[1]) / (x[2].unary("math.sqrt") + epsilon)
        })?])
    }),
    ("LpNormalization", 1, unit_length),
    ("LRN", 1, local_response),
    ("com.microsoft.SkipLayerNormalization", 1, |node| skip(node, Center::Mean)),
    ("com.microsoft.SkipSimplifiedLayerNormalization", 1, |node| skip(node, Center::Zero)),
    ("com.microsoft.EmbedLayerNormalization", 1, embedding),
    ("com.microsoft.GroupNorm", 1, fused_groups),
    ("com.microsoft.SkipGroupNorm", 1, fused_groups),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Center {
    Mean,
    Zero,
}

/// All are in the working type, and the statistics keep the axes that they sum.
pub struct Norm {
    pub normed: Tensor,
    mean: Tensor,
    variance: Tensor,
    /// `1 / sqrt(variance + epsilon)`.
    inverse: Tensor,
}

impl Norm {
    /// `epsilon` is the default of the attribute.
    fn new(
        node: &Node<'_>,
        x: &Tensor,
        axes: &[usize],
        center: Center,
        epsilon: f64,
    ) -> Result<Self> {
        Self::with_epsilon(node, x, axes, center, node.float_or("epsilon", epsilon)?)
    }

    pub fn with_epsilon(
        node: &Node<'_>,
        x: &Tensor,
        axes: &[usize],
        center: Center,
        epsilon: f64,
    ) -> Result<Self> {
        let (at, work) = (node.at, working_type(&[x]));
        let count: Size = axes.iter().map(|&axis| x.sizes[axis]).product();
        let average =
            |sums: Tensor| compute(node, &[&sums], work, |x| x[0] / count_like(x[0], count));
        let (mean, centered) = if center == Center::Mean {
            let mean = average(totals(at, x, axes, SUM, |x| x))?;
            let centered = compute(node, &[x, &mean], work, |x| x[0] - x[1])?;
            (Some(mean), centered)
        } else {
            (None, x.clone())
        };
        let variance = average(totals(at, &centered, axes, SUM, |x| x * x))?;
        let inverse =
            compute(node, &[&variance], work, |x| (x[0] + epsilon as f32).unary("math.rsqrt"))?;
        let normed = compute(node, &[&centered, &inverse], work, |x| x[0] * x[1])?;
        let mean = mean.unwrap_or_else(|| Tensor::splat(at, work, &variance.sizes, 0.0));
        Ok(Self { normed, mean, variance, inverse })
    }
}

/// `x * scale + bias`, in the working type.
fn affine(node: &Node<'_>, x: &Tensor, scale: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    plus(node, &compute(node, &[x, scale], working_type(&[x]), |x| x[0] * x[1])?, &[bias])
}

/// An input with a number for each place along the second of `rank` axes.
fn channel_input(node: &Node<'_>, number: usize, rank: usize) -> Result<Tensor> {
    Ok(from_axis(node.at, floats(node, number, 1)?, 1, rank))
}

/// `x` with the scale and the bias of each channel, which are the second and the third input.
fn by_channel(node: &Node<'_>, x: &Tensor) -> Result<Tensor> {
    affine(node, x, &channel_input(node, 1, x.rank())?, Some(&channel_input(node, 2, x.rank())?))
}

fn batch(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x) = (node.at, floats(node, 0, 1)?);
    let [scale, bias, mean, variance] =
        [1, 2, 3, 4].map(|number| channel_input(node, number, x.rank()));
    let (scale, bias, mean, variance) = (scale?, bias?, mean?, variance?);
    if !node.flag("training_mode", false)? && !(1..5).any(|output| node.wants(output)) {
        let epsilon = node.float_or("epsilon", 1e-5)? as f32;
        let factor = compute(node, &[&scale, &variance], working_type(&[x]), |x| {
            x[0] / (x[1] + epsilon).unary("math.sqrt")
        })?;
        return Ok(vec![compute(node, &[x, &mean, &factor, &bias], x.element, |x| {
            (x[0] - x[1]) * x[2] + x[3]
        })?]);
    }
    let axes = Vec::from_iter((0..x.rank()).filter(|&axis| axis != 1));
    let norm = Norm::new(node, x, &axes, Center::Mean, 1e-5)?;
    let momentum = node.float_or("momentum", 0.9)? as f32;
    let mut outputs = vec![by_channel(node, &norm.normed)?.cast(at, x.element)];
    for (number, current) in [(3, &norm.mean), (4, &norm.variance)] {
        let old = node.input(number)?;
        let current = arranged(node, current, &old.sizes, "a statistic of the batch")?;
        let blend = compute(node, &[old, &current], old.element, |x| {
            x[0] * momentum + x[1] * (1.0 - momentum)
        });
        outputs.push(blend?);
    }
    Ok(outputs)
}

fn layer(node: &Node<'_>, center: Center) -> Result<Vec<Tensor>> {
    let (at, x, scale) = (node.at, floats(node, 0, 1)?, floats(node, 1, 0)?);
    let axes = Vec::from_iter(node.axis(node.int_or("axis", -1)?, x.rank())?..x.rank());
    let norm = Norm::new(node, x, &axes, center, 1e-5)?;
    let result = affine(node, &norm.normed, scale, node.optional(2)?)?.cast(at, scale.element);
    let stash = node.element("stash_type")?.filter(|it| it.is_float()).unwrap_or(Element::F32);
    let mean = (center == Center::Mean).then(|| norm.mean.cast(at, stash));
    Ok([result].into_iter().chain(mean).chain([norm.inverse.cast(at, stash)]).collect())
}

fn skip(node: &Node<'_>, center: Center) -> Result<Vec<Tensor>> {
    let (at, x) = (node.at, floats(node, 0, 1)?);
    let (beta, bias) = match center {
        Center::Mean => (node.optional(3)?, node.optional(4)?),
        Center::Zero => (None, node.optional(3)?),
    };
    let sum = plus(node, &x.cast(at, working_type(&[x])), &[Some(floats(node, 1, 1)?), bias])?;
    // The norm reads the sum as it is stored, so that it can join the products that follow.
    let sum = if node.wants(3) { sum.cast(at, x.element) } else { sum };
    let norm = Norm::new(node, &sum, &[x.rank() - 1], center, 1e-12)?;
    let result = affine(node, &norm.normed, floats(node, 2, 1)?, beta)?.cast(at, x.element);
    Ok(vec![result, norm.mean, norm.inverse, sum])
}

pub fn embedding(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, words, table) = (node.at, node.ranked(0, 2)?, node.ranked(2, 2)?);
    node.expect_floats(table)?;
    let sizes = [words.sizes[0], words.sizes[1], table.sizes[1]];
    let look_up = |table: usize, rows: Option<&Tensor>| -> Result<Tensor> {
        let table = node.ranked(table, 2)?;
        node.agree(table.sizes[1], sizes[2], "the widths of the embeddings")?;
        let rows = rows.map(|rows| node.spread(&integers(node, rows)?, &sizes[..2])).transpose()?;
        Ok(Tensor::map(at, table.element, &sizes, rows.as_slice(), |at, rows| {
            let row = rows.first().map_or_else(|| counter(at, 1).value, |&row| at.as_index(row));
            table.read(at, &[row, counter(at, 2).value])
        }))
    };
    let segments = node.optional(1)?.map(|rows| look_up(4, Some(rows))).transpose()?;
    let addends = [Some(&look_up(3, node.optional(8)?)?), segments.as_ref()];
    let sum = plus(node, &look_up(2, Some(words))?.cast(at, working_type(&[table])), &addends)?;
    let norm = Norm::new(node, &sum, &[2], Center::Mean, 1e-12)?;
    let result = affine(node, &norm.normed, floats(node, 5, 1)?, Some(floats(node, 6, 1)?))?;

    let word = Element::I32;
    let lengths = match node.optional(7)? {
        Some(mask) => {
            expect_sizes(node, mask, &sizes[..2], "the mask")?;
            let counts = mask.cast(at, Element::Bool).cast(at, word);
            counts.reduce(at, &[1], (word, 0.0), |at, sum, x| at.add(sum, x))
        }
        None => Tensor::splat(at, word, &sizes[..1], 0.0),
    };
    Ok(vec![result.cast(at, table.element), lengths, sum.cast(at, table.element)])
}

/// `x` normed in `groups` of channels, which get an axis of their own.
fn in_groups(node: &Node<'_>, x: &Tensor, groups: i64) -> Result<Tensor> {
    let grouped = split_axis(node, x, 1, groups, "channels")?;
    Ok(Norm::new(node, &grouped, &Vec::from_iter(2..grouped.rank()), Center::Mean, 1e-5)?.normed)
}

fn fused_groups(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, is_last) = (node.at, floats(node, 0, 3)?, node.flag("channels_last", true)?);
    let inward =
        |it: &Tensor| if is_last && it.rank() > 2 { channels_first(at, it) } else { it.clone() };
    let outward =
        |it: Tensor| if is_last { channels_last(at, &it) } else { it }.cast(at, x.element);
    let skip = node.optional(3)?.map(|skip| from_axis(at, &inward(skip), 0, x.rank()));
    let bias = node.optional(4)?.map(|bias| from_axis(at, bias, 1, x.rank()));
    let sum = plus(node, &inward(x), &[skip.as_ref(), bias.as_ref()])?;
    let normed = in_groups(node, &sum, positive(node, "groups", None)?)?;
    let mut result = by_channel(node, &normed.reshape(at, &sum.sizes))?;
    if node.flag("activation", false)? {
        result = compute(node, &[&result], result.element, |x| silu(x[0]))?;
    }
    Ok(vec![outward(result), outward(sum)])
}

/// Each row is first divided by its largest magnitude, so that no square overflows.
fn unit_length(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, p) = (node.at, floats(node, 0, 1)?, node.int_or("p", 2)?);
    node.check(p == 1 || p == 2, || "attribute `p` must be 1 or 2")?;
    let axes = [node.axis(node.int_or("axis", -1)?, x.rank())?];
    let largest = totals(at, x, &axes, ("arith.maximumf", 0.0), |x| x.abs());
    let scaled = compute(node, &[x, &largest], largest.element, |x| {
        (x[1].is("ogt", 0.0) & x[1].is("olt", f32::INFINITY)).select(x[0] / x[1], x[0])
    })?;
    let sums = totals(at, &scaled, &axes, SUM, |x| if p == 1 { x.abs() } else { x * x });
    Ok(vec![compute(node, &[&scaled, &sums], x.element, |x| {
        x[1].is("oeq", 0.0).select(0.0, x[0] / if p == 1 { x[1] } else { x[1].unary("math.sqrt") })
    })?])
}

fn local_response(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, size) = (node.at, floats(node, 0, 2)?, positive(node, "size", None)?);
    let (rank, work) = (x.rank(), working_type(&[x]));
    let mut padding = vec![[Size::ZERO; 2]; rank];
    padding[1] = [(size - 1) / 2, size / 2].map(Size::from);
    let padded = x.cast(at, work).padded(at, &padding, |at| work.constant(at, 0.0));
    let mut map = dims(0..rank);
    map[1] = AffineExpr::Dim(1).binary(AffineOperator::Add, AffineExpr::Dim(rank));
    let operands = [(padded.value, map), Tensor::loops(at, rank, &[size.into()])];
    let sums = Tensor::sums(at, work, &x.sizes, 1, &operands, |at, x| at.mul(x[0], x[0]));
    let alpha = (node.float_or("alpha", 1e-4)? / size as f64) as f32;
    let (beta, bias) = (node.float_or("beta", 0.75)? as f32, node.float_or("bias", 1.0)? as f32);
    Ok(vec![compute(node, &[x, &sums], x.element, |x| {
        x[0] / (x[1] * alpha + bias).binary("math.powf", beta)
    })?])
}
