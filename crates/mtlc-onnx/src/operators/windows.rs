//! The weights that go with Fourier transforms: windows, and the filters of the mel scale.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Float, Int, Sign::Signed};

use super::{Operator, fourier::turn};
use crate::{
    element::Element,
    known::MOST_ELEMENTS,
    node::Node,
    size::Size,
    tensor::{Tensor, build},
};

pub const OPERATORS: &[Operator] = &[
    ("HannWindow", 17, |node| window(node, &[0.5, -0.5])),
    ("BlackmanWindow", 17, |node| window(node, &[0.42, -0.5, 0.08])),
    ("HammingWindow", 17, |node| window(node, &[25.0 / 46.0, -21.0 / 46.0])),
    ("HammingWindow", 29, |node| {
        window(node, &[node.float_or("alpha", 0.54)?, -node.float_or("beta", 0.46)?])
    }),
    ("MelWeightMatrix", 17, mel_filters),
];

fn result_type(node: &Node<'_>) -> Result<Element> {
    Ok(node.element("output_datatype")?.unwrap_or(Element::F32))
}

fn count(node: &Node<'_>, input: usize) -> Result<Size> {
    Ok(node.counts_in(&node.scalar(node.input(input)?)?)?[0])
}

/// The sum of the cosines of 0, 1, 2... turns over the window, with `weights`.
fn window(node: &Node<'_>, weights: &[f64]) -> Result<Vec<Tensor>> {
    let (length, element) = (count(node, 0)?, result_type(node)?);
    let period = (length - i64::from(!node.flag("periodic", true)?)).max(1);
    Ok(vec![Tensor::generate(node.at, element, &[length], |at, index| {
        let [place, period] =
            [index[0], period.value(at)].map(|it| Int { at, value: Element::I64.of_index(at, it) });
        let term = |(&weight, turns): (&f64, i64)| turn(place * turns, period)[0] * weight as f32;
        let first = Float { at, value: Element::F32.constant(at, weights[0]) };
        let sum = weights[1..].iter().zip(1..).map(term).fold(first, |sum, term| sum + term);
        Element::F32.cast(at, sum.value, element)
    })])
}

fn mel_filters(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, bands, bins) = (node.at, count(node, 0)?, count(node, 1)?.floor_div(2) + 1);
    let (edges, element) = (mel_edges(node, bands + 2)?, result_type(node)?);
    let edges = [0, 1, 2].map(|first| edges.narrow(at, 0, first.into(), bands).along([1]));
    Ok(vec![Tensor::map(at, element, &[bins, bands], &edges, |at, x| {
        let bin = Element::I32.of_index(at, build::loop_counter(at, 0));
        let [bin, low, peak, high] = [bin, x[0], x[1], x[2]].map(|value| Int { at, value });
        let foot = bin.is(Compare::Slt, peak).select(low, high);
        let slope = (bin - foot).to_f32(Signed) / (peak - foot).to_f32(Signed);
        let is_inside = bin.is(Compare::Sgt, low) & bin.is(Compare::Slt, high);
        let weight =
            bin.is(Compare::Eq, peak).select(1.0, is_inside.select(slope, slope.number(0.0)));
        Element::F32.cast(at, weight.value, element)
    })])
}

/// The bins of `count` frequencies that are evenly spaced in mels. They are rounded down, where `f32`
/// could miss by one, so the host computes them in `f64`.
fn mel_edges(node: &Node<'_>, count: Size) -> Result<Tensor> {
    let (at, word) = (node.at, Element::I32);
    let double = |input: usize| -> Result<Value> {
        let scalar = node.scalar(node.input(input)?)?;
        Ok(scalar.element.cast(at, scalar.first(at), Element::F64))
    };
    let given = [double(1)?, double(2)?, double(3)?, double(4)?];
    let edge = |at: Builder, place: Value| {
        let [length, rate, low, high] = given.map(|value| Float { at, value });
        let [place, count] =
            [place, count.value(at)].map(|it| Float { at, value: Element::F64.of_index(at, it) });
        let [low, high] = [low, high].map(|hertz| (hertz / 700.0 + 1.0).unary("math.log"));
        let hertz = ((low + (high - low) / count * place).unary("math.exp") - 1.0) * 700.0;
        Element::F64.cast(at, ((length + 1.0) * hertz / rate).unary("math.floor").value, word)
    };
    let start = Tensor::empty(at, word, &[count]);
    let value = match count.fixed().filter(|&count| count <= MOST_ELEMENTS) {
        Some(count) => {
            let edges = Vec::from_iter((0..count).map(|place| edge(at, at.index(place))));
            at.value("tensor.from_elements", &edges, start.value.ty())
        }
        None => {
            let bounds = [at.index(0), count.value(at), at.index(1)];
            let insert = |at: Builder, place, edges: &[Value]| {
                vec![at.value("tensor.insert", &[edge(at, place), edges[0], place], edges[0].ty())]
            };
            at.for_loop(bounds, &[start.value], insert).result(0)
        }
    };
    Ok(Tensor { value, ..start })
}
