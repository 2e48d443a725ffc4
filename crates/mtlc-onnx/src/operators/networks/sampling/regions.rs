//! Pooling over regions of interest.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::taps::{clamped, linear_taps, weighted, whole};
use crate::{
    element::Element::F32,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                Float, Scalar, Signed, expect_sizes, float, index, int, integers, positive,
                read_float, real, repeat, word, working_type,
            },
            windows::window::list,
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[("RoiAlign", 10, align), ("MaxRoiPool", 1, maximum)];

/// The most samples along a side of a bin, so that a huge region does not stall the GPU.
const MOST_SAMPLES: i64 = 1 << 12;

/// The image, and the regions with their `columns`.
fn inputs<'a>(node: &'a Node<'_>, columns: i64) -> Result<[&'a Tensor; 2]> {
    let (x, regions) = (node.ranked(0, 4)?, node.ranked(1, 2)?);
    node.expect_floats(x)?;
    expect_sizes(node, regions, &[regions.sizes[0], columns.into()], "the regions")?;
    Ok([x, regions])
}

fn entry(at: Builder, regions: &Tensor, row: Value, column: usize) -> Float {
    float(at, regions.element.cast(at, regions.read(at, &[row, at.index(column as i64)]), F32))
}

fn align(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let ([x, regions], images) = (inputs(node, 4)?, integers(node, node.input(2)?)?);
    expect_sizes(node, &images, &regions.sizes[..1], "batch_indices")?;
    let bins =
        [positive(node, "output_height", Some(1))?, positive(node, "output_width", Some(1))?];
    let (scale, stated) =
        (node.float_or("spatial_scale", 1.0)? as f32, node.int_or("sampling_ratio", 0)?);
    let modes = if node.opset < 16 {
        ["output_half_pixel", "half_pixel"]
    } else {
        ["half_pixel", "output_half_pixel"]
    };
    let is_shifted = node.case("coordinate_transformation_mode", &modes)? == "half_pixel";
    let is_average = node.case("mode", &["avg", "max"])? == "avg";
    node.check(stated <= MOST_SAMPLES, || {
        format!("attribute `sampling_ratio` is over {MOST_SAMPLES}")
    })?;

    let sizes = [regions.sizes[0], x.sizes[1], bins[0].into(), bins[1].into()];
    Ok(vec![Tensor::generate(node.at, x.element, &sizes, |at, place| {
        // For each axis: where the bin starts, its length, and its samples.
        let sides = [0, 1].map(|axis| {
            let shift = if is_shifted { 0.5 } else { 0.0 };
            let [start, end] =
                [1, 3].map(|column| entry(at, regions, place[0], column - axis) * scale - shift);
            let bin =
                if is_shifted { end - start } else { (end - start).max(1.0) } / bins[axis] as f32;
            let mut count = whole(bin.unary("math.ceil"));
            if stated > 0 {
                count = count.number(stated);
            } else {
                at.assert(
                    count.is(Compare::Sle, MOST_SAMPLES).value,
                    "a region is far larger than the image",
                );
                count = count.clamp(0, MOST_SAMPLES);
            }
            (start + real(int(at, place[2 + axis])) * bin, bin, count)
        });
        let outer = [at.as_index(images.read(at, &place[..1])), place[1]];
        let zero = float(at, working_type(&[x]).constant(at, 0.0));
        let start = if is_average { zero } else { zero.number(f32::NEG_INFINITY) };
        let [total] = repeat(sides[0].2, [start], |row, total| {
            repeat(int(row.at, sides[1].2.value), total, |column, [total]| {
                let at = column.at;
                let points = [(0, row), (1, column)].map(|(axis, step)| {
                    let ((start, bin, count), size) =
                        (sides[axis], real(index(at, x.sizes[2 + axis])));
                    let point = (real(int(at, step.value)) + 0.5) * bin
                        / real(int(at, count.value))
                        + start;
                    (
                        linear_taps(point.min(size - 1.0).max(0.0)),
                        point.is("oge", -1.0) & point.is("ole", size),
                    )
                });
                let is_near = points[0].1 & points[1].1;
                let terms = weighted(x, &outer, &points.map(|point| point.0), false);
                let join = |a: Float, b: Float| if is_average { a + b } else { a.max(b) };
                let sample = terms[1..].iter().copied().fold(terms[0], join);
                [join(is_near.select(sample, sample.number(0.0)), total)]
            })
        });
        let count = sides[0].2 * sides[1].2;
        let result = if is_average { total / real(count).narrow(total.ty()) } else { total };
        count.is(Compare::Eq, 0).select(0.0, result).narrow(x.element.ty(at)).value
    })])
}

fn maximum(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let [x, regions] = inputs(node, 5)?;
    node.required("pooled_shape", Node::ints)?;
    let (bins, scale) =
        (list(node, "pooled_shape", 2, 1)?, node.float_or("spatial_scale", 1.0)? as f32);
    let sizes: [Size; 4] = [regions.sizes[0], x.sizes[1], bins[0].into(), bins[1].into()];
    Ok(vec![Tensor::generate(node.at, x.element, &sizes, |at, place| {
        // For each axis: the first pixel of the bin, and how many it has.
        let [(top, height), (left, width)] = [0, 1].map(|axis| {
            let [first, last] = [2, 4].map(|column| {
                (entry(at, regions, place[0], column - axis) * scale).unary("math.round")
            });
            let (bin, own) =
                ((last - first + 1.0).max(1.0) / bins[axis] as f32, real(int(at, place[2 + axis])));
            let ends = [(own * bin).unary("math.floor"), ((own + 1.0) * bin).unary("math.ceil")];
            let [start, end] = ends
                .map(|end| whole(end + first))
                .map(|end| end.min(Signed, word(end.at, x.sizes[2 + axis])).max(Signed, 0));
            (start, (end - start).max(Signed, 0))
        });
        let image = at.as_index(whole(entry(at, regions, place[0], 0)).value);
        let lowest = float(at, working_type(&[x]).constant(at, f64::NEG_INFINITY));
        let [largest] = repeat(height, [lowest], |row, largest| {
            repeat(int(row.at, width.value), largest, |column, [largest]| {
                let at = column.at;
                let (row, column) = (
                    clamped(int(at, row.value) + top, x.sizes[2]),
                    clamped(column + left, x.sizes[3]),
                );
                [read_float(at, x, &[image, place[1], row, column]).max(largest)]
            })
        });
        (height * width).is(Compare::Eq, 0).select(0.0, largest).narrow(x.element.ty(at)).value
    })])
}
