//! The pixels around a coordinate, and their weights.

use mtlc_ir::{Compare, Value};

use crate::{
    operators::networks::formulas::{Flag, Float, Int, Scalar, Signed, read_float, word},
    size::Size,
    tensor::Tensor,
};

/// Further out than any pixel, and well within an `i32`.
const FARTHEST: f32 = (1 << 30) as f32;

/// One pixel along an axis.
#[derive(Clone, Copy)]
pub struct Tap {
    /// An `i32`, which may lie outside the image.
    pub place: Int,
    pub weight: Float,
}

/// The whole number `x` as an `i32`. NaN and the infinities are far outside any image.
pub fn whole(x: Float) -> Int {
    x.max(-FARTHEST).min(FARTHEST).to_int(Signed, x.at.context().integer(32))
}

/// The pixel of an axis of `size` that is nearest to `place`, as an `index`.
pub fn clamped(place: Int, size: Size) -> Value {
    place.at.as_index(place.min(Signed, word(place.at, size - 1)).max(Signed, 0).value)
}

pub fn is_inside(place: Int, size: Size) -> Flag {
    place.is(Compare::Ult, word(place.at, size))
}

/// The weight of a pixel at `distance` in Keys' cubic convolution with the coefficient `a`.
pub fn cubic(distance: Float, a: f32) -> Float {
    let x = distance.abs();
    let (near, far) =
        ((x * (a + 2.0) - (a + 3.0)) * x * x + 1.0, (((x - 5.0) * x + 8.0) * x - 4.0) * a);
    x.is("ole", 1.0).select(near, x.is("oge", 2.0).select(0.0, far))
}

pub fn linear_taps(x: Float) -> Vec<Tap> {
    let below = x.unary("math.floor");
    let (place, fraction) = (whole(below), x - below);
    vec![Tap { place, weight: -fraction + 1.0 }, Tap { place: place + 1, weight: fraction }]
}

pub fn cubic_taps(x: Float) -> Vec<Tap> {
    let below = x.unary("math.floor");
    let tap = |step: i8| Tap {
        place: whole(below) + i64::from(step),
        weight: cubic(x - below - f32::from(step), -0.75),
    };
    (-1..=2).map(tap).collect()
}

/// A pixel times its weight, for each way to choose one of the `taps` of each axis of `image` after
/// `outer`. A pixel outside is zero if `has_zeros`, and else the nearest.
pub fn weighted(image: &Tensor, outer: &[Value], taps: &[Vec<Tap>], has_zeros: bool) -> Vec<Float> {
    let mut choices = vec![Vec::<Tap>::new()];
    for axis in taps {
        choices = choices
            .iter()
            .flat_map(|chosen| axis.iter().map(|&tap| [&chosen[..], &[tap]].concat()))
            .collect();
    }
    let term = |chosen: Vec<Tap>| {
        let (at, each) = (chosen[0].place.at, || chosen.iter().zip(&image.sizes[outer.len()..]));
        let places =
            outer.iter().copied().chain(each().map(|(tap, &size)| clamped(tap.place, size)));
        let pixel = read_float(at, image, &Vec::from_iter(places));
        let weight = chosen[1..].iter().fold(chosen[0].weight, |product, tap| product * tap.weight);
        let term = pixel * weight.narrow(pixel.ty());
        let inside = each().filter(|_| has_zeros).map(|(tap, &size)| is_inside(tap.place, size));
        inside.reduce(|a, b| a & b).map_or(term, |inside| inside.select(term, term.number(0.0)))
    };
    choices.into_iter().map(term).collect()
}

/// The sum of those.
pub fn interpolated(image: &Tensor, outer: &[Value], taps: &[Vec<Tap>], has_zeros: bool) -> Float {
    let terms = weighted(image, outer, taps, has_zeros);
    terms[1..].iter().fold(terms[0], |sum, &term| sum + term)
}
