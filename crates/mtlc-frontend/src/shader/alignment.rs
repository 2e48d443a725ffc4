//! WGSL's `@align` on a member also aligns its struct inside others. naga forgets that.

use std::{collections::HashMap, fmt::Write};

use mtlc_ir::{Diagnostic, DiagnosticKind, Result};
use naga::{ArraySize, Expression, Literal, Module, TypeInner, front::wgsl, proc::Layouter};

/// The values of `@align` and `@size`, by [`key`].
type Attributes = HashMap<String, u32>;

/// Lays out again the structs and arrays of `module`, which was parsed from `text`.
pub(super) fn mend(module: &mut Module, text: &str) -> Result {
    let mut natural = Layouter::default();
    // Validation reports a type that has no layout.
    if !text.contains("align") || natural.update(module.to_ctx()).is_err() {
        return Ok(());
    }
    let attributes = evaluate(text).ok_or_else(|| {
        Diagnostic::new(DiagnosticKind::Internal, None, "an `@align` or `@size` has no value")
    })?;
    let too_large =
        || Diagnostic::new(DiagnosticKind::Limit, None, "`@align` makes a type of over 4 GiB");

    // The size and the alignment of each type. Its parts come before it.
    let mut extents: Vec<(u32, u32)> = Vec::new();
    for (handle, mut ty) in module.types.iter().map(|(h, ty)| (h, ty.clone())).collect::<Vec<_>>() {
        let (mut size, mut alignment) =
            (natural[handle].size, natural[handle].alignment.round_up(1));
        match &mut ty.inner {
            TypeInner::Array { base, size: length, stride } => {
                (size, alignment) = extents[base.index()];
                *stride = size.checked_next_multiple_of(alignment).ok_or_else(too_large)?;
                let length =
                    if let ArraySize::Constant(length) = length { length.get() } else { 1 };
                size = stride.checked_mul(length).ok_or_else(too_large)?;
            }
            TypeInner::Struct { members, span } => {
                let (name, mut end) = (ty.name.as_deref().unwrap_or_default(), 0u32);
                for (number, member) in members.iter_mut().enumerate() {
                    let stated = |attribute| attributes.get(&key(attribute, name, number)).copied();
                    let (own_size, own_alignment) = extents[member.ty.index()];
                    let wanted = stated("align").unwrap_or(own_alignment);
                    member.offset = end.checked_next_multiple_of(wanted).ok_or_else(too_large)?;
                    let taken = stated("size").unwrap_or(0).max(own_size);
                    end = member.offset.checked_add(taken).ok_or_else(too_large)?;
                    alignment = alignment.max(wanted);
                }
                *span = end.checked_next_multiple_of(alignment).ok_or_else(too_large)?;
                size = *span;
            }
            _ => {}
        }
        extents.push((size, alignment));
        if ty != module.types[handle] {
            module.types.replace(handle, ty);
        }
    }
    Ok(())
}

fn key(attribute: &str, structure: &str, member: usize) -> String {
    format!("mtlc_{attribute}_{member}_{structure}")
}

/// An attribute may hold any constant expression, so naga reads each as a constant of its own.
fn evaluate(text: &str) -> Option<Attributes> {
    let (offsets, words): (Vec<usize>, Vec<&str>) = words(text).unzip();
    let (mut probe, mut structure, mut member) = (text.to_owned(), None, 0);
    for (index, pair) in words.windows(2).enumerate() {
        match (pair, structure) {
            (["struct", name], _) => (structure, member) = (Some(*name), 0),
            ([":", _], _) => member += 1,
            (["}", _], _) => structure = None,
            (["@", attribute @ ("align" | "size")], Some(structure)) => {
                let mut depth = 0;
                let close = (index + 2..words.len()).find(|&at| {
                    depth += i32::from(words[at] == "(") - i32::from(words[at] == ")");
                    depth == 0
                })?;
                let arguments = &text[offsets[index + 2]..=offsets[close]];
                let name = key(attribute, structure, member);
                write!(probe, "\nconst {name} = u32{arguments};").ok()?;
            }
            _ => {}
        }
    }
    let module = wgsl::parse_str(&probe).ok()?;
    let constants = module.constants.iter().filter_map(|(_, constant)| {
        let Expression::Literal(Literal::U32(value)) = module.global_expressions[constant.init]
        else {
            return None;
        };
        Some((constant.name.clone()?, value))
    });
    Some(constants.collect())
}

/// The words and signs of `text` outside comments, which may nest, each with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut offset, mut depth) = (0, 0);
    let pieces = std::iter::from_fn(move || {
        let (start, rest) = (offset, &text[offset..]);
        let is_word =
            |c: char| c.is_alphanumeric() || c == '_' || !(c.is_ascii() || c.is_whitespace());
        let was_comment = depth > 0;
        let length = match rest.chars().next()? {
            _ if rest.starts_with("/*") || (was_comment && rest.starts_with("*/")) => {
                depth += if rest.starts_with('/') { 1 } else { -1 };
                Some(2)
            }
            _ if !was_comment && rest.starts_with("//") => rest.find(['\n', '\r']),
            first if is_word(first) => rest.find(|c| !is_word(c)),
            first => Some(first.len_utf8()),
        };
        offset += length.unwrap_or(rest.len());
        let piece = &text[start..offset];
        let is_code = !was_comment && depth == 0 && !piece.starts_with("//");
        Some((is_code && !piece.trim().is_empty()).then_some((start, piece)))
    });
    pieces.flatten()
}
