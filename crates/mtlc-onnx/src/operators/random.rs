//! Random operators. An element's bits are a cipher of its position, so no thread needs a generator.
//! The key is the count of draws in the module's state, which gives each call other numbers.
//! Only a `Dropout` with a seed is different: ONNX's tests expect NumPy's numbers of it.

use std::f32::consts::TAU;

use mtlc_ir::{Builder, Result, Value};
use mtlc_kernel::lower::formula::{Float, Int, Sign::Unsigned};

use super::{Operator, gathers::counters, twister};
use crate::{
    element::Element,
    node::Node,
    size::Size,
    state,
    tensor::{Tensor, build, dims, first_where},
};

pub const OPERATORS: &[Operator] = &[
    ("RandomUniform", 1, |node| uniform(node, stated(node)?)),
    ("RandomUniformLike", 1, |node| uniform(node, like_input(node)?)),
    ("RandomNormal", 1, |node| normal(node, stated(node)?)),
    ("RandomNormalLike", 1, |node| normal(node, like_input(node)?)),
    ("Bernoulli", 15, bernoulli),
    ("Multinomial", 7, multinomial),
    ("Dropout", 1, dropout),
];

/// The random bits of one node in one call.
struct Draw {
    key: [Value; 2],
    seed: i64,
}

impl Draw {
    fn of(node: &Node<'_>, seed: u32) -> Self {
        let count = Int { at: node.at, value: state::next_draw(node.at, None) };
        Self { key: count.halves().map(|half| half.value), seed: seed.into() }
    }

    fn seeded(node: &Node<'_>) -> Result<Self> {
        Ok(Self::of(node, (node.float_or("seed", 0.0)? as f32).to_bits()))
    }

    /// Two independent numbers from 0 to below 1, in the body of an op whose loops have `sizes`.
    /// This is Threefry-2x32 with 20 rounds, by Salmon, Moraes, Dror and Shaw.
    fn fractions(&self, at: Builder, sizes: &[Size]) -> [Float; 2] {
        const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
        let place = build::linearize(at, &counters(at, 0..sizes.len()), &Size::values(at, sizes));
        let [low, high] = self.key.map(|value| Int { at, value });
        let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
        let (mut a, mut b) =
            (low + Int { at, value: Element::I32.of_index(at, place) }, high + self.seed);
        for group in 1..=5 {
            for rotation in ROTATIONS[(group - 1) % 2] {
                a = a + b;
                b = ((b << rotation) | (b >> (32 - rotation))) ^ a;
            }
            (a, b) = (a + keys[group % 3], b + keys[(group + 1) % 3] + group as i64);
        }
        [a, b].map(|word| (word >> 8).to_f32(Unsigned) * (1.0 / (1 << 24) as f32))
    }
}

fn stated(node: &Node<'_>) -> Result<(Element, Vec<Size>)> {
    let shape = node.required("shape", Node::ints)?;
    node.check(shape.iter().all(|&size| size >= 0), || "a size is negative")?;
    Ok((
        node.element("dtype")?.unwrap_or(Element::F32),
        shape.into_iter().map(Size::from).collect(),
    ))
}

fn like_input(node: &Node<'_>) -> Result<(Element, Vec<Size>)> {
    let input = node.input(0)?;
    Ok((node.element("dtype")?.unwrap_or(input.element), input.sizes.clone()))
}

fn sample(
    node: &Node<'_>,
    (element, sizes): (Element, Vec<Size>),
    shape: impl FnOnce([Float; 2]) -> Float,
) -> Result<Vec<Tensor>> {
    node.check(element.is_float(), || format!("expected a type of floats, but found {element}"))?;
    let draw = Draw::seeded(node)?;
    Ok(vec![Tensor::map(node.at, element, &sizes, &[], |at, _| {
        Element::F32.cast(at, shape(draw.fractions(at, &sizes)).value, element)
    })])
}

fn uniform(node: &Node<'_>, result: (Element, Vec<Size>)) -> Result<Vec<Tensor>> {
    let (low, high) = (node.float_or("low", 0.0)?, node.float_or("high", 1.0)?);
    sample(node, result, |[fraction, _]| fraction * (high - low) as f32 + low as f32)
}

/// By the method of Box and Muller.
fn normal(node: &Node<'_>, result: (Element, Vec<Size>)) -> Result<Vec<Tensor>> {
    let (mean, scale) = (node.float_or("mean", 0.0)?, node.float_or("scale", 1.0)?);
    sample(node, result, |[first, second]| {
        let radius = ((-first).unary("math.log1p") * -2.0).unary("math.sqrt");
        radius * ((second - 0.5) * TAU).unary("math.cos") * scale as f32 + mean as f32
    })
}

