//! `mtlc-select-exports`.

use std::collections::HashSet;

use mtlc_ir::{
    Attribute, Op, PassContext, Result,
    conventions::{
        GLOBALS, HOST, INITIALIZER, KERNEL, STAGES, VARIANTS, export_name, functions, listed,
    },
    symbols::Symbols,
};

use crate::globals::Global;

/// Marks as a host function each public function that works on tensors or state, or launches a kernel. Then
/// erases every symbol that no selected kernel or host function needs.
pub fn select_exports(module: Op, context: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    let mut needed = HashSet::new();
    for function in functions(module) {
        let is_kernel = function.has_attr(KERNEL);
        let name = if is_kernel { export_name(function) } else { function.symbol() };
        let is_public = function
            .attr("sym_visibility")
            .and_then(Attribute::as_str)
            .is_none_or(|word| word == "public");
        let is_export = (is_kernel || is_public) && !function.has_attr(INITIALIZER);
        if !is_export || !context.options.selects(name) {
            continue;
        }
        let reachable = symbols.reachable_from(function);
        if !is_kernel {
            if !reachable.iter().copied().any(has_host_work) {
                continue;
            }
            function.set_attr(HOST, module.context().unit_attr());
        }
        needed.extend(reachable);
        let initializers = Global::all(function).into_iter().map(|global| global.initializer);
        for initializer in HashSet::<_>::from_iter(initializers) {
            needed
                .extend(symbols.get(initializer).iter().flat_map(|&it| symbols.reachable_from(it)));
        }
    }
    // The variants of a dispatch go with it, and then the stages of each.
    let names = |op: &Op| listed(*op, VARIANTS).into_iter().filter_map(|entry| entry.get("kernel"));
    let find = |name: Attribute| symbols.get(name.as_str()?);
    needed.extend(Vec::from_iter(needed.iter().flat_map(names).filter_map(find)));
    needed
        .extend(Vec::from_iter(needed.iter().flat_map(|&op| listed(op, STAGES)).filter_map(find)));
    for op in module.body().ops() {
        if !op.is("spirv.module") && !needed.contains(&op) {
            op.erase();
        }
    }
    Ok(())
}

fn has_host_work(function: Op) -> bool {
    let is_tensor = |ty: mtlc_ir::Type| {
        ty.is_shaped() && !ty.is_vector() && !ty.to_string().starts_with("memref")
    };
    let (inputs, results) = function.signature();
    inputs.into_iter().chain(results).any(is_tensor)
        || function.has_attr(GLOBALS)
        || function.descendants().into_iter().any(|op| {
            matches!(op.name(), "gpu.launch" | "gpu.memcpy" | "gpu.memset")
                || matches!(op.dialect(), "linalg" | "tensor" | "ml_program" | "tm_tensor")
        })
}
