//! The operators that undo a sliding window.

use mtlc_ir::{Builder, Compare, Result};

use super::{
    convolution::{expect_kernel, with_bias},
    window::{Slide, Window, kernel_shape, list},
};
use crate::{
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                Flag, Int, Signed, counter, expect_sizes, floats, index, integers, join_axes,
                positive, scattered, share, with_axes,
            },
            products::{Factor, contract},
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("ConvTranspose", 1, convolution),
    ("Col2Im", 18, columns_to_image),
    ("MaxUnpool", 9, unpool),
];

/// Multiplies each pixel by each tap, and then adds up what lands on each result. So no zeros are
/// inserted, which would cost time and make NaN of an infinity.
fn convolution(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, weights) = (node.at, floats(node, 0, 3)?, node.input(1)?);
    let (element, rank) = (node.same_element(&[x, weights])?, x.rank() - 2);
    expect_kernel(node, x, weights)?;
    let channels =
        node.agree(x.sizes[1], weights.sizes[0], "the channels of the image and of the weights")?;
    let mut window = Window::stated(node, &weights.sizes[2..])?;
    let extra = list(node, "output_padding", rank, 0)?;
    let stated = node.ints("output_shape")?.filter(|sizes| !sizes.is_empty());
    node.check(
        stated.as_ref().is_none_or(|it| it.len() >= rank),
        || "attribute `output_shape` is too short",
    )?;
    for (axis, slide) in window.slides.iter_mut().enumerate() {
        slide.count = x.sizes[2 + axis];
        let full = slide.reach() + extra[axis];
        let wanted = match &stated {
            Some(sizes) => Some(sizes[sizes.len() - rank + axis].into()),
            None => window.auto_pad.starts_with("SAME").then(|| slide.count * slide.stride),
        };
        if let Some(wanted) = wanted {
            slide.spread_padding((full - wanted).max(0), window.auto_pad == "SAME_UPPER");
        }
        slide.size = wanted.unwrap_or(full - slide.padding[0] - slide.padding[1]);
        node.at_most(0, slide.size, "the padding is larger than the result")?;
    }

    // The loops are the batch, the group, its filter, the taps, the pixels and the group's channel.
    let groups = positive(node, "group", Some(1))?;
    let grouped = [groups.into(), share(node, channels, groups, "channels")?];
    let image = x.reshape(at, &[&x.sizes[..1], &grouped, &x.sizes[2..]].concat());
    let filters = weights.reshape(at, &[&grouped, &weights.sizes[1..]].concat());
    let (pixels, channel) = (3 + rank, 3 + 2 * rank);
    let factors = [
        Factor::along(&image, [0, 1, channel].into_iter().chain(pixels..channel)),
        Factor::along(&filters, [1, channel].into_iter().chain(2..pixels)),
    ];
    let sizes = [&image.sizes[..2], &weights.sizes[1..], &x.sizes[2..]].concat();
    let patches = join_axes(at, &contract(at, element.computed(), &sizes, 1, factors), 1);
    Ok(vec![
        with_bias(node, &overlaid(at, &patches, &window), node.optional(2)?)?.cast(at, element),
    ])
}

fn columns_to_image(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x) = (node.at, node.ranked(0, 3)?);
    let (image, kernel) = (node.sizes_in(node.input(1)?)?, node.sizes_in(node.input(2)?)?);
    image.iter().try_for_each(|&size| node.at_most(0, size, "a size of the image is negative"))?;
    let window = Window::new(node, &image, &kernel)?;
    let channels = share(node, x.sizes[1], kernel.iter().product::<Size>(), "rows")?;
    let counts = window.each(|slide| slide.count);
    node.agree(
        x.sizes[2],
        counts.iter().product::<Size>(),
        "the columns and the places of the block",
    )?;
    let patches = x.reshape(at, &[&[x.sizes[0], channels][..], &kernel, &counts].concat());
    Ok(vec![overlaid(at, &patches, &window).cast(at, x.element)])
}

/// The image in which each element is the sum of those of `patches` that lie on it. After the batch
/// and the channel, `patches` has the axes of the kernel and then those of the window's places.
fn overlaid(at: Builder, patches: &Tensor, window: &Window) -> Tensor {
    let (sum, rank) = (patches.element.computed(), window.slides.len());
    let sizes = [&patches.sizes[..2], &window.each(|slide| slide.size)].concat();
    let tries =
        window.each(|it| if it.dilation == 1 { it.kernel.ceil_div(it.stride) } else { it.kernel });
    Tensor::sums(at, sum, &sizes, rank, &[Tensor::loops(at, 2 + rank, &tries)], |at, _| {
        let origin =
            |(axis, &slide)| origin(slide, counter(at, 2 + axis), counter(at, 2 + rank + axis));
        let origins = Vec::from_iter(window.slides.iter().enumerate().map(origin));
        let outer = [0, 1].map(|dim| counter(at, dim)).into_iter();
        let indices =
            outer.chain(origins.iter().map(|it| it.0)).chain(origins.iter().map(|it| it.1));
        let indices = Vec::from_iter(indices.map(|index| index.value));
        at.either(
            at.all(origins.iter().map(|it| it.2.value)),
            sum.ty(at),
            |at, lands| match lands {
                true => patches.element.cast(at, patches.read(at, &indices), sum),
                false => sum.constant(at, 0.0),
            },
        )
    })
}

/// The tap and the place of the window that may lie on `target`, for one `attempt`, and whether
/// they do. Without dilation, only every `stride`th tap can.
fn origin(slide: Slide, target: Int, attempt: Int) -> (Int, Int, Flag) {
    let at = target.at;
    let target = target + index(at, slide.padding[0]);
    let exists = |tap: Int, place: Int| {
        tap.is(Compare::Ult, index(at, slide.kernel))
            & place.is(Compare::Ult, index(at, slide.count))
    };
    if slide.dilation == 1 {
        let tap = target.binary("arith.remui", slide.stride) + attempt * slide.stride;
        let place = target.binary("arith.divui", slide.stride) - attempt;
        return (tap, place, exists(tap, place));
    }
    let start = target - attempt * slide.dilation;
    let place = start.max(Signed, 0).binary("arith.divui", slide.stride);
    (attempt, place, exists(attempt, place) & (place * slide.stride).is(Compare::Eq, start))
}

fn unpool(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, indices) = (node.at, with_axes(node, 0, 3)?, integers(node, node.input(1)?)?);
    expect_sizes(node, &indices, &x.sizes, "the indices")?;
    let window = Window::stated(node, &kernel_shape(node, x.rank() - 2)?)?;
    let undone = |(&slide, &count)| Slide { count, ..slide }.reach() - slide.padded_size();
    let sizes = match node.optional(2)? {
        Some(stated) => node.sizes_in(stated)?,
        None => x.sizes[..2]
            .iter()
            .copied()
            .chain(window.slides.iter().zip(&x.sizes[2..]).map(undone))
            .collect(),
    };
    sizes.iter().try_for_each(|&size| node.at_most(0, size, "a size of the result is negative"))?;
    let zeros = Tensor::splat(at, x.element, &[sizes.iter().product()], 0.0);
    let coordinates = indices.reshape(at, &[x.count(), Size::ONE]);
    Ok(vec![
        scattered(at, &zeros, &[0], &coordinates, &x.reshape(at, &[x.count()])).reshape(at, &sizes),
    ])
}
