//! onnxruntime's weights of 2, 4 and 8 bits, with a scale for each block.

use mtlc_ir::{AffineOperator, Builder, Compare, Result};

use super::linear::Quantization;
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                Int, Signed, arranged, as_index, counter, expect_sizes, floats, index, int,
                integers, loop_with, plus, positive, with_axes,
            },
            products::matmul,
        },
    },
    size::Size,
    tensor::{Tensor, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("com.microsoft.MatMulNBits", 1, product),
    ("com.microsoft.MatMulBnb4", 1, product_by_table),
    ("com.microsoft.GatherBlockQuantized", 1, gather),
];

/// The numbers for which bitsandbytes' codes stand: its FP4, and its NF4.
#[rustfmt::skip]
const TABLES: [[f64; 16]; 2] = [
    [0.0, 1.0 / 192.0, 2.0 / 3.0, 1.0, 1.0 / 3.0, 0.5, 1.0 / 6.0, 0.25,
     -0.0, -1.0 / 192.0, -2.0 / 3.0, -1.0, -1.0 / 3.0, -0.5, -1.0 / 6.0, -0.25],
    [-1.0, -0.696_192_8, -0.525_073_05, -0.394_917_5, -0.284_441_38, -0.184_773_43, -0.091_050_036, 0.0,
     0.079_580_3, 0.160_930_2, 0.246_112_3, 0.337_915_24, 0.440_709_83, 0.562_617, 0.722_956_84, 1.0],
];

/// The number in `table` at `code`.
pub fn look_up(code: Int, table: &[f64], element: Element) -> mtlc_ir::Value {
    let number = |place: usize| element.constant(code.at, table[place]);
    code.at.pick(code.value, 1..table.len(), number(0), number)
}

fn bits_of(node: &Node<'_>) -> Result<i64> {
    let bits = node.int_or("bits", 4)?;
    match bits {
        2 | 4 | 8 => Ok(bits),
        _ => {
            Err(node.unsupported(format!("mtlc reads levels of 2, 4 or 8 bits, and not of {bits}")))
        }
    }
}

/// The first `count` fields of `bits` in each row of `bytes`, the first in the low bits, as `to`.
fn unpacked(at: Builder, bytes: &Tensor, bits: i64, count: Size, to: Element) -> Tensor {
    let (last, mut sizes, mut map) = (bytes.rank() - 1, bytes.sizes.clone(), dims(0..bytes.rank()));
    if bits == 8 {
        return bytes.narrow(at, last, Size::ZERO, count).cast(at, to);
    }
    (sizes[last], map[last]) = (count, loop_with(last, AffineOperator::FloorDiv, 8 / bits));
    Tensor::map(at, to, &sizes, &[(bytes.value, map)], |at, byte| {
        let field = counter(at, last).binary("arith.remui", 8 / bits).value;
        let shift = int(at, at.cast("arith.index_cast", field, byte[0].ty())) * bits;
        Element::U8.cast(at, ((int(at, byte[0]) >> shift) & ((1 << bits) - 1)).value, to)
    })
}

/// The zero points of unsigned levels, in the sizes and the type of `scales`: packed bytes, floats,
/// or else the middle of the range.
fn zero_points(
    node: &Node<'_>,
    given: Option<&Tensor>,
    scales: &Tensor,
    bits: i64,
) -> Result<Tensor> {
    let (at, last) = (node.at, scales.rank() - 1);
    match given {
        None => Ok(Tensor::splat(at, scales.element, &scales.sizes, f64::from(1 << (bits - 1)))),
        Some(bytes) if bytes.element == Element::U8 => {
            let sizes =
                [&scales.sizes[..last], &[(scales.sizes[last] * bits).ceil_div(8)]].concat();
            let bytes = arranged(node, bytes, &sizes, "the zero points")?;
            Ok(unpacked(at, &bytes, bits, scales.sizes[last], scales.element))
        }
        Some(floats) => arranged(node, floats, &scales.sizes, "the zero points"),
    }
}

fn bytes<'a>(node: &'a Node<'_>, number: usize) -> Result<&'a Tensor> {
    let input = node.input(number)?;
    node.check(input.element == Element::U8, || {
        format!("input {number} must be uint8, but is {input}")
    })?;
    Ok(input)
}

