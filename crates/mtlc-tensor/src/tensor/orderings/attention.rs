//! `tm_tensor.attention`, as PyTorch's `scaled_dot_product_attention` computes it.

use mtlc_ir::{Builder, Result, Value};

use super::Operands;
use crate::tensor::{
    build::{self, Mapped, dims},
    ranks,
};

/// Everything is computed in f32. A query that may see no key gets zeros.
pub fn rewrite(builder: Builder, op: &Operands) -> Result<Vec<Value>> {
    let (&[queries, keys, values, ref mask @ ..], &[output]) = (&op.inputs[..], &op.outputs[..])
    else {
        return Err(op.error("takes queries, keys, values and maybe a mask, and has one output"));
    };
    let (rank, f32) = (queries.ty().rank(), builder.context().f32());
    let is_float = |tensor: &Value| tensor.ty().element().float_width().is_some_and(|it| it <= 32);
    let is_mask = |mask: &Value| is_float(mask) || mask.ty().element().integer_width() == Some(1);
    op.require(
        [queries, keys, values, output].iter().all(is_float),
        "needs floats of at most 32 bits",
    )?;
    op.require(mask.len() < 2 && mask.iter().all(is_mask), "takes one mask, of floats or i1")?;
    let has_rank = |tensor: &Value| tensor.ty().rank() == rank;
    op.require(
        rank >= 2 && op.inputs.iter().all(has_rank),
        "needs operands of one rank, 2 or more",
    )?;

    let (rows, columns) = (rank - 2, rank - 1);
    let [length, depth] = [rows, columns].map(|axis| builder.size(queries, axis));
    let (count, width) = (builder.size(keys, rows), builder.size(values, columns));
    let batch = &builder.sizes(queries)[..rows];
    let sizes = |last: &[Value]| [batch, last].concat();
    let shapes = [(keys, [count, depth]), (values, [count, width]), (output, [length, width])];
    for (tensor, last) in shapes.into_iter().chain(mask.iter().map(|&it| (it, [length, count]))) {
        op.agree(builder, &builder.sizes(tensor), &sizes(&last))?;
    }
    let scale = match op.op.attr("scale") {
        Some(scale) => builder
            .float(f32, scale.as_float().ok_or_else(|| op.error("needs a float as `scale`"))?),
        None => {
            let depth = builder.value("arith.sitofp", &[ranks::word(builder, depth)], f32);
            let root = builder.apply("math.sqrt", &[depth]);
            builder.apply("arith.divf", &[builder.float(f32, 1.0), root])
        }
    };

    let at = |tensor: Value, last: &[usize]| -> Mapped {
        (tensor, dims((0..rows).chain(last.iter().copied())))
    };
    let each = |tensor: Value| at(tensor, &[rows, columns]);
    let filled = |number: f64, last: &[Value]| {
        build::fill(builder, builder.float(f32, number), &sizes(last))
    };
    let product = |factors: [Mapped; 2], last: [Value; 2]| {
        let add = |inner: Builder, x: &[Value]| {
            let factors = [x[0], x[1]].map(|factor| inner.convert_float(factor, f32));
            vec![inner.apply("arith.addf", &[x[2], inner.apply("arith.mulf", &factors)])]
        };
        build::generic(builder, rank + 1, &factors, &[each(filled(0.0, &last))], add).result(0)
    };
    let scores = product([at(queries, &[rows, rank]), at(keys, &[columns, rank])], [length, count]);
    let map = |inputs: &[Mapped], body: &dyn Fn(Builder, &[Value]) -> Value| {
        build::map(builder, scores.ty(), &sizes(&[length, count]), inputs, body)
    };
    let reduce = |terms: Value, combiner: &'static str, start: f64| {
        let combine = |inner: Builder, x: &[Value]| vec![inner.apply(combiner, &[x[1], x[0]])];
        let init = at(filled(start, &[length]), &[rows]);
        at(build::generic(builder, rank, &[each(terms)], &[init], combine).result(0), &[rows])
    };
    let logits =
        map(&Vec::from_iter([scores].iter().chain(mask).copied().map(each)), &|inner, x| {
            let scaled = inner.apply("arith.mulf", &[x[0], scale]);
            match x.get(1) {
                Some(&bias) if bias.ty().is_float() => {
                    inner.apply("arith.addf", &[scaled, inner.convert_float(bias, f32)])
                }
                Some(&sees) => inner.select(sees, scaled, inner.float(f32, f64::NEG_INFINITY)),
                None => scaled,
            }
        });
    let largest = reduce(logits, "arith.maximumf", f64::NEG_INFINITY);
    let powers = map(&[each(logits), largest.clone()], &|inner, x| {
        inner.apply("math.exp", &[inner.apply("arith.subf", x)])
    });
    let shares = map(&[each(powers), reduce(powers, "arith.addf", 0.0), largest], &|inner, x| {
        let is_blind = inner.compare_floats("oeq", x[2], inner.float(f32, f64::NEG_INFINITY));
        inner.select(is_blind, inner.zero(f32), inner.apply("arith.divf", &x[..2]))
    });
    let result =
        product([at(shares, &[rows, rank]), at(values, &[rank, columns])], [length, width]);
    let narrow = |inner: Builder, x: &[Value]| inner.convert_float(x[0], output.ty().element());
    Ok(vec![build::map(builder, output.ty(), &sizes(&[length, width]), &[each(result)], narrow)])
}
