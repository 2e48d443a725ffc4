//! Finds the template that an instantiation means, and spells out the arguments that it leaves to
//! deduction. The adapted template has other parameters, from which nothing could be deduced.

use std::ops::Range;

use mtlc_msl_syntax::Function;

use super::parameters::{self, Parameter};
use crate::text::source::Source;

/// The tokens of each argument.
pub type Arguments = Vec<Vec<usize>>;

/// What is between the angles after `template`, unless that is nothing.
pub fn template_parameters(source: &Source, function: &Function) -> Option<Range<usize>> {
    let start = source.start(function);
    let end = source.tokens.skip_angles(start + 1);
    (source.tokens.text(start) == "template" && end > start + 3).then(|| start + 2..end - 1)
}

/// The arguments with which `instance` instantiates `template`, if it can.
pub fn arguments(source: &Source, template: &Function, instance: &Function) -> Option<Arguments> {
    let tokens = &source.tokens;
    let parts = tokens.split_commas(template_parameters(source, template)?);
    let angle = tokens.opening_angle(instance.callee.end - 1);
    let given = angle.map(|open| tokens.split_commas(open + 1..instance.callee.end - 1));
    let mut arguments: Arguments = given.into_iter().flatten().map(Vec::from_iter).collect();
    let is_pack = |part: &Range<usize>| tokens.find(part.clone(), &["."]).is_some();
    let fits = |(part, argument): (&Range<usize>, &Vec<usize>)| {
        let is_type = matches!(tokens.text(part.start), "typename" | "class") && part.len() <= 2;
        let is_literal = |&at: &usize| {
            tokens.code[at].is_number() || matches!(tokens.text(at), "true" | "false")
        };
        !(is_type && argument.first().is_some_and(is_literal))
    };
    if (arguments.len() > parts.len() && !parts.iter().any(is_pack))
        || !parts.iter().zip(&arguments).all(fits)
    {
        return None;
    }

    let [patterns, actual] = [template, instance].map(|it| parameters::parse(source, it));
    if !actual.is_empty() && actual.len() != patterns.len() {
        return None;
    }
    let name = |part: &Range<usize>| Parameter::new(source, part.clone()).name;
    let names = Vec::from_iter(parts.iter().map(|it| name(it).map_or("", |at| tokens.text(at))));
    let pairs = patterns.iter().zip(&actual);
    let deduced = Vec::from_iter(pairs.flat_map(|(a, b)| deduce(source, &names, a, b)).flatten());
    let mut needed = arguments.len();
    for (part, name) in parts.iter().zip(&names).skip(needed).filter(|(part, _)| !is_pack(part)) {
        if let Some((_, value)) = deduced.iter().find(|(deduced, _)| deduced == name) {
            arguments.push(value.clone());
            needed = arguments.len();
        } else {
            let default = tokens.outermost(part.clone()).find(|&at| tokens.text(at) == "=")?;
            arguments.push(Vec::from_iter(default + 1..part.end));
        }
    }
    arguments.truncate(needed);
    Some(arguments)
}

/// What each of `names` in the type of `pattern` stands for in that of `actual`.
fn deduce<'a>(
    source: &Source<'a>,
    names: &[&str],
    pattern: &Parameter,
    actual: &Parameter,
) -> Option<Vec<(&'a str, Vec<usize>)>> {
    let tokens = &source.tokens;
    let [pattern, actual] = [pattern, actual].map(|it| source.unqualified(&it.ty));
    let (mut rest, mut found) = (&actual[..], Vec::new());
    for (place, word) in pattern.iter().map(|&at| tokens.text(at)).enumerate() {
        if !names.contains(&word) {
            rest = rest.split_first().filter(|(first, _)| tokens.text(**first) == word)?.1;
            continue;
        }
        let next = pattern.get(place + 1).map(|&at| tokens.text(at));
        let mut outermost = tokens.outermost(*rest.first()?..rest.last()? + 1);
        let end = outermost.find(|&at| Some(tokens.text(at)) == next).unwrap_or(usize::MAX);
        let (value, after) = rest.split_at(rest.partition_point(|&at| at < end));
        found.push((word, value.to_vec()));
        rest = after;
    }
    rest.is_empty().then_some(found)
}