fn product(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, bits) = (node.at, floats(node, 0, 1)?, bits_of(node)?);
    if node.flag("weight_prepacked", false)? {
        return Err(
            node.unsupported("the weights are laid out for one of onnxruntime's CUDA kernels")
        );
    }
    let [depth, width] = [positive(node, "K", None)?, positive(node, "N", None)?].map(Size::from);
    let block = positive(node, "block_size", None)?;
    node.check(block % 8 == 0, || "attribute `block_size` must be a multiple of 8")?;
    let blocks = depth.ceil_div(block);
    let packed =
        arranged(node, bytes(node, 1)?, &[width, blocks * (block * bits / 8)], "the weights")?;
    let scales = arranged(node, floats(node, 2, 1)?, &[width, blocks], "the scales")?;
    let zeros = zero_points(node, node.optional(3)?, &scales, bits)?;
    let quantization = match node.optional(4)? {
        None => Quantization::in_blocks(&scales, Some(&zeros), 1, block)?,
        Some(groups) => {
            let groups = integers(node, groups)?;
            let groups = groups.reshape(at, &[groups.count()]).narrow(at, 0, Size::ZERO, depth);
            Quantization::new(&scales, Some(&zeros), |table| {
                let chosen = Tensor::map(
                    at,
                    table.element,
                    &[width, depth],
                    &[groups.along([1])],
                    |at, group| table.read(at, &[counter(at, 0).value, at.as_index(group[0])]),
                );
                Ok(chosen.each())
            })?
        }
    };
    let weights =
        quantization.dequantize(at, &unpacked(at, &packed, bits, depth, x.element), x.element);
    let sums = matmul(node, x, &weights.transpose(at, &[1, 0]))?;
    Ok(vec![plus(node, &sums, &[node.optional(5)?])?.cast(at, x.element)])
}

/// Blocks run on from one row into the next, and the first code of a byte is in its high bits.
fn product_by_table(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, block) = (node.at, floats(node, 0, 1)?, positive(node, "block_size", None)?);
    let sizes = [positive(node, "N", None)?, positive(node, "K", None)?].map(Size::from);
    let (count, kind) = (sizes[0] * sizes[1], node.required("quant_type", Node::int)?);
    let table = TABLES
        .get(kind as usize)
        .ok_or_else(|| node.invalid("attribute `quant_type` must be 0 or 1"))?;
    let packed = arranged(node, bytes(node, 1)?, &[count.ceil_div(2)], "the weights")?;
    let scales = arranged(node, floats(node, 2, 1)?, &[count.ceil_div(block)], "the scales")?;
    let operands = [(packed.value, vec![loop_with(0, AffineOperator::FloorDiv, 2)])];
    let numbers = Tensor::map(at, x.element, &[count], &operands, |at, byte| {
        let byte = int(at, byte[0]);
        let is_first = counter(at, 0).binary("arith.remui", 2).is(Compare::Eq, 0);
        look_up(is_first.select(byte >> 4, byte & 15), table, x.element)
    });
    let weights =
        Quantization::in_blocks(&scales, None, 0, block)?.dequantize(at, &numbers, x.element);
    let order = if node.flag("transB", true)? { [1, 0] } else { [0, 1] };
    Ok(vec![
        matmul(node, x, &weights.reshape(at, &sizes).transpose(at, &order))?.cast(at, x.element),
    ])
}

/// An index out of range gives zeros.
fn gather(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, data, indices) = (node.at, with_axes(node, 0, 1)?, integers(node, node.input(1)?)?);
    let (scales, given, rank) = (floats(node, 2, 1)?, node.optional(3)?, data.rank());
    let axis = node.axis(node.int_or("gather_axis", 0)?, rank)?;
    let blocked = node.axis(node.int_or("quantize_axis", 1)?, rank)?;
    let (block, to) = (positive(node, "block_size", Some(128))?, scales.element);
    let (levels, zeros) = if data.element == Element::U8 {
        let bits = bits_of(node)?;
        let levels = unpacked(at, data, bits, data.sizes[rank - 1] * (8 / bits), to);
        (levels, Some(zero_points(node, given, scales, bits)?))
    } else {
        (
            data.clone(),
            given.map(|it| arranged(node, it, &scales.sizes, "the zero points")).transpose()?,
        )
    };
    let mut sizes = levels.sizes.clone();
    sizes[blocked] = sizes[blocked].ceil_div(block);
    expect_sizes(node, scales, &sizes, "the scales")?;
    let table = Quantization::in_blocks(scales, zeros.as_ref(), blocked, block)?
        .dequantize(at, &levels, to);

    let (listed, rows) = (axis..axis + indices.rank(), table.sizes[axis]);
    let sizes = [&table.sizes[..axis], &indices.sizes, &table.sizes[axis + 1..]].concat();
    Ok(vec![Tensor::map(at, to, &sizes, &[indices.along(listed.clone())], |at, row| {
        let (row, count) = (as_index(at, row[0]), index(at, rows));
        let row = row.is(Compare::Slt, 0).select(row + count, row);
        let mut place = Vec::from_iter((0..sizes.len()).map(|dim| counter(at, dim).value));
        place.splice(listed, [row.max(Signed, 0).min(Signed, index(at, rows - 1)).value]);
        at.select(row.is(Compare::Ult, count).value, table.read(at, &place), to.constant(at, 0.0))
    })])
}
