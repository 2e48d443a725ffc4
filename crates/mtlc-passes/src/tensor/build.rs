//! Creating tensor and linalg ops.

use mtlc_ir::{AffineExpr, Builder, Op, Type, Value};

/// An operand of a `linalg.generic`, and its index in terms of the loops.
pub type Mapped = (Value, Vec<AffineExpr>);

/// The map that takes `loops` in order.
pub fn dims(loops: impl IntoIterator<Item = usize>) -> Vec<AffineExpr> {
    loops.into_iter().map(AffineExpr::Dim).collect()
}

/// One size of `tensor`.
pub fn size(builder: Builder, tensor: Value, axis: usize) -> Value {
    match tensor.ty().shape()[axis] {
        Some(size) => builder.index(size),
        None => builder.value(
            "tensor.dim",
            &[tensor, builder.index(axis as i64)],
            builder.context().index(),
        ),
    }
}

/// All sizes of `tensor`.
pub fn sizes(builder: Builder, tensor: Value) -> Vec<Value> {
    (0..tensor.ty().rank()).map(|axis| size(builder, tensor, axis)).collect()
}

/// The type of a tensor of `sizes`, static where they are constants.
pub fn tensor_type(element: Type, sizes: &[Value]) -> Type {
    element.tensor(&sizes.iter().map(|size| size.constant_int()).collect::<Vec<_>>())
}

/// A `tensor.empty` of type `ty`. `sizes` has an entry for each axis, dynamic or not.
pub fn empty(builder: Builder, ty: Type, sizes: &[Value]) -> Value {
    let dynamic: Vec<Value> = sizes
        .iter()
        .zip(ty.shape())
        .filter(|(_, size)| size.is_none())
        .map(|(&size, _)| size)
        .collect();
    builder.value("tensor.empty", &dynamic, ty)
}

/// The element of `tensor` at `indices`.
pub fn extract(builder: Builder, tensor: Value, indices: &[Value]) -> Value {
    builder.value("tensor.extract", &[&[tensor], indices].concat(), tensor.ty().element())
}

/// The counter of loop `dim` of the `linalg.generic` around the builder.
pub fn loop_counter(builder: Builder, dim: usize) -> Value {
    let context = builder.context();
    builder.op("linalg.index").attr("dim", context.int_attr(dim as i64)).value(context.index())
}

/// A `linalg.generic` whose region is empty. Loops that index no result are reductions.
pub fn generic_without_body(
    builder: Builder,
    loop_count: usize,
    inputs: &[Mapped],
    inits: &[Mapped],
) -> Op {
    let context = builder.context();
    let values = |operands: &[Mapped]| operands.iter().map(|(value, _)| *value).collect::<Vec<_>>();
    let maps: Vec<_> = inputs
        .iter()
        .chain(inits)
        .map(|(_, map)| context.affine_map(loop_count, 0, map).attr())
        .collect();
    let [parallel, reduction] = ["parallel", "reduction"]
        .map(|kind| context.parse_attr(&format!("#linalg.iterator_type<{kind}>")));
    let is_parallel = |dim| inits.iter().flat_map(|(_, map)| map).any(|index| index.uses_dim(dim));
    let kinds: Vec<_> =
        (0..loop_count).map(|dim| if is_parallel(dim) { parallel } else { reduction }).collect();
    builder
        .op("linalg.generic")
        .segments(&[&values(inputs), &values(inits)])
        .results(&inits.iter().map(|(init, _)| init.ty()).collect::<Vec<_>>())
        .attr("indexing_maps", context.array_attr(&maps))
        .attr("iterator_types", context.array_attr(&kinds))
        .regions(1)
        .build()
}

/// A `linalg.generic`. `body` gets an element of each operand, and gives those of the results.
pub fn generic(
    builder: Builder,
    loop_count: usize,
    inputs: &[Mapped],
    inits: &[Mapped],
    body: impl FnOnce(Builder, &[Value]) -> Vec<Value>,
) -> Op {
    let op = generic_without_body(builder, loop_count, inputs, inits);
    let types: Vec<Type> =
        op.operands().into_iter().map(|operand| operand.ty().element()).collect();
    let block = op.region(0).add_block(&types, builder.location());
    let inner = Builder::at_end(block, builder.location());
    let yielded = body(inner, &block.arguments());
    inner.op("linalg.yield").operands(&yielded).build();
    op
}

