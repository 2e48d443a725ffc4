//! Creating tensor and linalg ops.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{AffineExpr, AffineMap, Builder, Compare, Op, Type, Value};
use mtlc_kernel::faults::OUT_OF_BOUNDS;

use crate::analysis::{Fold, Generic};

/// An operand of a `linalg.generic`, and its index in terms of the loops.
pub type Mapped = (Value, Vec<AffineExpr>);

/// The map that takes `loops` in order.
pub fn dims(loops: impl IntoIterator<Item = usize>) -> Vec<AffineExpr> {
    loops.into_iter().map(AffineExpr::Dim).collect()
}

/// The size of loop `dim` of `generic`, computed before it.
pub fn loop_size(generic: &Generic, dim: usize) -> Value {
    let builder = Builder::before(generic.op);
    match (generic.static_loop_size(dim), generic.axes_of_loop(dim).next()) {
        (None, Some((operand, axis))) => builder.size(operand, axis),
        (size, _) => builder.index(size.unwrap_or(1)),
    }
}

/// The type of a tensor of `sizes`, static where they are constants.
pub fn tensor_type(element: Type, sizes: &[Value]) -> Type {
    element.tensor(&sizes.iter().map(|size| size.constant_int()).collect::<Vec<_>>())
}

/// A `tensor.empty` of type `ty`. `sizes` has an entry for each axis, dynamic or not.
pub fn empty(builder: Builder, ty: Type, sizes: &[Value]) -> Value {
    builder.value("tensor.empty", &dynamic(ty, sizes), ty)
}

/// Those of `sizes` for which `ty` has a `?`.
pub fn dynamic(ty: Type, sizes: &[Value]) -> Vec<Value> {
    sizes.iter().zip(ty.shape()).filter(|(_, size)| size.is_none()).map(|(&size, _)| size).collect()
}

/// The row-major position of `indices`.
pub fn linearize(builder: Builder, indices: &[Value], sizes: &[Value]) -> Value {
    let nest = |outer, (&index, &size)| builder.add(builder.mul(outer, size), index);
    indices.iter().zip(sizes).fold(builder.index(0), nest)
}

/// The indices at the row-major position `offset`.
pub fn delinearize(builder: Builder, mut offset: Value, sizes: &[Value]) -> Vec<Value> {
    let mut indices = sizes.to_vec();
    for (axis, &size) in sizes.iter().enumerate().rev() {
        indices[axis] = offset;
        if axis > 0 {
            indices[axis] = builder.apply("arith.remui", &[offset, size]);
            offset = builder.apply("arith.divui", &[offset, size]);
        }
    }
    indices
}

/// The results of `map`, each of which is a loop or a constant, in the iteration `loops`.
pub fn apply_plain_map(builder: Builder, map: &[AffineExpr], loops: &[Value]) -> Vec<Value> {
    let index = |index: &AffineExpr| match *index {
        AffineExpr::Dim(dim) => loops[dim],
        AffineExpr::Constant(number) => builder.index(number),
        _ => unreachable!("the map is plain"),
    };
    map.iter().map(index).collect()
}

