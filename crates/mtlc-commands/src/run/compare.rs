//! `--expect`: how a result differs from the value that it should have.

use mtlc_runtime::{ElementType, Number, Value};

use super::text::spell;

/// `None` if every element has `|actual - expected| <= atol + rtol * |expected|`. Integers and
/// infinities must be equal, and NaN matches NaN.
pub fn difference(
    actual: &Value,
    expected: &Value,
    rtol: Option<f64>,
    atol: Option<f64>,
) -> Option<String> {
    let types = [actual.element(), expected.element()];
    let is_index =
        |element| matches!(element, ElementType::Index | ElementType::I32 | ElementType::I64);
    let are_indices = types.contains(&ElementType::Index) && types.into_iter().all(is_index);
    if actual.shape() != expected.shape() || (types[0] != types[1] && !are_indices) {
        return Some(format!(
            "it is {}, and {} was expected",
            actual.type_name(),
            expected.type_name()
        ));
    }
    let usual_rtol = match actual.element() {
        ElementType::F16 => 1e-3,
        ElementType::BF16 => 1e-2,
        _ => 1e-5,
    };
    let (rtol, atol) = (rtol.unwrap_or(usual_rtol), atol.unwrap_or(usual_rtol / 10.0));

    let pairs = actual.numbers().zip(expected.numbers()).enumerate();
    let mut mismatches = pairs.filter_map(|(index, (actual, expected))| {
        Some(Mismatch { index, actual, expected, error: excess(actual, expected, rtol, atol)? })
    });
    let first = mismatches.next()?;
    let (count, worst) = mismatches.fold((1, first), |(count, worst), next| {
        (count + 1, if next.error > worst.error { next } else { worst })
    });

    let describe = |at: Mismatch| {
        let [got, wanted] = [at.actual, at.expected].map(|number| spell(actual, number));
        format!("{:?}: got {got}, expected {wanted}", coordinates(at.index, actual.shape()))
    };
    let tolerances = if actual.element().is_float() {
        format!(" (rtol {rtol:.1e}, atol {atol:.1e})")
    } else {
        String::new()
    };
    Some(format!(
        "{count} of {} elements differ{tolerances}\n  first at {}\n  worst at {}, off by {:.3e}",
        actual.numbers().len(),
        describe(first),
        describe(worst),
        worst.error
    ))
}

#[derive(Clone, Copy)]
struct Mismatch {
    index: usize,
    actual: Number,
    expected: Number,
    error: f64,
}

/// The absolute error, if it is too large. That of a NaN or an infinity is infinite.
fn excess(actual: Number, expected: Number, rtol: f64, atol: f64) -> Option<f64> {
    match (actual, expected) {
        _ if actual == expected => None,
        (Number::Int(actual), Number::Int(expected)) => Some(actual.abs_diff(expected) as f64),
        (Number::Float(actual), Number::Float(expected))
            if actual.is_nan() && expected.is_nan() =>
        {
            None
        }
        (Number::Float(actual), Number::Float(expected))
            if actual.is_finite() && expected.is_finite() =>
        {
            Some((actual - expected).abs()).filter(|error| *error > atol + rtol * expected.abs())
        }
        _ => Some(f64::INFINITY),
    }
}

fn coordinates(mut index: usize, shape: &[u64]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &size) in coordinates.iter_mut().zip(shape).rev() {
        *coordinate = index % size as usize;
        index /= size as usize;
    }
    coordinates
}
