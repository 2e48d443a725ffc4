//! Reductions along one axis.

use mtlc_ir::{AffineExpr, Compare, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};
use crate::tensor::build::{self, dims, loop_counter};

/// The op that finds the maximum or minimum of the first input, and the value that it ignores.
pub fn extreme(node: &Node, is_maximum: bool) -> (&'static str, Value) {
    let (at, element) = (node.at, node.inputs[0].element);
    let [ignoring, propagating, signed, unsigned] = match is_maximum {
        true => ["arith.maxnumf", "arith.maximumf", "arith.maxsi", "arith.maxui"],
        false => ["arith.minnumf", "arith.minimumf", "arith.minsi", "arith.minui"],
    };
    if !element.is_float() {
        let start = element.constant(at, element.range()[usize::from(!is_maximum)] as i64);
        return (if element.is_unsigned { unsigned } else { signed }, start);
    }
    if node.ignores_nan() {
        return (ignoring, at.float(element.ty, f64::NAN));
    }
    // Some 8-bit formats have no infinity, and round it to NaN.
    let sign = if is_maximum { -1.0 } else { 1.0 };
    let number = |bits| element.ty.bits_attr(bits).as_float().filter(|x| x.is_finite());
    let is_finite = element.ty.float_attr(f64::INFINITY).as_float() != Some(f64::INFINITY);
    let largest = match is_finite {
        true => (0..1 << element.width).filter_map(number).fold(0.0, f64::max),
        false => f64::INFINITY,
    };
    (propagating, at.float(element.ty, sign * largest))
}

pub fn reduce(node: &Node) -> Result<Tensor> {
    let (at, axis, input) = (node.at, node.axis()?, &node.inputs[0]);
    let (element, wide) = (input.element, input.element.computed());
    let (combiner, start) = match node.name() {
        "reduce_max" => extreme(node, true),
        "reduce_min" => extreme(node, false),
        "reduce_sum" => {
            (wide.choose("arith.addf", "arith.addi", "arith.addi"), wide.constant(at, 0))
        }
        "reduce_product" => {
            (wide.choose("arith.mulf", "arith.muli", "arith.muli"), wide.constant(at, 1))
        }
        _ if element.width != 1 => return Err(wrong_type(node)),
        "reduce_all" => ("arith.andi", element.constant(at, 1)),
        _ => ("arith.ori", element.constant(at, 0)),
    };
    let total = if start.ty() == element.ty { element } else { wide };
    let (mut sizes, mut map) = (input.sizes.clone(), dims(0..input.rank()));
    (sizes[axis], map[axis]) = (at.index(1), AffineExpr::Constant(0));
    let starts = Tensor::filled(at, total, &sizes, start);
    let term = |at, x: &[Value]| element.cast(at, x[0], total);
    Ok(starts.fold(at, (input.rank(), map), &[input.each()], combiner, term).cast(at, element))
}

/// The first index of the maximum. NaN is greater than every number, or else less.
pub fn argmax(node: &Node) -> Result<Tensor> {
    let (at, axis, input) = (node.at, node.axis()?, &node.inputs[0]);
    let (result, word) = (node.result(), Element::integer(at, 32));
    if result.width < 32 {
        let count = at.index(result.range()[1] as i64 + 1);
        node.at_most(input.sizes[axis], count, "the result's type cannot hold every index")?;
    }
    let (mut sizes, mut map) = (input.sizes.clone(), dims(0..input.rank()));
    sizes.remove(axis);
    map.remove(axis);
    let starts = [(input.element, extreme(node, true).1), (word, word.constant(at, 0))]
        .map(|(element, start)| (Tensor::filled(at, element, &sizes, start).value, map.clone()));
    let search = build::generic(at, input.rank(), &[input.each()], &starts, |at, x| {
        let wins = if input.element.is_float() {
            let must_be_number = x[usize::from(!node.ignores_nan())];
            let is_number = at.compare_floats("ord", must_be_number, must_be_number);
            at.apply("arith.andi", &[at.compare_floats("ugt", x[0], x[1]), is_number])
        } else {
            let greater = if input.element.is_unsigned { Compare::Ugt } else { Compare::Sgt };
            at.compare(greater, x[0], x[1])
        };
        let position = at.value("arith.index_cast", &[loop_counter(at, axis)], word.ty);
        vec![at.select(wins, x[0], x[1]), at.select(wins, position, x[2])]
    });
    Ok(Tensor { value: search.result(1), element: word, sizes }.cast(at, result))
}
