//! `GridSample`, `AffineGrid` and `DeformConv`.

use mtlc_ir::{Result, Value};

use super::taps::{Tap, cubic_taps, interpolated, linear_taps, whole};
use crate::{
    element::Element::F32,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                Float, Int, Scalar, Signed, counter, expect_sizes, float, floats, index, int,
                join_axes, positive, read_float, real, share, split_axis, word, working_type,
            },
            products::{Factor, contract},
            windows::convolution::{window_of, with_bias},
        },
    },
    size::Size,
    tensor::{Tensor, build},
};

pub const OPERATORS: &[Operator] = &[
    ("GridSample", 16, sample),
    ("com.microsoft.GridSample", 1, sample),
    ("AffineGrid", 20, affine_grid),
    ("DeformConv", 19, deformed_convolution),
];

/// Each result reads the number of taps to this power.
const MOST_AXES: usize = 4;

fn image<'a>(node: &'a Node<'_>) -> Result<&'a Tensor> {
    let x = floats(node, 0, 3)?;
    match x.rank() - 2 {
        ..=MOST_AXES => Ok(x),
        _ => Err(node.unsupported(format!("mtlc samples images of at most {MOST_AXES} axes"))),
    }
}

fn sample(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let x = image(node)?;
    let (rank, grid) = (x.rank() - 2, node.ranked(1, x.rank())?);
    let places = &grid.sizes[1..=rank];
    expect_sizes(
        node,
        grid,
        &[&x.sizes[..1], places, &[(rank as i64).into()]].concat(),
        "the grid",
    )?;
    let mode = node.case("mode", &["linear", "nearest", "cubic", "bilinear", "bicubic"])?;
    let padding = node.case("padding_mode", &["zeros", "border", "reflection"])?;
    let aligns = node.flag("align_corners", false)?;

    let taps = |unit: Float, size: Size| {
        let count = real(index(unit.at, size));
        let mut x = if aligns {
            (unit + 1.0) / 2.0 * (count - 1.0)
        } else {
            ((unit + 1.0) * count - 1.0) / 2.0
        };
        if padding == "border" && !mode.ends_with("cubic") {
            x = x.min(count - 1.0).max(0.0);
        }
        let mut taps = match mode {
            "nearest" => {
                vec![Tap { place: whole(x.unary("math.roundeven")), weight: x.number(1.0) }]
            }
            "linear" | "bilinear" => linear_taps(x),
            _ => cubic_taps(x),
        };
        if padding == "reflection" {
            taps.iter_mut().for_each(|tap| tap.place = reflected(tap.place, size, aligns));
        }
        taps
    };
    Ok(vec![Tensor::generate(
        node.at,
        x.element,
        &[&x.sizes[..2], places].concat(),
        |at, place| {
            let along = |axis: usize| {
                let component =
                    [&place[..1], &place[2..], &[at.index((rank - 1 - axis) as i64)]].concat();
                taps(
                    float(at, grid.element.cast(at, grid.read(at, &component), F32)),
                    x.sizes[2 + axis],
                )
            };
            let sum = interpolated(
                x,
                &place[..2],
                &Vec::from_iter((0..rank).map(along)),
                padding == "zeros",
            );
            sum.narrow(x.element.ty(at)).value
        },
    )])
}

/// `place` mirrored into an axis of `size`, at the middles of its end pixels or else at their edges.
fn reflected(place: Int, size: Size, at_middles: bool) -> Int {
    let (period, repeat) =
        if at_middles { ((size * 2 - 2).max(1), 0) } else { ((size * 2).max(1), 1) };
    let period = word(place.at, period);
    let phase = place.max(Signed, place.number(-repeat) - place).binary("arith.remui", period);
    phase.min(Signed, period - phase - repeat)
}

