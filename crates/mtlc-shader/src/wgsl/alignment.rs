//! WGSL's `@align` on a member also aligns its struct inside others. naga forgets that.

use std::{collections::HashMap, fmt::Write};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};
use naga::{ArraySize, Expression, Literal, Module, TypeInner, front::wgsl, proc::Layouter};

use super::syntax::Tokens;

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
    let tokens = Tokens::new(text);
    let (mut probe, mut structure, mut member) = (text.to_owned(), None, 0);
    for (index, pair) in tokens.words.windows(2).enumerate() {
        match (pair, structure) {
            (["struct", name], _) => (structure, member) = (Some(*name), 0),
            ([":", _], _) => member += 1,
            (["}", _], _) => structure = None,
            (["@", attribute @ ("align" | "size")], Some(structure)) => {
                let arguments = &text[tokens.bytes(index + 2..tokens.closing(index + 2)? + 1)];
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
