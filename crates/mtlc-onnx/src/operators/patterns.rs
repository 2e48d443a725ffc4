//! Operators whose elements follow from their positions: fills, ranges, diagonals and one-hot codes.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Float, Int, Sign};

use super::Operator;
use crate::{
    element::Element,
    known,
    node::Node,
    size::Size,
    tensor::{Tensor, build::loop_counter},
};

pub const OPERATORS: &[Operator] = &[
    ("ConstantOfShape", 9, fill),
    ("Range", 11, range),
    ("EyeLike", 9, diagonal),
    ("Trilu", 14, triangle),
    ("com.microsoft.Trilu", 1, triangle),
    ("OneHot", 9, one_hot),
];

fn fill(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, sizes) = (node.at, node.counts_in(node.input(0)?)?);
    let Some(value) = node.tensor("value")? else {
        return Ok(vec![Tensor::splat(at, Element::F32, &sizes, 0.0)]);
    };
    Ok(vec![Tensor::filled(at, value.element, &sizes, node.scalar(&value)?.first(at))])
}

fn range(node: &Node<'_>) -> Result<Vec<Tensor>> {
    const STANDS_STILL: &str = "the step of a range is zero";
    let scalar = |number| node.scalar(node.input(number)?);
    let (at, start, limit, step) = (node.at, scalar(0)?, scalar(1)?, scalar(2)?);
    let element = node.same_element(&[&start, &limit, &step])?;
    let wide = element.computed();
    let first = |at: Builder, tensor: &Tensor| element.cast(at, tensor.first(at), wide);
    let count = if element.is_integer() {
        let step = node.size_in(&step)?;
        node.require(step.equals(0).negated(), STANDS_STILL)?;
        (node.size_in(&limit)? - node.size_in(&start)?).ceil_div(step).max(0)
    } else {
        // As in onnxruntime, the host divides in `f64`.
        let double = |value| Float { at, value: wide.cast(at, value, Element::F64) };
        let step = double(first(at, &step));
        node.require(
            on_host(at, Element::Bool.cast(at, step.is("one", 0.0).value, Element::I64)),
            STANDS_STILL,
        )?;
        let steps = double(at.sub(first(at, &limit), first(at, &start))) / step;
        let steps = steps.is("ogt", 0.0).select(steps.unary("math.ceil"), steps.number(0.0));
        let steps = steps.is("olt", u32::MAX as f32).select(steps, steps.number(u32::MAX as f32));
        on_host(at, steps.to_int(Sign::Signed, Element::I64.ty(at)).value).max(0)
    };
    Ok(vec![Tensor::generate(at, element, &[count], |at, indices| {
        let offset = at.mul(wide.of_index(at, indices[0]), first(at, &step));
        wide.cast(at, at.add(first(at, &start), offset), element)
    })])
}

/// An integer that the host computes, which is a constant if its operands are.
fn on_host(at: Builder, number: Value) -> Size {
    let known = known::elements(number).and_then(|numbers| numbers[0].int());
    known.unwrap_or_else(|| Size::of(at, number))
}

/// Compares how far right of the main diagonal an element lies with the `i64` `offset`, in the body
/// of an op with `rank` loops. No element lies further off than 32 bits count.
fn compare_diagonal(at: Builder, rank: usize, predicate: Compare, offset: Value) -> Value {
    let offset = Int { at, value: offset }.clamp(i32::MIN.into(), i32::MAX.into());
    let [row, column] = [2, 1].map(|back| Element::I32.of_index(at, loop_counter(at, rank - back)));
    at.compare(predicate, at.sub(column, row), offset.resize(Sign::Signed, 32).value)
}

fn diagonal(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, offset) = (node.ranked(0, 2)?, node.int_or("k", 0)?);
    let element = node.element("dtype")?.unwrap_or(input.element);
    Ok(vec![Tensor::map(node.at, element, &input.sizes, &[], |at, _| {
        let is_on = compare_diagonal(at, 2, Compare::Eq, at.int(Element::I64.ty(at), offset));
        Element::Bool.cast(at, is_on, element)
    })])
}

fn triangle(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    node.check(input.rank() >= 2, || format!("expected matrices, but found {input}"))?;
    let main = Tensor::splat(at, Element::I64, &[], 0.0);
    let offset = node.scalar(node.optional(1)?.unwrap_or(&main))?;
    node.expect_integers(&offset)?;
    let side = if node.flag("upper", true)? { Compare::Sge } else { Compare::Sle };
    Ok(vec![input.apply(at, input.element, |at, x| {
        let offset = offset.element.cast(at, offset.first(at), Element::I64);
        let stays = compare_diagonal(at, input.rank(), side, offset);
        at.select(stays, x, input.element.constant(at, 0.0))
    })])
}

fn one_hot(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, indices, values) = (node.at, node.input(0)?, node.shaped(2, &[2.into()])?);
    let depth = node.counts_in(&node.scalar(node.input(1)?)?.cast(at, Element::I64))?[0];
    let axis = node.axis(node.int_or("axis", -1)?, indices.rank() + 1)?;
    let mut sizes = indices.sizes.clone();
    sizes.insert(axis, depth);
    let [off, on] = [0, 1].map(|place| values.narrow(at, 0, place.into(), Size::ONE));
    let operand = indices.along((0..sizes.len()).filter(|&other| other != axis));
    Ok(vec![Tensor::map(at, values.element, &sizes, &[operand], |at, x| {
        let index = at.as_index(indices.element.cast(at, x[0], Element::I64));
        let class =
            if node.opset < 11 { index } else { super::gathers::position(at, index, depth) };
        at.select(
            at.compare(Compare::Eq, class, loop_counter(at, axis)),
            on.first(at),
            off.first(at),
        )
    })])
}
