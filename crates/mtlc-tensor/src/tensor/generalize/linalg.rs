//! linalg's named ops as generics.

use mtlc_ir::{Builder, Compare, Op, Result, Value, shaped::Mixed, upstream};

use crate::tensor::build::{self, dims};

/// The values that replace the results of `op`, unless it stays.
pub fn rewrite(builder: Builder, op: Op) -> Result<Option<Vec<Value>>> {
    if op.operands().iter().any(|operand| operand.ty().is_memref()) {
        return Err(op
            .unsupported(format!("mtlc compiles `{}` on tensors, not on memrefs", op.name()))
            .help("compile the program as it was before bufferization"));
    }
    Ok(Some(match op.name() {
        "linalg.generic" => return Ok(None),
        "linalg.softmax" => vec![softmax(builder, op)],
        "linalg.pack" => vec![pack(builder, op)],
        "linalg.unpack" => vec![unpack(builder, op)],
        _ => structured(op)?,
    }))
}

fn structured(op: Op) -> Result<Vec<Value>> {
    let maps = upstream::indexing_maps(op)
        .ok_or_else(|| op.unsupported(format!("mtlc has no schedule for `{}`", op.name())))?;
    Ok(build::generic_like(op, op.operands(), &maps, op.results().len()).results())
}

/// `exp(x - max) / sum`, in f32.
fn softmax(builder: Builder, op: Op) -> Value {
    let (input, ty, f32) = (op.operand(0), op.result(0).ty(), builder.context().f32());
    let (rank, axis) = (ty.rank(), op.int("dimension").unwrap_or(0) as usize);
    let (each, per_row) = (dims(0..rank), dims((0..rank).filter(|&dim| dim != axis)));
    let sizes = builder.sizes(input);
    let mut row_sizes = sizes.clone();
    row_sizes.remove(axis);
    let reduce = |tensor: Value, combiner, start| {
        let init = (build::fill(builder, builder.float(f32, start), &row_sizes), per_row.clone());
        let combine = |inner: Builder, values: &[Value]| {
            vec![inner.apply(combiner, &[values[1], inner.convert_float(values[0], f32)])]
        };
        (
            build::generic(builder, rank, &[(tensor, each.clone())], &[init], combine).result(0),
            per_row.clone(),
        )
    };

    let largest = reduce(input, "arith.maxnumf", f64::NEG_INFINITY);
    let powers = build::map(
        builder,
        input.ty().with_element(f32),
        &sizes,
        &[(input, each.clone()), largest],
        |inner, values| {
            inner.apply(
                "math.exp",
                &[inner.apply("arith.subf", &[inner.convert_float(values[0], f32), values[1]])],
            )
        },
    );
    let total = reduce(powers, "arith.addf", 0.0);
    let one = builder.float(f32, 1.0);
    build::map(builder, ty, &sizes, &[(powers, each.clone()), total], |inner, values| {
        let scale = inner.apply("arith.divf", &[one, values[1]]);
        inner.convert_float(inner.apply("arith.mulf", &[values[0], scale]), ty.element())
    })
}

/// How `linalg.pack` and `linalg.unpack` tile a tensor of `rank` axes.
struct Tiling {
    /// For each outer axis of the packed tensor, the axis of the other.
    outer: Vec<usize>,
    /// For each inner axis of the packed tensor, the axis of the other and the tile's size.
    inner: Vec<(usize, Value)>,
}

impl Tiling {
    fn of(builder: Builder, op: Op, rank: usize, dynamic_tiles: &[Value]) -> Self {
        let axes = |name| op.ints(name).into_iter().map(|axis| axis as usize);
        let outer: Vec<usize> = axes("outer_dims_perm").collect();
        let tiles = builder.indices(&Mixed::list(op, "static_inner_tiles", dynamic_tiles));
        Self {
            outer: if outer.is_empty() { (0..rank).collect() } else { outer },
            inner: axes("inner_dims_pos").zip(tiles).collect(),
        }
    }
}

fn pack(builder: Builder, op: Op) -> Value {
    let (source, destination, segments) = (op.operand(0), op.operand(1), op.operand_segments());
    let rank = source.ty().rank();
    let (tiling, bounds) = (Tiling::of(builder, op, rank, &segments[3]), builder.sizes(source));
    build::generate_like(builder, destination, |inner, packed| {
        let mut indices = packed[..rank].to_vec();
        tiling.outer.iter().zip(packed).for_each(|(&axis, &index)| indices[axis] = index);
        for (&(axis, tile), &within) in tiling.inner.iter().zip(&packed[rank..]) {
            indices[axis] = inner.add(inner.mul(indices[axis], tile), within);
        }
        let Some(&padding) = segments[2].first() else {
            return build::extract(inner, source, &indices);
        };
        let inside = inner.all(
            tiling
                .inner
                .iter()
                .map(|&(axis, _)| inner.compare(Compare::Ult, indices[axis], bounds[axis])),
        );
        inner.either(inside, padding.ty(), |inner, inside| {
            if inside { build::extract(inner, source, &indices) } else { padding }
        })
    })
}

fn unpack(builder: Builder, op: Op) -> Value {
    let (source, destination) = (op.operand(0), op.operand(1));
    let tiling = Tiling::of(builder, op, destination.ty().rank(), &op.operands()[2..]);
    build::generate_like(builder, destination, |inner, indices| {
        let (mut tiles, mut within) = (indices.to_vec(), Vec::new());
        for &(axis, tile) in &tiling.inner {
            tiles[axis] = inner.apply("arith.divui", &[indices[axis], tile]);
            within.push(inner.apply("arith.remui", &[indices[axis], tile]));
        }
        build::extract(
            inner,
            source,
            &tiling.outer.iter().map(|&axis| tiles[axis]).chain(within).collect::<Vec<_>>(),
        )
    })
}
