//! The ops of the tensor dialect, and arith and math ops on tensors, as generics.

use mtlc_ir::{
    Attribute, Builder, Compare, Op, Result, Type, Value,
    shaped::{Mixed, Slice, is_tensor_reshape},
};

use crate::tensor::{
    before_reshapes,
    build::{self, dims, extract, generate},
    limits,
};

/// The most tensors that one generic joins. More are joined in steps, to stay within the bindings.
const MOST_JOINED: usize = 8;
/// The most elements of a `tensor.from_elements` that a kernel chooses among. The host writes more.
const MOST_CHOSEN: usize = 16;

/// The values that replace the results of `op`, unless it stays.
pub fn rewrite(builder: Builder, op: Op) -> Result<Option<Vec<Value>>> {
    let operands = op.operands();
    let has_tensors = operands.iter().chain(&op.results()).any(|value| value.ty().is_tensor());
    let stays = matches!(
        op.name(),
        "tensor.empty"
            | "tensor.extract"
            | "tensor.dim"
            | "bufferization.to_tensor"
            | "func.call"
            | "func.return"
            | "scf.if"
            | "scf.for"
            | "scf.while"
            | "scf.index_switch"
            | "scf.yield"
            | "scf.condition"
    );
    let unsupported = || op.unsupported(format!("mtlc cannot compile `{}` on tensors", op.name()));
    if !has_tensors || stays || is_tensor_reshape(op) {
        return Ok(None);
    }
    if op.is("bufferization.materialize_in_destination") {
        return Ok(operands[1].ty().is_tensor().then(|| vec![operands[0]]));
    }
    let ty = *op.result_types().first().ok_or_else(unsupported)?;
    let declared = |dynamic: &[Value]| builder.indices(&Mixed::fill(ty.shape(), dynamic));
    Ok(Some(vec![match op.name() {
        "arith.constant" => match op.attr("value").and_then(Attribute::as_splat) {
            Some(element) => build::fill(builder, builder.constant(element), &declared(&[])),
            None => return Ok(None),
        },
        "ub.poison" if ty.element_count().is_some() => build::empty(builder, ty, &[]),
        "tensor.splat" => generate(builder, ty, &declared(&operands[1..]), |_, _| operands[0]),
        "tensor.generate" => generate(builder, ty, &declared(&operands), |inner, indices| {
            inner.inline(op.body(), indices)[0]
        }),
        "bufferization.alloc_tensor" => match &op.operand_segments()[..] {
            [_, copied, _] if !copied.is_empty() => copied[0],
            _ => build::empty(builder, ty, &declared(&operands)),
        },
        "tensor.from_elements" if operands.len() > MOST_CHOSEN => return Ok(None),
        "tensor.from_elements" => from_elements(builder, ty, &declared(&[]), &operands),
        "tensor.pad" => pad(builder, op, ty),
        "tensor.concat" => concat(builder, ty, op.int("dim").unwrap_or(0) as usize, &operands),
        "tensor.extract_slice" => extract_slice(builder, op, ty),
        "tensor.insert_slice" => insert_slice(builder, op, ty),
        "tensor.insert" => insert(builder, ty, operands[0], operands[1], &operands[2..]),
        "tensor.reshape" => {
            let size = |axis| {
                builder.as_index(extract(builder, operands[1], &[builder.index(axis as i64)]))
            };
            build::reshape(builder, operands[0], ty, &(0..ty.rank()).map(size).collect::<Vec<_>>())
        }
        "tensor.gather" => gather(builder, op, ty),
        "tensor.bitcast" => {
            let input = (operands[0], dims(0..ty.rank()));
            build::map(builder, ty, &builder.sizes(operands[0]), &[input], |inner, from| {
                inner.value("arith.bitcast", from, ty.element())
            })
        }
        _ if matches!(op.dialect(), "arith" | "math") => {
            return Ok(Some(elementwise(builder, op, ty)));
        }
        _ => return Err(unsupported()),
    }]))
}

fn elementwise(builder: Builder, op: Op, ty: Type) -> Vec<Value> {
    let operands = op.operands();
    let shape = operands
        .iter()
        .rfind(|operand| operand.ty().is_tensor())
        .map(|&tensor| builder.sizes(tensor))
        .unwrap_or_default();
    let inputs: Vec<_> =
        operands.iter().map(|&operand| (operand, dims(0..operand.ty().rank()))).collect();
    let inits: Vec<_> = op
        .result_types()
        .into_iter()
        .map(|ty| (build::empty(builder, ty, &shape), dims(0..ty.rank())))
        .collect();
    let elements: Vec<Type> = op.result_types().into_iter().map(Type::element).collect();
    let apply = |inner: Builder, values: &[Value]| {
        inner.like(op).operands(&values[..inputs.len()]).results(&elements).build().results()
    };
    build::generic(builder, ty.rank(), &inputs, &inits, apply).results()
}