/// The map of a result of `generic`, for another generic that has only its `loops`.
pub fn result_map_in(generic: &Generic, result: usize, loops: &[usize]) -> Vec<AffineExpr> {
    let renumber = |index: &AffineExpr| {
        let position = loops.iter().position(|&dim| index.as_dim() == Some(dim));
        position.map_or(index.clone(), AffineExpr::Dim)
    };
    generic.result_map(result).iter().map(renumber).collect()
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

/// A `linalg.generic` on `operands` that takes over the body of `op`, a structured op with `maps`.
pub fn generic_like(op: Op, operands: Vec<Value>, maps: &[AffineMap], results: usize) -> Op {
    let mut inputs: Vec<Mapped> =
        operands.into_iter().zip(maps.iter().map(|map| map.results())).collect();
    let inits = inputs.split_off(inputs.len() - results);
    let new = generic_without_body(Builder::before(op), maps[0].dim_count(), &inputs, &inits);
    new.region(0).take_blocks(op.region(0));
    new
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
    generate_all(builder, &[ty], sizes, |inner, indices| vec![body(inner, indices)])[0]
}

/// Likewise, for several tensors of the same sizes.
pub fn generate_all(
    builder: Builder,
    types: &[Type],
    sizes: &[Value],
    body: impl FnOnce(Builder, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let rank = types[0].rank();
    let inits = Vec::from_iter(types.iter().map(|&ty| (empty(builder, ty, sizes), dims(0..rank))));
    let elements = |inner: Builder, _: &[Value]| {
        body(inner, &Vec::from_iter((0..rank).map(|dim| loop_counter(inner, dim))))
    };
    generic(builder, rank, &[], &inits, elements).results()
}

/// Likewise, for one with the type and sizes of `model`.
pub fn generate_like(
    builder: Builder,
    model: Value,
    body: impl FnOnce(Builder, &[Value]) -> Value,
) -> Value {
    generate(builder, model.ty(), &builder.sizes(model), body)
}

/// The tensor that holds `element` everywhere.
pub fn fill(builder: Builder, element: Value, sizes: &[Value]) -> Value {
    map(builder, tensor_type(element.ty(), sizes), sizes, &[], |_, _| element)
}

/// Copies the ops of the body of `generic` that compute `values`, and gives the copies of those.
pub fn copy_dependencies(
    builder: Builder,
    generic: &Generic,
    values: &[Value],
    mapping: &mut HashMap<Value, Value>,
) -> Vec<Value> {
    let needed: HashSet<Value> = generic.dependencies(values).into_iter().collect();
    for op in generic.op.body().ops() {
        if op.results().iter().any(|result| needed.contains(result)) {
            builder.copy_mapped(op, mapping);
        }
    }
    values.iter().map(|value| *mapping.get(value).unwrap_or(value)).collect()
}

/// The tensor of `sizes` from which one stage of `fold` starts, given the fold's initial value.
pub fn start_of_fold(builder: Builder, fold: Fold, sizes: &[Value], initial: Mapped) -> Value {
    match fold.is_idempotent() {
        true => map(builder, tensor_type(fold.wide_type(), sizes), sizes, &[initial], |_, x| x[0]),
        false => fill(builder, fold.identity(builder), sizes),
    }
}

/// Result `result` of `generic`, given the `total` of its terms with an axis for each parallel loop.
pub fn end_of_fold(
    builder: Builder,
    generic: &Generic,
    result: usize,
    fold: Fold,
    total: Value,
) -> Value {
    let (init, result_map) = (generic.inits()[result], generic.result_map(result));
    let axis_of = |&dim: &usize| result_map.iter().position(|index| index.as_dim() == Some(dim));
    let axes = generic.parallel.iter().filter_map(axis_of);
    let inputs = [(init, dims(0..init.ty().rank())), (total, dims(axes))];
    map(builder, init.ty(), &builder.sizes(init), &inputs, |inner, values| {
        let initial = inner.convert_float(values[0], fold.wide_type());
        inner.convert_float(inner.apply(fold.combiner, &[initial, values[1]]), init.ty().element())
    })
}

/// A `tensor.concat` of `parts` along `axis`.
pub fn joined(builder: Builder, ty: Type, axis: usize, parts: &[Value]) -> Value {
    let axis = builder.context().int_attr(axis as i64);
    builder.op("tensor.concat").operands(parts).attr("dim", axis).value(ty)
}

/// A `tensor.pad` with `[before, after]` more elements along each axis, which `filler` makes.
pub fn pad(
    builder: Builder,
    tensor: Value,
    ty: Type,
    padding: &[[Value; 2]],
    filler: impl FnOnce(Builder) -> Value,
) -> Value {
    let [low, high] = [0, 1].map(|end| padding.iter().map(|p| p[end]).collect::<Vec<_>>());
    let dynamic = builder.context().sizes_attr(&vec![None; ty.rank()]);
    let op = builder
        .op("tensor.pad")
        .segments(&[&[tensor], &low, &high])
        .attr("static_low", dynamic)
        .attr("static_high", dynamic)
        .results(&[ty])
        .regions(1)
        .build();
    let indices = vec![builder.context().index(); ty.rank()];
    let inner =
        Builder::at_end(op.region(0).add_block(&indices, builder.location()), builder.location());
    let filler = filler(inner);
    inner.op("tensor.yield").operands(&[filler]).build();
    op.result(0)
}

/// A `tensor.insert_slice` of `part`, which has the rank of `whole`. `sizes` are those of `part`.
pub fn insert_slice(
    builder: Builder,
    part: Value,
    whole: Value,
    [offsets, sizes, strides]: [&[Value]; 3],
) -> Value {
    let (context, ty) = (builder.context(), part.ty());
    let unknown = context.sizes_attr(&vec![None; ty.rank()]);
    builder
        .op("tensor.insert_slice")
        .segments(&[&[part], &[whole], offsets, &dynamic(ty, sizes), strides])
        .attr("static_offsets", unknown)
        .attr("static_sizes", context.sizes_attr(&ty.shape()))
        .attr("static_strides", unknown)
        .value(whole.ty())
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
        builder
            .op("tensor.expand_shape")
            .operands(&[vec![source], dynamic(ty, sizes)].concat())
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

/// Has the launch plan stop unless `indices` are those of an element of `tensor`.
pub fn assert_inside(builder: Builder, tensor: Value, indices: &[Value]) {
    for (&index, size) in indices.iter().zip(builder.sizes(tensor)) {
        assert_below(builder, index, size);
    }
}

/// Has the launch plan stop unless `index` lies inside an axis of `size`.
pub fn assert_below(builder: Builder, index: Value, size: Value) {
    let constants = index.constant_int().zip(size.constant_int());
    if !constants.is_some_and(|(index, size)| (0..size).contains(&index)) {
        builder.assert(builder.compare(Compare::Ult, index, size), OUT_OF_BOUNDS);
    }
}
