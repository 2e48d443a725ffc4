//! Reductions along one axis.

use mtlc_ir::{AffineExpr, Compare, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};
use crate::tensor::build::{dims, loop_counter};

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

/// Finds the maximum and then the first index that has it. Threads can share both reductions.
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
    let loops = (input.rank(), map.clone());
    let (combiner, start) = extreme(node, true);
    let starts = Tensor::filled(at, input.element, &sizes, start);
    let maxima = starts.fold(at, loops.clone(), &[input.each()], combiner, |_, x| x[0]);

    let none = word.constant(at, i32::MAX.into());
    let operands = [input.each(), (maxima.value, map)];
    let first = Tensor::filled(at, word, &sizes, none).fold(
        at,
        loops,
        &operands,
        "arith.minsi",
        |at, x| {
            let has_it = if input.element.is_float() {
                let [a, b] = [x[0], x[1]].map(|x| at.compare_floats("uno", x, x));
                let is_equal = at.compare_floats("oeq", x[0], x[1]);
                at.apply("arith.ori", &[is_equal, at.apply("arith.andi", &[a, b])])
            } else {
                at.compare(Compare::Eq, x[0], x[1])
            };
            at.select(
                has_it,
                at.value("arith.index_cast", &[loop_counter(at, axis)], word.ty),
                none,
            )
        },
    );
    Ok(first.cast(at, result))
}
