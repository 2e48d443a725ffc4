//! Pooling.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::window::{Slide, Window, kernel_shape};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::formulas::{
            Float, Int, MAXIMUM, SUM, Scalar, Signed, compute, count_like, counter, float, floats,
            index, real, totals, with_axes, working_type,
        },
    },
    size::Size,
    tensor::{Mapped, Tensor, build, dims, indices_at},
};

pub const OPERATORS: &[Operator] = &[
    ("MaxPool", 1, maximum),
    ("AveragePool", 1, |node| {
        let x = floats(node, 0, 3)?;
        Ok(vec![average(node, x)?.cast(node.at, x.element)])
    }),
    ("LpPool", 1, |node| {
        let (x, p) = (floats(node, 0, 3)?, exponent(node)?);
        let sums = Pool::new(node, x)?.sums(|x| power(x, p));
        Ok(vec![compute(node, &[&sums], x.element, |x| root(x[0], p))?])
    }),
    ("GlobalMaxPool", 1, |node| {
        let x = floats(node, 0, 2)?;
        Ok(vec![totals(node.at, x, &image_axes(x), MAXIMUM, |x| x).cast(node.at, x.element)])
    }),
    ("GlobalAveragePool", 1, |node| {
        let x = floats(node, 0, 2)?;
        Ok(vec![global_average(node, x)?.cast(node.at, x.element)])
    }),
    ("GlobalLpPool", 1, |node| {
        let (x, p) = (floats(node, 0, 2)?, exponent(node)?);
        let sums = totals(node.at, x, &image_axes(x), SUM, |x| power(x, p));
        Ok(vec![compute(node, &[&sums], x.element, |x| root(x[0], p))?])
    }),
];

/// The loops are those of the result, and then the taps.
struct Pool<'a> {
    at: Builder,
    x: &'a Tensor,
    window: Window,
    /// Those of the result.
    sizes: Vec<Size>,
}

impl<'a> Pool<'a> {
    fn new(node: &Node<'_>, x: &'a Tensor) -> Result<Self> {
        let window = Window::new(node, &x.sizes[2..], &kernel_shape(node, x.rank() - 2)?)?;
        let sizes = [&x.sizes[..2], &window.each(|slide| slide.count)].concat();
        Ok(Self { at: node.at, x, window, sizes })
    }

    /// Folds each window into a total that begins as `start`. `step` gets the total, an element of
    /// the window, and one of `other`. The padding holds `filler`.
    fn fold(
        &self,
        (element, start): (Element, f64),
        filler: f64,
        other: Option<Mapped>,
        step: impl FnOnce(Builder, Value, &[Value]) -> Value,
    ) -> Tensor {
        let (at, rank) = (self.at, self.x.rank());
        let filler = |at| self.x.element.constant(at, filler);
        let image = self.window.over(at, self.x, filler, dims([0, 1]), [2, rank]);
        let taps = Tensor::loops(at, rank, &self.window.each(|slide| slide.kernel));
        let operands = Vec::from_iter([image].into_iter().chain(other).chain([taps]));
        Tensor::splat(at, element, &self.sizes, start).fold(
            at,
            (2 * rank - 2, dims(0..rank)),
            &operands,
            step,
        )
    }

    fn sums(&self, term: impl FnOnce(Float) -> Float) -> Tensor {
        let work = working_type(&[self.x]);
        self.fold((work, 0.0), 0.0, None, |at, sum, x| {
            at.add(sum, term(float(at, self.x.element.cast(at, x[0], work))).value)
        })
    }
}