fn affine_grid(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (theta, image) = (floats(node, 0, 3)?, node.sizes_in(node.input(1)?)?);
    node.check(matches!(image.len(), 4 | 5), || "the size must have 4 or 5 numbers")?;
    image.iter().try_for_each(|&size| node.at_most(0, size, "a size is negative"))?;
    let (rank, aligns) = (image.len() - 2, node.flag("align_corners", false)?);
    let components = Size::from(rank as i64);
    expect_sizes(node, theta, &[image[0], components, components + 1], "theta")?;
    let sizes = [&theta.sizes[..1], &image[2..], &[components]].concat();
    Ok(vec![Tensor::generate(node.at, theta.element, &sizes, |at, place| {
        let entry = |column: usize| {
            read_float(at, theta, &[place[0], place[rank + 1], at.index(column as i64)])
        };
        let term = |axis: usize| {
            let (own, count) =
                (real(int(at, place[1 + axis])) * 2.0, real(index(at, image[2 + axis])));
            let unit =
                if aligns { own / (count - 1.0).max(1.0) } else { (own + 1.0) / count } - 1.0;
            let factor = entry(rank - 1 - axis);
            factor * unit.narrow(factor.ty())
        };
        (0..rank).fold(entry(rank), |sum, axis| sum + term(axis)).narrow(theta.element.ty(at)).value
    })])
}

/// Samples the image for each tap and place, and multiplies that by the weights.
fn deformed_convolution(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, weights, offsets) = (node.at, image(node)?, node.input(1)?, floats(node, 2, 3)?);
    let (window, element) = (window_of(node, x, weights)?, node.same_element(&[x, weights])?);
    let (rank, kernel, places) =
        (x.rank() - 2, &weights.sizes[2..], window.each(|slide| slide.count));
    let (groups, sets) =
        (positive(node, "group", Some(1))?, positive(node, "offset_group", Some(1))?);
    node.agree(
        x.sizes[1],
        weights.sizes[1] * groups,
        "the channels of the image and of the weights",
    )?;
    let (in_set, taps) =
        (share(node, x.sizes[1], sets, "channels")?, kernel.iter().product::<Size>());
    let for_each_tap =
        |count: usize| [&[x.sizes[0], taps * sets * count as i64], &places[..]].concat();
    expect_sizes(node, offsets, &for_each_tap(rank), "the offsets")?;
    let mask = node.optional(4)?;
    mask.map_or(Ok(()), |mask| expect_sizes(node, mask, &for_each_tap(1), "the mask"))?;

    let (work, sizes) = (working_type(&[x]), [&x.sizes[..2], kernel, &places].concat());
    let samples = Tensor::generate(at, work, &sizes, |at, place| {
        let tap = int(at, build::linearize(at, &place[2..2 + rank], &Size::values(at, kernel)));
        let row =
            counter(at, 1).binary("arith.divui", index(at, in_set.max(1))) * index(at, taps) + tap;
        let beside =
            |row: Int| -> Vec<Value> { [&[place[0], row.value], &place[2 + rank..]].concat() };
        let along = |axis: usize| {
            let source =
                window.slides[axis].source(counter(at, 2 + rank + axis), counter(at, 2 + axis));
            let offset = read_float(at, offsets, &beside(row * rank as i64 + axis as i64));
            linear_taps(real(source) + offset.narrow(F32.ty(at)))
        };
        let sample = interpolated(x, &place[..2], &Vec::from_iter((0..rank).map(along)), true);
        mask.map_or(sample, |mask| sample * read_float(at, mask, &beside(row)).narrow(sample.ty()))
            .value
    });

    let terms = weights.sizes[1] * taps;
    let columns = samples.reshape(at, &[x.sizes[0], groups.into(), terms, places.iter().product()]);
    let filters =
        split_axis(node, &weights.reshape(at, &[weights.sizes[0], terms]), 0, groups, "filters")?;
    let factors = [Factor::along(&filters, [1, 2, 4]), Factor::along(&columns, [0, 1, 4, 3])];
    let sums = contract(
        at,
        work,
        &[x.sizes[0], groups.into(), filters.sizes[1], columns.sizes[3]],
        1,
        factors,
    );
    let sums = join_axes(at, &sums, 1)
        .reshape(at, &[&[x.sizes[0], weights.sizes[0]], &places[..]].concat());
    Ok(vec![with_bias(node, &sums, node.optional(3)?)?.cast(at, element)])
}