fn insert(builder: Builder, ty: Type, element: Value, whole: Value, at: &[Value]) -> Value {
    build::assert_inside(builder, whole, at);
    generate(builder, ty, &builder.sizes(whole), |inner, indices| {
        let matches = indices.iter().zip(at).map(|(&a, &b)| inner.compare(Compare::Eq, a, b));
        inner.select(inner.all(matches), element, extract(inner, whole, indices))
    })
}

fn from_elements(builder: Builder, ty: Type, shape: &[Value], elements: &[Value]) -> Value {
    generate(builder, ty, shape, |inner, indices| {
        let position = build::linearize(inner, indices, shape);
        let first = elements.first().copied().unwrap_or_else(|| inner.zero(ty.element()));
        inner.pick(position, 1..elements.len(), first, |at| elements[at])
    })
}

fn pad(builder: Builder, op: Op, ty: Type) -> Value {
    let (source, segments) = (op.operand(0), op.operand_segments());
    let low = builder.indices(&Mixed::list(op, "static_low", &segments[1]));
    let high = builder.indices(&Mixed::list(op, "static_high", &segments[2]));
    let bounds = builder.sizes(source);
    let padded: Vec<Value> = (0..ty.rank())
        .map(|axis| builder.add(builder.add(bounds[axis], low[axis]), high[axis]))
        .collect();
    generate(builder, ty, &padded, |inner, indices| {
        let shifted: Vec<Value> =
            indices.iter().zip(&low).map(|(&index, &low)| inner.sub(index, low)).collect();
        let grows = |&axis: &usize| {
            [low[axis], high[axis]]
                .iter()
                .any(|side| side.constant_int().is_none_or(|side| side > 0))
        };
        let inside = inner.all(
            (0..ty.rank())
                .filter(grows)
                .map(|axis| inner.compare(Compare::Ult, shifted[axis], bounds[axis])),
        );
        inner.either(inside, ty.element(), |inner, inside| {
            if inside {
                extract(inner, source, &shifted)
            } else {
                inner.inline(op.body(), indices)[0]
            }
        })
    })
}

/// `parts` joined along `axis`.
pub fn concat(builder: Builder, ty: Type, axis: usize, parts: &[Value]) -> Value {
    let dynamic = parts.iter().map(|&part| limits::dynamic_sizes(before_reshapes(part))).max();
    let most = (limits::MOST_DYNAMIC_SIZES / dynamic.unwrap_or(0).max(1)).saturating_sub(1);
    let most = most.clamp(2, MOST_JOINED);
    if parts.len() > most {
        let join = |chunk: &[Value]| {
            let mut shape = ty.shape();
            shape[axis] = chunk.iter().map(|part| part.ty().shape()[axis]).sum();
            concat(builder, ty.element().tensor(&shape), axis, chunk)
        };
        return concat(builder, ty, axis, &parts.chunks(most).map(join).collect::<Vec<_>>());
    }
    let (mut shape, starts) = (builder.sizes(parts[0]), checked_starts(builder, axis, parts));
    shape[axis] = starts[parts.len()];

    fn pick(
        builder: Builder,
        parts: &[Value],
        starts: &[Value],
        axis: usize,
        indices: &[Value],
    ) -> Value {
        if let [part] = *parts {
            let mut indices = indices.to_vec();
            indices[axis] = builder.sub(indices[axis], starts[0]);
            return extract(builder, part, &indices);
        }
        let middle = parts.len() / 2;
        builder.either(
            builder.compare(Compare::Ult, indices[axis], starts[middle]),
            parts[0].ty().element(),
            |inner, is_early| {
                let range = if is_early { 0..middle } else { middle..parts.len() };
                pick(inner, &parts[range.clone()], &starts[range], axis, indices)
            },
        )
    }
    generate(builder, ty, &shape, |inner, indices| pick(inner, parts, &starts, axis, indices))
}

/// Where each of `parts` starts along `axis`, and where the last ends. The launch plan checks their
/// other sizes.
pub(super) fn checked_starts(builder: Builder, axis: usize, parts: &[Value]) -> Vec<Value> {
    let shape = builder.sizes(parts[0]);
    let mut starts = vec![builder.index(0)];
    for &part in parts {
        starts.push(builder.add(starts[starts.len() - 1], builder.size(part, axis)));
        for (other, size) in
            builder.sizes(part).into_iter().enumerate().filter(|&(other, _)| other != axis)
        {
            let equal = builder.compare(Compare::Eq, size, shape[other]);
            builder.assert(equal, "the tensors to concatenate differ in size along another axis");
        }
    }
    starts
}

