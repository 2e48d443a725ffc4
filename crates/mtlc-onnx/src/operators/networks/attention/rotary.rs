//! Rotary embeddings.

use mtlc_ir::{AffineExpr, AffineOperator, Compare, Result};

use super::steps::{merge_heads, split_heads};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::formulas::{
            as_index, counter, expect_sizes, float, floats, int, integers, loop_with, positive,
            refuse_options, share,
        },
    },
    size::Size,
    tensor::{Tensor, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("RotaryEmbedding", 23, |node| {
        in_heads(node, None, |x| {
            let pairs = pairs(node, x.sizes[3])?;
            let angles = match node.optional(3)? {
                Some(positions) => looked_up(node, 1, &integers(node, positions)?, x, pairs)?,
                None => [node.ranked(1, 3)?.clone(), node.ranked(2, 3)?.clone()],
            };
            node.agree(angles[0].sizes[2], pairs, "the cosines and the pairs to rotate")?;
            rotated(node, x, &angles, node.flag("interleaved", false)?)
        })
    }),
    ("com.microsoft.RotaryEmbedding", 1, |node| {
        refuse_options(node, &["is_packed_batching"])?;
        in_heads(node, Some(node.ranked(2, 2)?.sizes[1] * 2), |x| {
            let mut positions = integers(node, node.input(1)?)?;
            if positions.rank() < 2 {
                positions = counted_from(node, &node.scalar(&positions)?, x)?;
            }
            let angles = looked_up(node, 2, &positions, x, pairs(node, x.sizes[3])?)?;
            rotated(node, x, &angles, node.flag("interleaved", false)?)
        })
    }),
];

/// `rotate` of the first input with an axis for its heads. `length` is that of a head, for a node that
/// does not count them.
fn in_heads(
    node: &Node<'_>,
    length: Option<Size>,
    rotate: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    let x = floats(node, 0, 3)?;
    if x.rank() > 3 {
        return Ok(vec![rotate(node.ranked(0, 4)?)?]);
    }
    let count = match length {
        Some(length) if !node.flag("num_heads", false)? => {
            let count = share(node, x.sizes[2], length, "channels")?.fixed();
            count
                .ok_or_else(|| node.unsupported("mtlc needs the number of heads when compiling"))?
        }
        _ => positive(node, "num_heads", None)?,
    };
    Ok(vec![merge_heads(node.at, &rotate(&split_heads(node, x, count)?)?)])
}

/// How many pairs of a head's `length` elements the node rotates.
fn pairs(node: &Node<'_>, length: Size) -> Result<Size> {
    let stated = node
        .flag("rotary_embedding_dim", false)?
        .then(|| positive(node, "rotary_embedding_dim", None));
    share(node, stated.transpose()?.map_or(length, Size::from), 2, "elements to rotate")
}

/// The positions of the rows of `x`, given the first. That is a scalar, or has one for each of the batch.
pub fn counted_from(node: &Node<'_>, first: &Tensor, x: &Tensor) -> Result<Tensor> {
    let operands = [node.spread(first, &x.sizes[..1])?];
    Ok(Tensor::map(node.at, Element::I64, &[x.sizes[0], x.sizes[2]], &operands, |at, first| {
        (int(at, first[0])
            + int(at, at.cast("arith.index_cast", counter(at, 1).value, first[0].ty())))
        .value
    }))
}

/// The cosines and sines for the `positions` of the rows of `x`, from input `table` and the next.
pub fn looked_up(
    node: &Node<'_>,
    table: usize,
    positions: &Tensor,
    x: &Tensor,
    pairs: Size,
) -> Result<[Tensor; 2]> {
    let sizes = [x.sizes[0], x.sizes[2], pairs];
    let rows = |number: usize| -> Result<Tensor> {
        let table = node.ranked(number, 2)?;
        node.at_most(pairs, table.sizes[1], "the table of angles has too few columns")?;
        Ok(Tensor::map(
            node.at,
            table.element,
            &sizes,
            &[node.spread(positions, &sizes[..2])?],
            |at, row| table.read(at, &[as_index(at, row[0]).value, counter(at, 2).value]),
        ))
    };
    Ok([rows(table)?, rows(table + 1)?])
}

/// `x` with the first pairs of each head turned. The `angles` are cosines and sines, with the axes
/// batch, position and pair.
pub fn rotated(
    node: &Node<'_>,
    x: &Tensor,
    angles: &[Tensor; 2],
    is_interleaved: bool,
) -> Result<Tensor> {
    let (at, pairs, work) = (node.at, angles[0].sizes[2], x.element.computed());
    node.at_most(pairs * 2, x.sizes[3], "there are more elements to rotate than a head has")?;
    expect_sizes(node, &angles[1], &angles[0].sizes, "the sines")?;
    let (side, inner) =
        if is_interleaved { (4, [pairs, 2.into()]) } else { (3, [2.into(), pairs]) };
    let turning = x.narrow(at, 3, Size::ZERO, pairs * 2);
    let paired = turning.reshape(at, &[&x.sizes[..3], &inner].concat());

    let mut partner = dims(0..5);
    partner[side] = loop_with(side, AffineOperator::Mul, -1)
        .binary(AffineOperator::Add, AffineExpr::Constant(1));
    let mut operands = vec![paired.each(), (paired.value, partner)];
    for table in angles {
        node.expect_floats(table)?;
        operands.push(node.spread(&table.unsqueeze(at, &[1, side]), &paired.sizes)?);
    }
    let turned = Tensor::map(at, x.element, &paired.sizes, &operands, |at, values| {
        let elements = [x.element, x.element, angles[0].element, angles[1].element];
        let [own, other, cosine, sine] =
            [0, 1, 2, 3].map(|n| float(at, elements[n].cast(at, values[n], work)));
        let other = counter(at, side).is(Compare::Eq, 0).select(-other, other);
        work.cast(at, (own * cosine + other * sine).value, x.element)
    });
    let rest = x.narrow(at, 3, pairs * 2, x.sizes[3] - pairs * 2);
    Ok(Tensor::concat(at, 3, &[turned.reshape(at, &turning.sizes), rest]))
}