/// The tensor whose elements `body` computes from those of `inputs`.
pub fn map(
    builder: Builder,
    ty: Type,
    sizes: &[Value],
    inputs: &[Mapped],
    body: impl FnOnce(Builder, &[Value]) -> Value,
) -> Value {
    let init = (empty(builder, ty, sizes), dims(0..ty.rank()));
    generic(builder, ty.rank(), inputs, &[init], |inner, elements| {
        vec![body(inner, &elements[..inputs.len()])]
    })
    .result(0)
}

/// The tensor whose elements `body` computes from their indices.
pub fn generate(
    builder: Builder,
    ty: Type,
    sizes: &[Value],
    body: impl FnOnce(Builder, &[Value]) -> Value,
) -> Value {
    map(builder, ty, sizes, &[], |inner, _| {
        body(inner, &(0..ty.rank()).map(|dim| loop_counter(inner, dim)).collect::<Vec<_>>())
    })
}

/// The tensor that holds `element` everywhere.
pub fn fill(builder: Builder, element: Value, sizes: &[Value]) -> Value {
    map(builder, tensor_type(element.ty(), sizes), sizes, &[], |_, _| element)
}

/// `tensor` with each of `groups` of its axes made one.
pub fn collapse(builder: Builder, tensor: Value, groups: &[Vec<usize>]) -> Value {
    let shape = tensor.ty().shape();
    if groups.len() == shape.len() {
        return tensor;
    }
    let sizes: Vec<Option<i64>> =
        groups.iter().map(|group| group.iter().map(|&axis| shape[axis]).product()).collect();
    let op = builder
        .op("tensor.collapse_shape")
        .operands(&[tensor])
        .attr("reassociation", reassociation(builder, groups));
    op.value(tensor.ty().element().tensor(&sizes))
}

/// The elements of `tensor` in a tensor of type `ty`, whose sizes are `sizes`.
pub fn reshape(builder: Builder, tensor: Value, ty: Type, sizes: &[Value]) -> Value {
    let (context, element) = (builder.context(), ty.element());
    let expand = |source: Value, ty: Type, groups: &[Vec<usize>], sizes: &[Value]| {
        let dynamic =
            sizes.iter().zip(ty.shape()).filter(|(_, size)| size.is_none()).map(|(&size, _)| size);
        builder
            .op("tensor.expand_shape")
            .operands(&[source].into_iter().chain(dynamic).collect::<Vec<_>>())
            .attr("reassociation", reassociation(builder, groups))
            .attr("static_output_shape", context.sizes_attr(&ty.shape()))
            .value(ty)
    };
    let mut flat = match tensor.ty().rank() {
        0 => expand(tensor, element.tensor(&[Some(1)]), &[], &[]),
        rank => collapse(builder, tensor, &[(0..rank).collect()]),
    };
    // Two static counts that differ cannot be cast to each other; the launch plan refuses them.
    for count in [None, ty.element_count()] {
        flat = builder.value("tensor.cast", &[flat], element.tensor(&[count]));
    }
    match ty.rank() {
        0 => collapse(builder, flat, &[]),
        1 => flat,
        rank => expand(flat, ty, &[(0..rank).collect()], sizes),
    }
}

fn reassociation(builder: Builder, groups: &[Vec<usize>]) -> mtlc_ir::Attribute {
    let context = builder.context();
    let group = |axes: &Vec<usize>| {
        context
            .array_attr(&axes.iter().map(|&axis| context.int_attr(axis as i64)).collect::<Vec<_>>())
    };
    context.array_attr(&groups.iter().map(group).collect::<Vec<_>>())
}

/// Has the launch plan stop with `message` unless `condition` holds.
pub fn assert(builder: Builder, condition: Value, message: &str) {
    builder
        .op("cf.assert")
        .operands(&[condition])
        .attr("msg", builder.context().string_attr(message))
        .build();
}