/// The offsets, sizes and strides of a slice of `whole`, which the launch plan checks.
fn checked_slice(builder: Builder, slice: &Slice, whole: Value) -> [Vec<Value>; 3] {
    let [offsets, counts, strides] = slice.values(builder);
    let is_empty = |&count: &Value| builder.compare(Compare::Eq, count, builder.index(0));
    let ends_inside = builder.sizes(whole).into_iter().enumerate().flat_map(|(axis, bound)| {
        let last = builder.add(
            offsets[axis],
            builder.mul(builder.sub(counts[axis], builder.index(1)), strides[axis]),
        );
        [offsets[axis], last].map(|end| builder.compare(Compare::Ult, end, bound))
    });
    let valid = counts
        .iter()
        .map(is_empty)
        .fold(builder.all(ends_inside), |a, b| builder.apply("arith.ori", &[a, b]));
    builder.assert(valid, "the slice reaches outside its tensor");
    [offsets, counts, strides]
}

fn extract_slice(builder: Builder, op: Op, ty: Type) -> Value {
    let (source, slice) = (op.operand(0), Slice::of(op));
    let [mut indices, counts, strides] = checked_slice(builder, &slice, source);
    let kept = slice.kept_axes(&ty.shape());
    generate(
        builder,
        ty,
        &kept.iter().map(|&axis| counts[axis]).collect::<Vec<_>>(),
        |inner, within| {
            for (&axis, &index) in kept.iter().zip(within) {
                indices[axis] = inner.add(indices[axis], inner.mul(index, strides[axis]));
            }
            extract(inner, source, &indices)
        },
    )
}

/// The offsets, sizes and strides of a `tensor.insert_slice`, which the launch plan checks.
pub(super) fn checked_insertion(builder: Builder, op: Op) -> [Vec<Value>; 3] {
    let (source, whole, slice) = (op.operand(0), op.operand(1), Slice::of(op));
    let [offsets, counts, strides] = checked_slice(builder, &slice, whole);
    let kept = slice.kept_axes(&source.ty().shape());
    for (&axis, size) in kept.iter().zip(builder.sizes(source)) {
        builder.assert(
            builder.compare(Compare::Eq, size, counts[axis]),
            "the inserted tensor does not have the slice's size",
        );
    }
    // The stride of a single element is never used, and may be zero.
    let usable = |(stride, &count): (Value, &Value)| {
        if stride.constant_int().is_some_and(|stride| stride != 0) {
            return stride;
        }
        let (zero, one) = (builder.index(0), builder.index(1));
        let stride = builder.select(builder.compare(Compare::Sle, count, one), one, stride);
        builder.assert(builder.compare(Compare::Ne, stride, zero), "a stride is zero");
        stride
    };
    let strides = strides.into_iter().zip(&counts).map(usable).collect();
    [offsets, counts, strides]
}

fn insert_slice(builder: Builder, op: Op, ty: Type) -> Value {
    let (source, whole) = (op.operand(0), op.operand(1));
    let [offsets, counts, strides] = checked_insertion(builder, op);
    let kept = Slice::of(op).kept_axes(&source.ty().shape());
    generate(builder, ty, &builder.sizes(whole), |inner, indices| {
        let (mut within, mut conditions) = (Vec::new(), Vec::new());
        for (axis, &index) in indices.iter().enumerate() {
            let mut position = inner.sub(index, offsets[axis]);
            if strides[axis].constant_int() != Some(1) {
                let remainder = inner.apply("arith.remsi", &[position, strides[axis]]);
                conditions.push(inner.compare(Compare::Eq, remainder, inner.index(0)));
                position = inner.apply("arith.divsi", &[position, strides[axis]]);
            }
            conditions.push(inner.compare(Compare::Ult, position, counts[axis]));
            within.push(position);
        }
        let within: Vec<Value> = kept.iter().map(|&axis| within[axis]).collect();
        inner.either(inner.all(conditions), ty.element(), |inner, inside| {
            if inside { extract(inner, source, &within) } else { extract(inner, whole, indices) }
        })
    })
}

fn gather(builder: Builder, op: Op, ty: Type) -> Value {
    let (source, coordinates) = (op.operand(0), op.operand(1));
    let gathered = op.ints("gather_dims");
    let outer = coordinates.ty().rank() - 1;
    let keeps_axes = ty.rank() == outer + source.ty().rank();
    let component = |axis: usize| gathered.iter().position(|&gathered| gathered as usize == axis);
    let inner_sizes = builder.sizes(source).into_iter().enumerate().filter_map(|(axis, size)| {
        match component(axis) {
            Some(_) => keeps_axes.then(|| builder.index(1)),
            None => Some(size),
        }
    });
    let shape: Vec<Value> =
        builder.sizes(coordinates).into_iter().take(outer).chain(inner_sizes).collect();
    generate(builder, ty, &shape, |inner, indices| {
        let mut next = outer;
        let index = |axis| {
            next += usize::from(keeps_axes || component(axis).is_none());
            component(axis).map_or_else(
                || indices[next - 1],
                |at| {
                    inner.as_index(extract(
                        inner,
                        coordinates,
                        &[&indices[..outer], &[inner.index(at as i64)]].concat(),
                    ))
                },
            )
        };
        extract(inner, source, &(0..source.ty().rank()).map(index).collect::<Vec<_>>())
    })
}
