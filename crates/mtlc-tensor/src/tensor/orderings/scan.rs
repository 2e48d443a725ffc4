//! `tm_tensor.scan`.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{Operands, along, with, without};
use crate::{
    analysis::Ordering,
    tensor::build::{self, dims},
};

/// The results are the running totals, and the last of them.
pub fn rewrite(builder: Builder, op: &Operands) -> Result<Vec<Value>> {
    let (&[mut terms], &[output, initial]) = (&op.inputs[..], &op.outputs[..]) else {
        return Err(op.error("takes one input and two outputs"));
    };
    let (axis, element, sizes) = (op.axis(terms)?, terms.ty().element(), builder.sizes(terms));
    let are_alike = op.outputs.iter().all(|output| output.ty().element() == element);
    op.require(are_alike, "needs operands of one element type")?;
    op.agree(builder, &builder.sizes(output), &sizes)?;
    op.agree(builder, &builder.sizes(initial), &without(&sizes, axis))?;
    let combiner = op.region(&[element; 2], element)?;
    let inclusive = op.op.attr("inclusive").and_then(|it| it.as_bits());
    if inclusive.ok_or_else(|| op.error("needs `inclusive`"))? == 0 {
        let given = terms;
        terms = build::generate_like(builder, given, |at, indices| {
            let (row, position) = (without(indices, axis), indices[axis]);
            at.either(at.compare(Compare::Eq, position, at.index(0)), element, |at, is_first| {
                match is_first {
                    true => build::extract(at, initial, &row),
                    false => along(at, (given, axis), &row, at.sub(position, at.index(1))),
                }
            })
        });
    }

    let last = sizes.len() - 1;
    let map = dims(with(&Vec::from_iter(0..last), axis, last));
    let (inputs, init) =
        ([(terms, map.clone())], (build::empty(builder, output.ty(), &sizes), map));
    let combine = |at: Builder, x: &[Value]| at.inline(combiner, &[x[1], x[0]])[0];
    let totals =
        super::generic(builder, (Ordering::Scan, last + 1), &inputs, init, combine).result(0);
    // torch-mlir writes the second result only where it runs the region.
    let ends = build::generate_like(builder, initial, |at, row| {
        at.either(at.compare(Compare::Ugt, sizes[axis], at.index(1)), element, |at, has_run| {
            match has_run {
                true => along(at, (totals, axis), row, at.sub(sizes[axis], at.index(1))),
                false => build::extract(at, initial, row),
            }
        })
    });
    Ok(vec![totals, ends])
}
