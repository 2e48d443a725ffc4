//! `fft2d` and `rfft2d`, as the sums that define them.

use std::f64::consts::TAU;

use mtlc_ir::{Compare, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};
use crate::tensor::build::{self, dims, loop_counter};

/// The real and the imaginary parts.
pub fn transform(node: &Node) -> Result<Vec<Tensor>> {
    let (at, [input]) = (node.at, node.ranked([3])?);
    let (element, sum) = (input.element, input.element.computed());
    if !element.is_float() {
        return Err(wrong_type(node));
    }
    let mut sizes = input.sizes.clone();
    if node.inputs.len() == 1 {
        sizes[2] = at.add(node.divide(sizes[2], at.index(2)), at.index(1));
    } else {
        let [_, imaginary] = node.ranked([3, 3])?;
        sizes.iter().zip(&imaginary.sizes).try_for_each(|(&a, &b)| node.agree(a, b))?;
    }
    let parts: Vec<_> =
        node.inputs.iter().map(|x| (x.cast(at, sum).value, dims([0, 3, 4]))).collect();
    let zeros = Tensor::filled(at, sum, &sizes, at.zero(sum.ty));
    let op = build::generic(at, 5, &parts, &[zeros.each(), zeros.each()], |at, x| {
        let word = Element::integer(at, 32);
        let float = |index| word.cast(at, at.value("arith.index_cast", &[index], word.ty), sum);
        // Each axis gives a fraction of a turn, and says whether that is none or a half.
        let [(rows, a), (columns, b)] = [1, 2].map(|axis| {
            let (size, steps) = (input.sizes[axis], [axis, axis + 2].map(|d| loop_counter(at, d)));
            let steps = at.apply("arith.remui", &[at.mul(steps[0], steps[1]), size]);
            let beyond_halves = at.apply("arith.remui", &[at.add(steps, steps), size]);
            let turns = at.apply("arith.divf", &[float(steps), float(size)]);
            (turns, at.compare(Compare::Eq, beyond_halves, at.index(0)))
        });
        let turn = at.float(sum.ty, if node.flag("inverse") { -TAU } else { TAU });
        let angle = at.mul(at.add(rows, columns), turn);
        let (is_real, cosine) = (at.apply("arith.andi", &[a, b]), at.apply("math.cos", &[angle]));
        let sine = at.select(is_real, at.zero(sum.ty), at.apply("math.sin", &[angle]));
        let (parts, totals) = x.split_at(parts.len());
        let mut terms =
            [at.mul(parts[0], cosine), at.apply("arith.negf", &[at.mul(parts[0], sine)])];
        if let Some(&imaginary) = parts.get(1) {
            terms[0] = at.add(terms[0], at.mul(imaginary, sine));
            terms[1] = at.add(terms[1], at.mul(imaginary, cosine));
        }
        totals.iter().zip(terms).map(|(&total, term)| at.add(total, term)).collect()
    });
    let part = |value: Value| Tensor { value, ..zeros.clone() }.cast(at, element);
    Ok(op.results().into_iter().map(part).collect())
}
