//! What `--dim` and `--state` name in a graph.

use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use crate::proto::{Declaration, Dimension};

/// The most names that a message lists.
const MOST_LISTED: usize = 12;

/// The name of a symbolic size. Exporters write these others for sizes that have nothing in common.
pub fn symbol(size: &Dimension) -> Option<&str> {
    let is_blank = matches!(size.name.as_str(), "" | "?" | "*" | "-1" | "None" | "unk");
    (size.fixed().is_none() && !is_blank).then_some(&size.name)
}

/// The names by which `--dim` may fix an axis that the file leaves open.
pub fn names_of_axis(input: &Declaration, axis: usize, size: &Dimension) -> Vec<String> {
    let by_place = size.fixed().is_none().then(|| format!("{}:{axis}", input.name));
    symbol(size).map(str::to_owned).into_iter().chain(by_place).collect()
}

/// For each flag that names nothing among `inputs`, its text and the error.
pub fn unmatched(
    inputs: &[&Declaration],
    dims: &[(String, u64)],
    state: &[(String, String)],
) -> Vec<(String, Diagnostic)> {
    let axes = inputs.iter().flat_map(|&input| {
        let sizes = input.sizes().unwrap_or_default().iter().enumerate();
        sizes.map(move |(axis, size)| names_of_axis(input, axis, size))
    });
    let axes = Vec::from_iter(axes);
    let mut found = Vec::new();
    for (name, _) in dims.iter().filter(|(name, _)| !axes.iter().flatten().any(|it| it == name)) {
        let error = invalid(format!("--dim names {name:?}, and no input has such a dynamic size"));
        let help = listed("the dynamic sizes", axes.iter().filter_map(|names| names.first()));
        found.push((format!("--dim {name}"), error.help(help)));
    }
    for (pattern, _) in state {
        if !inputs.iter().any(|input| captures(pattern, &input.name).is_some()) {
            let error = invalid(format!("--state names {pattern:?}, and no input matches that"));
            let help = listed("the inputs", inputs.iter().map(|input| &input.name));
            found.push((format!("--state {pattern}"), error.help(help)));
        }
    }
    found
}

/// The place of the output that `--state` keeps as the next value of `input`, if it keeps one.
pub fn kept_output(
    input: &str,
    outputs: &[Declaration],
    state: &[(String, String)],
) -> Result<Option<usize>> {
    let mut places = Vec::new();
    for (from, to) in state {
        let Some(parts) = captures(from, input) else { continue };
        if to.matches('*').count() != parts.len() {
            return Err(invalid(format!("--state {from}={to} must have as many `*` on each side")));
        }
        let pieces = to.split('*').zip(parts.into_iter().chain([""]));
        let name = String::from_iter(pieces.flat_map(|(fixed, part)| [fixed, part]));
        places.push(outputs.iter().position(|output| output.name == name).ok_or_else(|| {
            invalid(format!(
                "--state pairs input {input:?} with {name:?}, and there is no such output"
            ))
            .help(listed("the outputs", outputs.iter().map(|output| &output.name)))
        })?);
    }
    places.dedup();
    match places[..] {
        [a, b, ..] => Err(invalid(format!(
            "--state pairs input {input:?} with both {:?} and {:?}",
            outputs[a].name, outputs[b].name
        ))),
        _ => Ok(places.pop()),
    }
}

/// What each `*` of `pattern` stands for in `name`. Each takes as little as it can.
fn captures<'a>(pattern: &str, name: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, (middle, end))) = pattern.split_once('*').map(|(start, rest)| {
        (start, rest.rsplit_once('*').map_or((None, rest), |(middle, end)| (Some(middle), end)))
    }) else {
        return (pattern == name).then(Vec::new);
    };
    let (mut rest, mut parts) = (name.strip_prefix(start)?.strip_suffix(end)?, Vec::new());
    for fixed in middle.into_iter().flat_map(|middle| middle.split('*')) {
        let (part, after) = rest.split_once(fixed)?;
        parts.push(part);
        rest = after;
    }
    parts.push(rest);
    Some(parts)
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::Invalid, None, message)
}

fn listed<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> String {
    let mut seen = std::collections::HashSet::new();
    let names = Vec::from_iter(names.filter(|&name| seen.insert(name)));
    let mut shown = Vec::from_iter(names.iter().take(MOST_LISTED).map(|name| format!("{name:?}")));
    shown.extend(
        (names.len() > MOST_LISTED).then(|| format!("and {} more", names.len() - MOST_LISTED)),
    );
    if shown.is_empty() {
        "the model has none".to_owned()
    } else {
        format!("{what} are {}", shown.join(", "))
    }
}