fn bernoulli(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, (element, sizes), draw) = (node.input(0)?, like_input(node)?, Draw::seeded(node)?);
    node.expect_floats(input)?;
    Ok(vec![input.apply(node.at, element, |at, chance| {
        let chance = Float { at, value: input.element.cast(at, chance, Element::F32) };
        Element::Bool.cast(at, draw.fractions(at, &sizes)[0].is("olt", chance).value, element)
    })])
}

fn multinomial(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, logits, count) = (node.at, node.ranked(0, 2)?, node.int_or("sample_size", 1)?);
    let (element, single) = (node.element("dtype")?.unwrap_or(Element::I32), Element::F32);
    node.expect_floats(logits)?;
    node.check(
        count >= 0 && element.is_integer(),
        || "expected a count of samples, and a type of integers",
    )?;
    let (logits, classes) = (logits.cast(at, single), logits.sizes[1]);
    node.at_most(1, classes, "there are no classes")?;
    let most =
        logits.reduce(at, &[1], (single, f64::NEG_INFINITY), |at, a, b| single.max(at, a, b));
    let operands = [logits.each(), (most.value, dims([0]))];
    let weights = Tensor::map(at, single, &logits.sizes, &operands, |at, x| {
        at.apply("math.exp", &[at.sub(x[0], x[1])])
    });
    let totals = weights.scan(at, (1, None), |at, a, b| at.add(a, b));
    let (sizes, draw) = ([logits.sizes[0], count.into()], Draw::seeded(node)?);
    Ok(vec![Tensor::generate(at, element, &sizes, |at, indices| {
        let total = |at: Builder, class| Float { at, value: totals.read(at, &[indices[0], class]) };
        let target = draw.fractions(at, &sizes)[0] * total(at, (classes - 1).value(at));
        let class =
            first_where(at, classes - 1, |at, class| total(at, class).is("ogt", target).value);
        element.of_index(at, class)
    })])
}

/// Only `training_mode` makes it random.
fn dropout(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let training = node.optional(2)?.map(|flag| node.scalar(flag)).transpose()?;
    let Some(training) = training.filter(|flag| flag.constant_ints() != Some(vec![0])) else {
        let mask = if node.opset < 10 { input.element } else { Element::Bool };
        return Ok(vec![input.clone(), Tensor::splat(at, mask, &input.sizes, 1.0)]);
    };
    let (usual, wide) = (Tensor::splat(at, Element::F32, &[], 0.5), input.element.computed());
    let ratio = node.scalar(node.optional(1)?.unwrap_or(&usual))?;
    node.expect_truths(&training)?;
    node.expect_floats(input)?;
    let ratio = node.broadcast(&[&training, &ratio], Element::F32, |at, x| {
        let ratio = Float { at, value: ratio.element.cast(at, x[1], Element::F32) };
        let ratio = Float { at, value: at.select(x[0], ratio.value, ratio.number(0.0).value) };
        at.assert(
            (ratio.is("oge", 0.0) & ratio.is("olt", 1.0)).value,
            "the ratio must be from 0 to below 1",
        );
        ratio.value
    })?;
    let mask = match node.int("seed")? {
        Some(seed) => seeded_mask(node, (seed ^ seed >> 32) as u32, &ratio, &training)?,
        None => {
            let draw = Draw::of(node, 0);
            Tensor::map(at, Element::Bool, &input.sizes, &[ratio.each()], |at, x| {
                draw.fractions(at, &input.sizes)[0].is("oge", Float { at, value: x[0] }).value
            })
        }
    };
    let output = node.broadcast(&[input, &mask, &ratio], input.element, |at, x| {
        let [number, kept, ratio] =
            [(input.element, x[0]), (Element::Bool, x[1]), (Element::F32, x[2])]
                .map(|(element, value)| Float { at, value: element.cast(at, value, wide) });
        wide.cast(at, (number * kept * (-ratio + 1.0).reciprocal()).value, input.element)
    })?;
    Ok(vec![output, mask])
}

/// NumPy's `RandomState(seed).uniform(size=shape) >= ratio`. Each later draw with the seed adds a
/// large odd number to it, so that it does not meet the neighbouring seeds of other nodes.
fn seeded_mask(node: &Node<'_>, seed: u32, ratio: &Tensor, training: &Tensor) -> Result<Tensor> {
    const STRIDE: i64 = 0x61c8_8647;
    let (at, sizes) = (node.at, &node.input(0)?.sizes);
    let count = Int { at, value: state::next_draw(at, Some(seed)) }.resize(Unsigned, 32);
    let seed = (count * STRIDE + i64::from(seed.cast_signed())).value;
    let numerators = twister::numerators(node, seed, sizes, node.size_in(training)?)?;
    Ok(Tensor::map(at, Element::Bool, sizes, &[numerators.each(), ratio.each()], |at, x| {
        let scaled = Float { at, value: x[1] } * (1u64 << twister::FRACTION_BITS) as f32;
        let least = Element::F32.cast(at, scaled.unary("math.ceil").value, Element::I64);
        Element::I64.at_most(at, least, x[0])
    }))
}
