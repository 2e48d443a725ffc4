//! Operators that give or change a shape, and those that repeat or reorder elements.

use mtlc_ir::Result;

use super::Operator;
use crate::{
    node::{Node, unmarked},
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("Shape", 1, shape),
    ("Size", 1, |node| {
        Ok(vec![Tensor::of_sizes(node.at, &[node.input(0)?.count()]).reshape(node.at, &[])])
    }),
    ("Reshape", 1, reshape),
    ("Flatten", 1, flatten),
    ("Squeeze", 1, squeeze),
    ("Unsqueeze", 1, unsqueeze),
    ("Transpose", 1, transpose),
    ("Expand", 8, |node| {
        let (input, wanted) = (node.input(0)?, node.counts_in(node.input(1)?)?);
        Ok(vec![node.expand(input, &node.common_sizes(&[&input.sizes, &wanted])?)?])
    }),
    ("Tile", 6, tile),
    ("DepthToSpace", 1, depth_to_space),
    ("SpaceToDepth", 1, space_to_depth),
];

fn shape(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let sizes = &node.input(0)?.sizes;
    let rank = sizes.len() as i64;
    let clamp = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let (start, end) = (clamp(node.int_or("start", 0)?), clamp(node.int_or("end", rank)?));
    Ok(vec![Tensor::of_sizes(node.at, &sizes[start..end.max(start)])])
}

/// In the new shape, -1 stands for what is left, and 0 for the input's size unless `allowzero` is set.
fn reshape(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, stated) = (node.input(0)?, node.required_list(1, "shape")?);
    let problem = format!("{input} cannot take the shape {stated:?}");
    let copies = !node.flag("allowzero", false)?;
    let copied = |(axis, &size): (usize, &Size)| match input.sizes.get(axis).filter(|_| copies) {
        Some(&old) => size.equals(0).select(old, size),
        None => size,
    };
    let strict = Vec::from_iter(stated.iter().enumerate().map(copied));

    // An expression of other tensors' sizes is meant as a size. Taken as one, it stays equal to them.
    let is_derived = node.optional(1)?.is_none_or(|list| list.known().is_some());
    let is_literal = |size: &Size| is_derived && size.fixed().is_none();
    let pick =
        |(stated, &strict): (&Size, &Size)| if is_literal(stated) { *stated } else { strict };
    let mut sizes = Vec::from_iter(stated.iter().zip(&strict).map(pick));
    let is_open = |size: &Size| if is_literal(size) { Size::ZERO } else { size.equals(-1) };
    let open = Vec::from_iter(stated.iter().map(is_open));
    let open_count: Size = open.iter().sum();
    node.at_most(open_count, 1, &problem)?;
    if sizes != strict {
        // Where ONNX's reading of a zero gives another shape, the call fails.
        let same = sizes.iter().zip(&strict).fold(Size::ONE, |all, (a, &b)| all.and(a.equals(b)));
        let fits = open_count.or(strict.iter().product::<Size>().equals(input.count()));
        node.require(same.or(fits.negated()), &format!("{problem} where a size is zero"))?;
    }

    if open_count != 0 {
        let others: Size =
            sizes.iter().zip(&open).map(|(&size, open)| open.select(1, size)).product();
        let exact = input.count().exactly_over(others);
        if exact.is_none() {
            node.require(open_count.and(others.equals(0)).negated(), &problem)?;
        }
        let rest = exact.unwrap_or_else(|| input.count().floor_div(others.max(1)));
        sizes.iter_mut().zip(&open).for_each(|(size, open)| *size = open.select(rest, *size));
    }
    sizes.iter().try_for_each(|&size| node.at_most(0, size, &problem))?;
    node.require(sizes.iter().product::<Size>().equals(input.count()), &problem)?;
    Ok(vec![input.reshape(node.at, &sizes)])
}

fn flatten(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, axis) = (node.input(0)?, node.int_or("axis", 1)?);
    let rank = input.rank();
    let axis = if axis == rank as i64 { rank } else { node.axis(axis, rank)? };
    let (outer, inner) = input.sizes.split_at(axis);
    Ok(vec![input.reshape(node.at, &[outer.iter().product(), inner.iter().product()])])
}

fn squeeze(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    let Some(listed) = node.list(1, "axes")?.filter(|listed| !listed.is_empty()) else {
        return Ok(vec![input.reshape(node.at, &without_ones(node, input)?)]);
    };
    let axes = node.listed_axes(&listed, input.rank())?;
    let problem = format!("the axes {listed:?} of {input} do not all have size one");
    for (size, axis) in input.sizes.iter().zip(0..) {
        node.require(size.equals(1).or(axes.contains(axis).negated()), &problem)?;
    }
    Ok(vec![input.reshape(node.at, &axes.removed_from(&input.sizes))])
}

