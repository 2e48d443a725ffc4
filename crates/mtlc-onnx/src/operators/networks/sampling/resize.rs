//! `Resize` and `Upsample`, along one axis at a time. The host computes the sizes and the scales.

use mtlc_ir::{Builder, Result, Value};

use super::taps::{clamped, cubic, is_inside, whole};
use crate::{
    element::Element,
    known::{self, Number},
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                Float, Scalar, Signed, float, index, int, read_float, real, repeat, working_type,
            },
            quantized::linear::level,
        },
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[("Resize", 10, resize), ("Upsample", 7, resize)];

const TRANSFORMS: [&str; 7] = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
];

/// How one axis changes. The floats are on the host.
struct Change {
    axis: usize,
    size: Size,
    scale: Float,
    /// The part of the input to take, in fractions of its length.
    crop: Option<[Float; 2]>,
}

struct Method {
    mode: &'static str,
    transform: &'static str,
    rounding: &'static str,
    coefficient: f32,
    excludes_outside: bool,
    smooths: bool,
    extrapolation: f64,
}

fn resize(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let is_old = node.operator == "Upsample" || node.opset < 11;
    let roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"];
    let method = Method {
        mode: node.case("mode", &["nearest", "linear", "cubic"])?,
        transform: if is_old {
            "asymmetric"
        } else {
            node.case("coordinate_transformation_mode", &TRANSFORMS)?
        },
        rounding: if is_old { "outward" } else { node.case("nearest_mode", &roundings)? },
        coefficient: node.float_or("cubic_coeff_a", -0.75)? as f32,
        excludes_outside: node.flag("exclude_outside", false)?,
        smooths: node.flag("antialias", false)?,
        extrapolation: node.float_or("extrapolation_value", 0.0)?,
    };
    let mut x = input.clone();
    let changes = changes(node, is_old, method.transform == "tf_crop_and_resize")?;
    for change in &changes {
        let is_same = change.size == x.sizes[change.axis] && known_float(change.scale) == Some(1.0);
        if !is_same || change.crop.is_some() {
            x = method.resized(node, &x, change)?;
        }
    }
    Ok(vec![match input.element.is_integer() && x.element.is_float() {
        true => x.apply(at, input.element, |at, x| level(float(at, x), None, input.element)),
        false => x.cast(at, input.element),
    }])
}

fn known_float(x: Float) -> Option<f64> {
    known::elements(x.value)?.first()?.float()
}

/// The whole part of the host's `x`, which must be a size.
fn size_of(node: &Node<'_>, x: Float) -> Result<Size> {
    let number = x.at.value("arith.fptosi", &[x.value], Element::I64.ty(x.at));
    let size = known::elements(number)
        .and_then(|it| it.first()?.int())
        .unwrap_or_else(|| Size::of(x.at, number));
    node.at_most(0, size, "a scale is negative").map(|()| size)
}

/// The `count` floats of `list`, on the host.
fn host_floats(node: &Node<'_>, list: &Tensor, count: usize, what: &str) -> Result<Vec<Float>> {
    let (at, known) = (node.at, list.constant_floats());
    node.agree(list.count(), count as i64, &format!("the number of {what} and the axes"))?;
    let list = list.reshape(at, &[(count as i64).into()]);
    let element = |place: usize| match &known {
        Some(numbers) => Element::F32.constant(at, numbers[place]),
        None => list.element.cast(at, list.read(at, &[at.index(place as i64)]), Element::F32),
    };
    Ok((0..count).map(|place| float(at, element(place))).collect())
}

