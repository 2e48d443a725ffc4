//! The arguments of the calls that a search makes: those of `--input`, and made-up ones.

use anyhow::{Context, Result, bail};
use mtlc_format::plan::{Function, Parameter};
use mtlc_runtime::{ElementType, Number, SourceType, Value};

use crate::run::{Usage, given, names::Names, text};

/// What made-up numbers are like. The second is for programs that the first leads to NaN or to a
/// failed check, as in a logarithm or a lookup.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Varied,
    Tame,
}

/// The arguments of `function`, of which the first are `given`.
pub fn arguments(function: &Function, given: &[String], style: Style) -> Result<Vec<Value>> {
    let (name, count) = (&function.name, function.parameters.len());
    if given.len() > count {
        bail!("`{name}` takes {count} arguments, and was given {}", given.len());
    }
    let names = Names { kind: "input", all: &function.parameter_names };
    let given = names.arrange(given)?;
    let argument = |(index, parameter): (usize, &Parameter)| {
        let (element, shape) = parameter.ty();
        let (element, shape) = match given.get(index).and_then(Option::as_ref) {
            Some(text) => match text::parse_type(text) {
                Ok((element, _, shape)) => (element, Some(shape)),
                Err(_) => {
                    return Ok(given::read(text, None)
                        .with_context(|| format!("input {index}"))?
                        .0);
                }
            },
            None => (element, shape.into_iter().collect()),
        };
        let Some(shape) = shape else {
            if let Some(input) = names.all.get(index) {
                bail!(Usage(format!(
                    "input {input:?} has dynamic sizes; fix them with --dim, or pass a value or a type, \
                     as in --input {input}=512x64x{element}"
                )));
            }
            bail!(Usage(format!(
                "argument {index} of `{name}` has dynamic sizes; pass --input for each argument up to \
                 it, as a value or as a type such as 512x64x{element}"
            )));
        };
        make_up(element, function.source_types.parameter(index), shape, style, index as u64)
    };
    function.parameters.iter().enumerate().map(argument).collect()
}

fn make_up(
    element: ElementType,
    source_type: Option<SourceType>,
    shape: Vec<u64>,
    style: Style,
    seed: u64,
) -> Result<Value> {
    let count = Value::count(&shape)?;
    // A matrix of such elements keeps the size of what it multiplies, so deep models stay finite.
    let scale = if shape.len() < 2 { 1.0 } else { (count as f64).powf(-0.25) };
    let (mut bytes, mut state) = (Vec::new(), seed);
    bytes.try_reserve_exact(count * element.size())?;
    for _ in 0..count {
        // A linear congruential generator, with the constants of Knuth's MMIX.
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let bits = (state >> 32) as u32;
        let unit = f64::from(bits) / 2f64.powi(32);
        let float = match style {
            Style::Varied => (2.0 * unit - 1.0) * scale,
            Style::Tame => (unit + 0.5) * scale * scale,
        };
        let number = match source_type {
            // Positive, and not NaN in any of the formats.
            Some(SourceType::Float8(_)) => Number::Int((bits >> 26).into()),
            _ if element.is_float() => Number::Float(float),
            // A scalar may be a count, a divisor or an index.
            _ if shape.is_empty() => Number::Int((style == Style::Varied).into()),
            _ if element == ElementType::I8 && style == Style::Varied => {
                Number::Int((bits >> (32 - source_type.map_or(8, SourceType::bits).min(8))).into())
            }
            _ => Number::Int((bits >> 31 == 1 && style == Style::Varied).into()),
        };
        let bits = number.to_bits(element).unwrap_or_default();
        bytes.extend(&bits.to_le_bytes()[..element.size()]);
    }
    Ok(Value::new(element, shape, bytes)?)
}