/// A rank is fixed when compiling. So dynamic sizes stay, unless the file states a lower rank.
fn without_ones(node: &Node<'_>, input: &Tensor) -> Result<Vec<Size>> {
    let kept = Vec::from_iter(input.sizes.iter().copied().filter(|&size| size != 1));
    let rank = node.declared_shape(0).map_or(kept.len(), |shape| shape.len().min(kept.len()));
    let marks = Vec::from_iter(kept.iter().map(|size| size.equals(1)));
    let problem = format!(
        "without `axes`, the rank of the result depends on the sizes of {input}, and it was compiled \
         for rank {rank}; fix those sizes with `--dim NAME=N`"
    );
    node.require(marks.iter().sum::<Size>().equals((kept.len() - rank) as i64), &problem)?;
    Ok(unmarked(&kept, &marks, kept.len() - rank))
}

fn unsqueeze(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, listed) = (node.input(0)?, node.required_list(1, "axes")?);
    let rank = input.rank() + listed.len();
    let axes = node.listed_axes(&listed, rank)?;
    let size = |axis: usize| {
        let source = Size::from(axis as i64) - axes.before(axis);
        let old = input.sizes.iter().zip(0..);
        let old =
            old.fold(Size::ONE, |other, (&size, place)| source.equals(place).select(size, other));
        axes.contains(axis as i64).select(1, old)
    };
    Ok(vec![input.reshape(node.at, &Vec::from_iter((0..rank).map(size)))])
}

fn transpose(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    let reversed = || (0..input.rank() as i64).rev().collect();
    let order = node.axes(&node.ints("perm")?.unwrap_or_else(reversed), input.rank())?;
    node.check(order.len() == input.rank(), || format!("`perm` must list each axis of {input}"))?;
    // Moving axes of size one moves no element.
    if order.iter().filter(|&&axis| input.sizes[axis] != 1).is_sorted() {
        let sizes = Vec::from_iter(order.iter().map(|&axis| input.sizes[axis]));
        return Ok(vec![input.reshape(node.at, &sizes)]);
    }
    Ok(vec![input.transpose(node.at, &order)])
}

fn tile(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, repeats) = (node.input(0)?, node.counts_in(node.input(1)?)?);
    node.check(repeats.len() == input.rank(), || {
        format!("expected a count for each axis of {input}")
    })?;
    let (mut split, mut loops, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for (&size, repeats) in input.sizes.iter().zip(repeats) {
        split.extend((repeats != 1).then_some(repeats));
        loops.push(split.len());
        split.push(size);
        sizes.push(size * repeats);
    }
    let copies = Tensor::map(node.at, input.element, &split, &[input.along(loops)], |_, x| x[0]);
    Ok(vec![copies.reshape(node.at, &sizes)])
}

/// The side of a block, and whether the channel is outermost in the depth.
fn blocks(node: &Node<'_>) -> Result<(Size, bool)> {
    let side = node.required("blocksize", Node::int)?;
    node.check((1..1 << 15).contains(&side), || format!("a block cannot have the side {side}"))?;
    Ok((side.into(), node.case("mode", &["DCR", "CRD"])? == "CRD"))
}

fn divided(node: &Node<'_>, size: Size, by: Size) -> Result<Size> {
    let quotient = size.floor_div(by);
    node.require((quotient * by).equals(size), &format!("the size {size} is no multiple of {by}"))?;
    Ok(quotient)
}

fn depth_to_space(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input, (side, is_outermost)) = (node.at, node.ranked(0, 4)?, blocks(node)?);
    let [batch, depth, height, width] = [0, 1, 2, 3].map(|axis| input.sizes[axis]);
    let channels = divided(node, depth, side * side)?;
    let (split, order) = match is_outermost {
        true => ([batch, channels, side, side, height, width], [0, 1, 4, 2, 5, 3]),
        false => ([batch, side, side, channels, height, width], [0, 3, 4, 1, 5, 2]),
    };
    let moved = input.reshape(at, &split).transpose(at, &order);
    Ok(vec![moved.reshape(at, &[batch, channels, height * side, width * side])])
}

fn space_to_depth(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input, (side, is_outermost)) = (node.at, node.ranked(0, 4)?, blocks(node)?);
    let [batch, channels, height, width] = [0, 1, 2, 3].map(|axis| input.sizes[axis]);
    let (rows, columns) = (divided(node, height, side)?, divided(node, width, side)?);
    let order = if is_outermost { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    let moved =
        input.reshape(at, &[batch, channels, rows, side, columns, side]).transpose(at, &order);
    Ok(vec![moved.reshape(at, &[batch, channels * side * side, rows, columns])])
}