fn changes(node: &Node<'_>, is_old: bool, crops: bool) -> Result<Vec<Change>> {
    let (at, x) = (node.at, node.input(0)?);
    let axes = match node.ints("axes")? {
        Some(axes) => node.axes(&axes, x.rank())?,
        None => (0..x.rank()).collect(),
    };
    let given =
        |number: usize| node.optional(number).map(|list| list.filter(|list| list.count() != 0));
    let old = Vec::from_iter(axes.iter().map(|&axis| x.sizes[axis]));
    let times = |size: Size, scale: Float| real(index(at, size)) * scale;

    let (mut sizes, mut scales);
    if let Some(stated) = given(3)? {
        sizes = node.sizes_in(stated)?;
        node.check(sizes.len() == axes.len(), || format!("there must be {} sizes", axes.len()))?;
        sizes.iter().try_for_each(|&size| node.at_most(0, size, "a size is negative"))?;
        let ratio =
            |(&new, &old): (&Size, &Size)| match (1..=16).find(|&factor| new == old * factor) {
                Some(factor) => real(index(at, factor)),
                None => real(index(at, new)) / real(index(at, old)),
            };
        scales = Vec::from_iter(sizes.iter().zip(&old).map(ratio));
        let policy =
            node.case("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"])?;
        let choose = if policy == "not_larger" { "arith.minimumf" } else { "arith.maximumf" };
        if let Some(common) = (policy != "stretch")
            .then(|| scales.iter().copied().reduce(|a, b| a.binary(choose, b)))
            .flatten()
        {
            scales.fill(common);
            sizes = old
                .iter()
                .map(|&old| size_of(node, times(old, common) + 0.5))
                .collect::<Result<_>>()?;
        }
    } else {
        let list = match node.floats("scales")? {
            Some(numbers) => {
                let numbers = Vec::from_iter(numbers.into_iter().map(Number::Float));
                Tensor::of_numbers(at, Element::F32, &[(numbers.len() as i64).into()], &numbers)
            }
            None => given(if is_old { 1 } else { 2 })?
                .ok_or_else(|| node.invalid("there are no scales or sizes"))?
                .clone(),
        };
        scales = host_floats(node, &list, axes.len(), "scales")?;
        let scaled = |(&old, &scale): (&Size, &Float)| match whole_factor(scale) {
            Some(factor) => Ok(old * factor),
            None => size_of(node, times(old, scale)),
        };
        sizes = old.iter().zip(&scales).map(scaled).collect::<Result<Vec<_>>>()?;
    }

    let corners =
        crops.then(|| host_floats(node, node.input(1)?, 2 * axes.len(), "corners")).transpose()?;
    let change = |(place, &axis): (usize, &usize)| {
        let crop = corners.as_ref().map(|corners| [corners[place], corners[axes.len() + place]]);
        let crop = crop.filter(|ends| {
            ends.map(known_float) != [Some(0.0), Some(1.0)] || sizes[place] != old[place]
        });
        Change { axis, size: sizes[place], scale: scales[place], crop }
    };
    Ok(axes.iter().enumerate().map(change).collect())
}

fn whole_factor(scale: Float) -> Option<i64> {
    known_float(scale).filter(|it| it.fract() == 0.0 && (1.0..1e9).contains(it)).map(|it| it as i64)
}

impl Method {
    fn resized(&self, node: &Node<'_>, x: &Tensor, change: &Change) -> Result<Tensor> {
        let (axis, mut sizes) = (change.axis, x.sizes.clone());
        let old = std::mem::replace(&mut sizes[axis], change.size);
        let is_nearest = self.mode == "nearest";
        let element = if is_nearest { x.element } else { working_type(&[x]) };
        // To shrink smoothly, the filter widens.
        let (radius, one) = (if self.mode == "cubic" { 2 } else { 1 }, change.scale.number(1.0));
        let shrink =
            (self.smooths && !is_nearest).then(|| change.scale.binary("arith.minimumf", one));
        let widened = |shrink: Float| {
            size_of(
                node,
                (one.number(radius as f32) / shrink.binary("arith.maximumf", 1e-6))
                    .unary("math.ceil"),
            )
        };
        let radius = shrink.map_or(Ok(radius.into()), widened)?;

        Ok(Tensor::generate(node.at, element, &sizes, |at, place| {
            let beside = |source: Value| [&place[..axis], &[source], &place[axis + 1..]].concat();
            if let Some(factor) =
                whole_factor(change.scale).filter(|_| is_nearest && self.repeats())
            {
                return x
                    .read(at, &beside(int(at, place[axis]).binary("arith.divui", factor).value));
            }
            let source = self.source(real(int(at, place[axis])), old, change);
            let value = match is_nearest {
                true => {
                    x.read(at, &beside(clamped(whole(self.nearest(source, change.scale)), old)))
                }
                false => {
                    self.filtered(
                        [source, float(at, element.constant(at, 0.0))],
                        radius,
                        shrink,
                        old,
                        |at, source| read_float(at, x, &beside(source)),
                    )
                    .value
                }
            };
            if change.crop.is_none() {
                return value;
            }
            let is_outside = source.is("olt", 0.0) | source.is("ogt", real(index(at, old - 1)));
            at.select(is_outside.value, element.constant(at, self.extrapolation), value)
        }))
    }