fn maximum(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let x = with_axes(node, 0, 3)?;
    let (pool, element, lowest) = (Pool::new(node, x)?, x.element, f64::NEG_INFINITY);
    let largest =
        pool.fold((element, lowest), lowest, None, |at, most, x| element.max(at, most, x[0]));
    if !node.wants(1) {
        return Ok(vec![largest]);
    }

    // The first of equal elements is that with the least row-major position.
    let (word, by_columns) = (Element::I32, node.flag("storage_order", false)?);
    let first = pool.fold((word, f64::INFINITY), lowest, Some(largest.each()), |at, first, it| {
        let (sources, sizes) =
            (pool.window.sources(at, [2, x.rank()]), Size::values(at, &x.sizes[2..]));
        let sources = Vec::from_iter(sources.into_iter().map(Int::value));
        let inside = sources
            .iter()
            .zip(&sizes)
            .map(|(&source, &size)| at.compare(Compare::Ult, source, size));
        let wins = at.all(inside.chain([is_largest(at, it[0], it[1])]));
        let position =
            at.cast("arith.index_cast", build::linearize(at, &sources, &sizes), word.ty(at));
        word.min(at, first, at.select(wins, position, word.constant(at, f64::INFINITY)))
    });
    let positions = first.apply(node.at, Element::I64, |at, first| {
        let mut sizes = Size::values(at, &x.sizes);
        let mut indices = vec![counter(at, 0).value, counter(at, 1).value];
        indices.extend(indices_at(at, first, &x.sizes[2..]));
        if by_columns {
            indices[2..].reverse();
            sizes[2..].reverse();
        }
        at.cast("arith.index_cast", build::linearize(at, &indices, &sizes), Element::I64.ty(at))
    });
    Ok(vec![largest, positions])
}

/// Whether `x` is what made a maximum `largest`, which is NaN if any of its terms is.
fn is_largest(at: Builder, x: Value, largest: Value) -> Value {
    if !x.ty().is_float() {
        return at.compare(Compare::Eq, x, largest);
    }
    let x = float(at, x);
    (x.is("oeq", x.with(largest)) | x.is("uno", x)).value
}

/// In the working type.
pub fn average(node: &Node<'_>, x: &Tensor) -> Result<Tensor> {
    let (pool, counts_padding) = (Pool::new(node, x)?, node.flag("count_include_pad", false)?);
    let is_disputed = |it: &Slide| it.dilation > 1 && !it.reach().is_at_most(it.padded_size());
    if counts_padding
        && node.flag("ceil_mode", false)?
        && pool.window.slides.iter().any(is_disputed)
    {
        return Err(node.unsupported(
            "ONNX's tests and onnxruntime disagree on whether `count_include_pad` counts the part of a dilated window that `ceil_mode` lets overhang",
        ));
    }
    let sums = pool.sums(|x| x);
    Ok(sums.apply(node.at, sums.element, |at, sum| {
        let covered =
            |(axis, &slide)| covered_taps(slide, counter(at, 2 + axis), counts_padding).value;
        let count = at.product(&Vec::from_iter(pool.window.slides.iter().enumerate().map(covered)));
        (float(at, sum) / real(index(at, 0).with(count)).narrow(sum.ty())).value
    }))
}

/// How many taps of the window at `place` lie on the image, or with `counts_padding` on its padding.
fn covered_taps(slide: Slide, place: Int, counts_padding: bool) -> Int {
    let [first, end] = match counts_padding {
        true => [Size::ZERO, slide.padded_size()],
        false => [slide.padding[0], slide.padding[0] + slide.size],
    };
    let kernel = index(place.at, slide.kernel);
    if first == 0 && slide.reach().is_at_most(end) {
        return kernel;
    }
    let taps_before = |limit: Size| {
        let distance = (index(place.at, limit) - place * slide.stride).max(Signed, 0);
        (distance + (slide.dilation - 1)).binary("arith.divui", slide.dilation).min(Signed, kernel)
    };
    taps_before(end) - taps_before(first)
}

/// In the working type.
pub fn global_average(node: &Node<'_>, x: &Tensor) -> Result<Tensor> {
    let (sums, count) =
        (totals(node.at, x, &image_axes(x), SUM, |x| x), x.sizes[2..].iter().product());
    compute(node, &[&sums], sums.element, |x| x[0] / count_like(x[0], count))
}

fn image_axes(x: &Tensor) -> Vec<usize> {
    (2..x.rank()).collect()
}

fn exponent(node: &Node<'_>) -> Result<f32> {
    let p = if node.opset < 2 { node.float_or("p", 2.0)? } else { node.int_or("p", 2)? as f64 };
    node.check(p > 0.0, || "attribute `p` must be positive").map(|()| p as f32)
}

fn power(x: Float, p: f32) -> Float {
    x.abs().binary("math.powf", p)
}

fn root(x: Float, p: f32) -> Float {
    x.binary("math.powf", p.recip())
}
