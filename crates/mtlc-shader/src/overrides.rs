//! The values that `--spec` gives.

use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};
use naga::{Scalar, ScalarKind};

/// Reads `text` as a value of the constant `name`. A `bool` is 0 or 1.
pub(super) fn parse(name: &str, ty: Scalar, text: &str, position: Option<Position>) -> Result<f64> {
    let bits = 8 * u32::from(ty.width);
    let integer = |low: i128, high: i128| {
        let number = match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        let number = number.filter(|number| (low..=high).contains(number));
        (number.map(|number| number as f64), format!("an integer from {low} to {high}"))
    };
    let (value, expected) = match ty.kind {
        ScalarKind::Bool => {
            let words = ["false", "true", "0", "1"];
            let index = words.iter().position(|word| *word == text);
            (index.map(|index| (index % 2) as f64), "true or false".to_owned())
        }
        ScalarKind::Sint => integer(-1 << (bits - 1), (1 << (bits - 1)) - 1),
        ScalarKind::Uint => integer(0, (1 << bits) - 1),
        _ => {
            let largest = if bits == 16 { 65504.0 } else { f32::MAX };
            let number = text.parse().ok().filter(|number: &f64| (*number as f32).abs() <= largest);
            (number, format!("a finite f{bits}"))
        }
    };
    value.ok_or_else(|| {
        let message = format!("`{name}` takes {expected}, and --spec gives `{text}`");
        Diagnostic::new(DiagnosticKind::Invalid, position, message)
    })
}
