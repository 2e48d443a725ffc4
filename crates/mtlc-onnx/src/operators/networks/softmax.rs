//! Softmax and its kin, and the losses that follow it.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::formulas::{
    MAXIMUM, SUM, as_index, compute, counter, expect_sizes, floats, integers, plus, read_float,
    totals, working_type,
};
use crate::{
    node::Node,
    operators::{Operator, reductions::position_of_extreme},
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("Softmax", 1, |node| along_axis(node, softmax)),
    ("LogSoftmax", 1, |node| along_axis(node, log_softmax)),
    ("Hardmax", 1, |node| along_axis(node, hardmax)),
    ("NegativeLogLikelihoodLoss", 12, |node| Ok(vec![loss(node, floats(node, 0, 2)?)?])),
    ("SoftmaxCrossEntropyLoss", 12, |node| {
        let scores = floats(node, 0, 2)?;
        let logarithms = log_softmax(node, scores, &[1])?;
        Ok(vec![loss(node, &logarithms)?, logarithms.cast(node.at, scores.element)])
    }),
    ("com.microsoft.BiasSoftmax", 1, |node| {
        let x = floats(node, 0, 1)?;
        let sum = plus(node, &x.cast(node.at, working_type(&[x])), &[node.optional(1)?])?;
        Ok(vec![softmax(node, &sum, &axes(node, x, 1)?)?.cast(node.at, x.element)])
    }),
];

/// Before opset 13, a row has all axes from `axis` on.
pub fn axes(node: &Node<'_>, x: &Tensor, opset: i64) -> Result<Vec<usize>> {
    let axis = node.axis(node.int_or("axis", if opset < 13 { 1 } else { -1 })?, x.rank())?;
    Ok(Vec::from_iter(axis..if opset < 13 { x.rank() } else { axis + 1 }))
}

fn along_axis(
    node: &Node<'_>,
    function: fn(&Node<'_>, &Tensor, &[usize]) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    let x = floats(node, 0, 1)?;
    Ok(vec![function(node, x, &axes(node, x, node.opset)?)?.cast(node.at, x.element)])
}

/// `exp(x - max)`, its sums and the maxima, in the form in which `mtlc-find-attention` knows them.
pub fn powers(node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<[Tensor; 3]> {
    let largest = totals(node.at, x, axes, MAXIMUM, |x| x);
    let powers =
        compute(node, &[x, &largest], largest.element, |x| (x[0] - x[1]).unary("math.exp"))?;
    let sums = totals(node.at, &powers, axes, SUM, |x| x);
    Ok([powers, sums, largest])
}

/// In the working type.
pub fn softmax(node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let [powers, sums, _] = powers(node, x, axes)?;
    compute(node, &[&powers, &sums], sums.element, |x| x[0] / x[1])
}

/// The largest element's own 1 stays out of the sum, where it would swallow small terms.
fn log_softmax(node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let largest = totals(node.at, x, axes, MAXIMUM, |x| x);
    let work = largest.element;
    let gaps = compute(node, &[x, &largest], work, |x| x[0] - x[1])?;
    let ties = totals(node.at, &gaps, axes, SUM, |x| x.is("oeq", 0.0).select(1.0, x.number(0.0)));
    let others =
        totals(node.at, &gaps, axes, SUM, |x| x.is("oeq", 0.0).select(0.0, x.unary("math.exp")));
    let logarithms =
        compute(node, &[&ties, &others], work, |x| (x[0] - 1.0 + x[1]).unary("math.log1p"))?;
    compute(node, &[&gaps, &logarithms], work, |x| x[0] - x[1])
}

fn hardmax(node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let (at, axis, mut sizes) = (node.at, axes[0], x.sizes.clone());
    sizes.splice(axis..axis + axes.len(), [axes.iter().map(|&axis| x.sizes[axis]).product()]);
    let first = position_of_extreme(at, &x.reshape(at, &sizes), axis, (true, false));
    let operands = [first.along((0..sizes.len()).filter(|&dim| dim != axis))];
    let marks = Tensor::map(at, x.element, &sizes, &operands, |at, first| {
        let [one, zero] = [1.0, 0.0].map(|number| x.element.constant(at, number));
        at.select(counter(at, axis).is(Compare::Eq, as_index(at, first[0])).value, one, zero)
    });
    Ok(marks.reshape(at, &x.sizes))
}

/// The negative log-likelihood, given the logarithms of the probabilities.
fn loss(node: &Node<'_>, logarithms: &Tensor) -> Result<Tensor> {
    let (at, work, to) = (node.at, working_type(&[logarithms]), node.input(0)?.element);
    let (targets, weights) = (integers(node, node.input(1)?)?, node.optional(2)?);
    let sizes = [&logarithms.sizes[..1], &logarithms.sizes[2..]].concat();
    expect_sizes(node, &targets, &sizes, "the target")?;
    if let Some(weights) = weights {
        expect_sizes(node, weights, &logarithms.sizes[1..2], "the weight")?;
    }
    let ignored = node.int("ignore_index")?;
    let for_each_target = |term: &dyn Fn(Builder, Value) -> Value| {
        Tensor::map(at, work, &sizes, &[targets.each()], |at, target| {
            let Some(ignored) = ignored else { return term(at, at.as_index(target[0])) };
            let counts = at.compare(Compare::Ne, target[0], at.int(target[0].ty(), ignored));
            at.either(counts, work.ty(at), |at, counts| {
                if counts { term(at, at.as_index(target[0])) } else { work.constant(at, 0.0) }
            })
        })
    };
    let shares = for_each_target(&|at, class| match weights {
        Some(weights) => weights.element.cast(at, weights.read(at, &[class]), work),
        None => work.constant(at, 1.0),
    });
    let chosen = for_each_target(&|at, class| {
        let mut indices = Vec::from_iter((0..sizes.len()).map(|dim| counter(at, dim).value));
        indices.insert(1, class);
        (-read_float(at, logarithms, &indices)).value
    });
    let losses = compute(node, &[&chosen, &shares], work, |x| x[0] * x[1])?;
    let all = Vec::from_iter(0..sizes.len());
    let sum = |x: &Tensor| totals(at, x, &all, SUM, |x| x).reshape(at, &[]);
    match node.case("reduction", &["mean", "sum", "none"])? {
        "mean" => compute(node, &[&sum(&losses), &sum(&shares)], to, |x| x[0] / x[1]),
        "sum" => Ok(sum(&losses).cast(at, to)),
        _ => Ok(losses.cast(at, to)),
    }
}
