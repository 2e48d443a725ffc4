//! Turns the overrides of one kernel into constants, in the text.
//!
//! naga can do so in its IR, but it then folds whole functions again, `let`s included, with all the
//! faults that [`super::constants`] keeps it from.

use std::collections::{HashMap, HashSet};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};
use naga::{Module, Scalar, common::wgsl::TryToWgsl};

use super::syntax::{Declaration, Edited, Tokens};
use crate::text::Parsed;

/// The values that the command line gives, by name.
pub(super) type Values = HashMap<String, f64>;

/// Refuses a `kernel` that needs an override which has no value.
pub(super) fn check_values(kernel: &Module, values: &Values, parsed: &Parsed<'_>) -> Result {
    for (handle, constant) in kernel.overrides.iter() {
        if let (Some(name), None) = (&constant.name, constant.init)
            && !values.contains_key(name)
        {
            let position = parsed.position(kernel.overrides.get_span(handle));
            let message = format!("the override `{name}` has no value");
            return Err(Diagnostic::new(DiagnosticKind::Invalid, position, message)
                .help(format!("pass --spec {name}=VALUE")));
        }
    }
    Ok(())
}

/// The `text` of the module `whole`, for its part `kernel` alone. Code that the kernel does not
/// reach is left out, since these values need not suit it.
pub(super) fn rewrite<'a>(
    text: &'a str,
    whole: &Module,
    kernel: &Module,
    values: &Values,
) -> Edited<'a> {
    let tokens = Tokens::new(text);
    let declarations = tokens.declarations();
    let entry = kernel.entry_points[0].name.as_str();
    let reached = reached(&tokens, &declarations, entry);
    let (all, used) = (types_of_overrides(whole), types_of_overrides(kernel));
    let mut edited = Edited::new(text);
    for Declaration { keyword, name, after_name, tokens: range } in declarations {
        let bytes = tokens.bytes(range.clone());
        let is_needless = match keyword {
            "fn" if whole.entry_points.iter().any(|it| it.name == name) => name != entry,
            "fn" => !reached.contains(name),
            "var" if !reached.contains(name) => {
                tokens.words[range].iter().any(|word| matches!(*word, "private" | "workgroup"))
            }
            _ => false,
        };
        if is_needless {
            edited.replace(bytes, "");
        } else if let Some(&scalar) = all.get(name) {
            let ty = scalar.to_wgsl_for_diagnostics();
            let equals = tokens.find(after_name, &["=", ";"]).unwrap_or(after_name);
            if !used.contains_key(name) {
                edited.replace(bytes, &format!("override {name}: {ty};"));
            } else if let Some(value) = values.get(name) {
                let point = if ty.starts_with('f') && value.fract() == 0.0 { ".0" } else { "" };
                edited.replace(bytes, &format!("const {name} = {ty}({value}{point});"));
            } else {
                edited.replace(bytes.start..tokens.offset(equals), &format!("const {name}: {ty} "));
            }
        }
    }
    edited
}

fn types_of_overrides(module: &Module) -> HashMap<&str, Scalar> {
    let overrides = module.overrides.iter().filter_map(|(_, constant)| {
        Some((constant.name.as_deref()?, module.types[constant.ty].inner.scalar()?))
    });
    overrides.collect()
}

/// The declarations that `entry` mentions at any depth, and perhaps their namesakes.
fn reached<'a>(
    tokens: &Tokens<'a>,
    declarations: &[Declaration<'a>],
    entry: &str,
) -> HashSet<&'a str> {
    let by_name: HashMap<_, _> = declarations.iter().map(|it| (it.name, it)).collect();
    let mut reached = HashSet::new();
    let mut pending = vec![entry];
    while let Some(name) = pending.pop() {
        if let Some(declaration) = by_name.get(name).filter(|it| reached.insert(it.name)) {
            pending.extend(&tokens.words[declaration.tokens.clone()]);
        }
    }
    reached
}
