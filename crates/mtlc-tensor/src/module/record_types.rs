//! `mtlc-record-types`.

use mtlc_format::source_type::{SourceType, SourceTypes};
use mtlc_ir::{Attribute, Op, PassContext, Result, Type, conventions::SOURCE_TYPES};

use crate::globals::Global;

/// Notes on each function the signs, narrow widths and 8-bit floats of its signature, which later
/// passes replace by plain integers. A global gets the note for its own type.
pub fn record_types(module: Op, _: &mut PassContext<'_>) -> Result {
    let (context, mut pending) = (module.context(), vec![module]);
    while let Some(op) = pending.pop() {
        if op.is("builtin.module") || op.is("gpu.module") {
            pending.extend(op.body().ops());
        } else if op.is("ml_program.global") {
            if let Some(ty) = op.attr("type").and_then(Attribute::as_type).and_then(source_type) {
                op.set_attr(SOURCE_TYPES, context.string_attr(&String::from(ty)));
            }
        } else if op.is("func.func") {
            let types = source_types(op);
            if !types.is_empty() {
                let name = |ty: &Option<SourceType>| {
                    context.string_attr(&ty.map(String::from).unwrap_or_default())
                };
                let names = Vec::from_iter(types.parameters.iter().chain(&types.results).map(name));
                op.set_attr(SOURCE_TYPES, context.array_attr(&names));
            }
        }
    }
    Ok(())
}

/// What the signature of a host function or kernel was in the source.
pub fn source_types(function: Op) -> SourceTypes {
    let ((mut inputs, mut results), hidden) = (function.signature(), Global::counts(function));
    inputs.truncate(inputs.len().saturating_sub(hidden.0));
    results.truncate(results.len().saturating_sub(hidden.1));
    let mut parameters: Vec<_> = match function.attr(SOURCE_TYPES).and_then(Attribute::as_array) {
        Some(names) => names.iter().map(|name| SourceType::from_name(name.as_str()?)).collect(),
        None => {
            let lists = [(&inputs, "arg_attrs"), (&results, "res_attrs")];
            lists
                .into_iter()
                .flat_map(|(types, name)| declared(types, function.attr(name)))
                .collect()
        }
    };
    let results = parameters.split_off(inputs.len().min(parameters.len()));
    Some(SourceTypes { parameters, results }).filter(|types| !types.is_empty()).unwrap_or_default()
}

/// IREE's conversion of StableHLO makes integers signless, and keeps their types in an attribute.
fn declared(types: &[Type], attributes: Option<Attribute>) -> Vec<Option<SourceType>> {
    let attributes = attributes.and_then(Attribute::as_array).unwrap_or_default();
    let declared = |(position, &ty): (usize, &Type)| {
        let original =
            attributes.get(position).and_then(|all| all.get("iree.abi.encoding")?.as_type());
        let width = |ty: Type| ty.element().integer_width();
        let is_alike = |original: &Type| width(ty).is_some() && width(*original) == width(ty);
        source_type(original.filter(is_alike).unwrap_or(ty))
    };
    types.iter().enumerate().map(declared).collect()
}

fn source_type(ty: Type) -> Option<SourceType> {
    // A memref may hold vectors.
    let name = ty.element().element().to_string();
    // The C API that mtlc links cannot open `!quant.uniform<u8:f32, 0.1:128>`, but prints it.
    if let Some((_, rest)) = name.strip_prefix("!quant.").and_then(|rest| rest.split_once('<')) {
        let storage = rest.split([':', '<', '>']).next()?;
        return match storage.split_at_checked(1)? {
            ("u", bits) => SourceType::from_name(&format!("ui{bits}")),
            ("i", bits) => SourceType::from_name(&format!("si{bits}")),
            _ => SourceType::from_name(storage),
        };
    }
    let is_plain = |ty: &SourceType| matches!(ty, SourceType::Signless(_)) && ty.is_whole_integer();
    SourceType::from_name(&name).filter(|ty| !is_plain(ty))
}