    /// Whether the nearest pixels for a whole scale are each pixel that many times.
    fn repeats(&self) -> bool {
        match self.transform {
            "asymmetric" => matches!(self.rounding, "floor" | "outward"),
            "half_pixel" | "half_pixel_symmetric" => self.rounding.starts_with("round"),
            _ => false,
        }
    }

    /// Where the result's element `target` lies in an input of length `old`.
    fn source(&self, target: Float, old: Size, change: &Change) -> Float {
        let [old, new] = [old, change.size].map(|size| real(index(target.at, size)));
        let (scale, is_single) = (target.with(change.scale.value), new.is("ole", 1.0));
        let by_middles = (target + 0.5) / scale - 0.5;
        match (self.transform, change.crop.map(|ends| ends.map(|end| target.with(end.value)))) {
            (_, Some([start, end])) => {
                let inside =
                    start * (old - 1.0) + target * (end - start) * (old - 1.0) / (new - 1.0);
                is_single.select((start + end) * 0.5 * (old - 1.0), inside)
            }
            ("half_pixel_symmetric", _) => old / 2.0 * (-(new / (scale * old)) + 1.0) + by_middles,
            ("pytorch_half_pixel", _) => is_single.select(0.0, by_middles),
            ("align_corners", _) => is_single.select(0.0, target * (old - 1.0) / (new - 1.0)),
            ("asymmetric", _) => target / scale,
            ("tf_half_pixel_for_nn", _) => (target + 0.5) / scale,
            _ => by_middles,
        }
    }

    fn nearest(&self, source: Float, scale: Float) -> Float {
        let [below, above] = ["math.floor", "math.ceil"].map(|name| source.unary(name));
        match self.rounding {
            "round_prefer_floor" => (source - below).is("ole", 0.5).select(below, above),
            "round_prefer_ceil" => (source - below).is("olt", 0.5).select(below, above),
            "floor" => below,
            "ceil" => above,
            _ => source.with(scale.value).is("olt", 1.0).select(above, below),
        }
    }

    /// The weighted sum of `radius` pixels on each side of `source`, which `read` gives by their index.
    /// `zero` has their type.
    fn filtered(
        &self,
        [source, zero]: [Float; 2],
        radius: Size,
        shrink: Option<Float>,
        old: Size,
        read: impl Fn(Builder, Value) -> Float,
    ) -> Float {
        let at = source.at;
        let first = whole(source.unary("math.floor")) - index(at, radius - 1).resize(Signed, 32);
        let [sum, total] = repeat(index(at, radius * 2), [zero; 2], |step, [sum, total]| {
            let place = step + first;
            let distance = real(place) - source;
            let distance = shrink.map_or(distance, |shrink| distance * shrink);
            let mut weight = match self.mode {
                "cubic" => cubic(distance, self.coefficient),
                _ => (-distance.abs() + 1.0).max(0.0),
            };
            if self.excludes_outside {
                weight = is_inside(place, old).select(weight, weight.number(0.0));
            }
            // A neighbour without weight must not matter, even if it is infinite.
            let (pixel, weight) = (read(step.at, clamped(place, old)), weight.narrow(sum.ty()));
            [weight.is("oeq", 0.0).select(0.0, pixel * weight) + sum, weight + total]
        });
        if self.excludes_outside || shrink.is_some() {
            total.is("oeq", 0.0).select(sum, sum / total)
        } else {
            sum
        }
    }
}
