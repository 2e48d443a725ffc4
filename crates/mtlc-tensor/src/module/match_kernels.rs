//! `mtlc-match-kernels`.

use std::collections::HashMap;

use mtlc_ir::{
    Attribute, Op, PassContext, Result,
    conventions::{KERNEL, OWNER, SAME_AS, STAGES, VARIANTS, kernels},
    native::{FRAME, FRAME_INPUTS},
};

/// Finds kernels that differ only in their names and locations. Of each such set, the one whose
/// symbol sorts first is compiled, and the others name it in [`SAME_AS`]. Attributes count, so
/// kernels with different threadgroup sizes or pins stay apart.
pub fn match_kernels(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut similar: HashMap<_, Vec<Op>> = HashMap::new();
    for kernel in kernels(module) {
        kernel.remove_attr(SAME_AS);
        similar.entry(outline(kernel)).or_default().push(kernel);
    }
    for mut candidates in similar.into_values().filter(|candidates| candidates.len() > 1) {
        candidates.sort_by_key(|kernel| kernel.symbol_name());
        let mut by_text = HashMap::new();
        for kernel in candidates {
            let first = *by_text.entry(nameless_text(kernel)).or_insert(kernel);
            if let Some(symbol) = first.attr("sym_name").filter(|_| first != kernel) {
                kernel.set_attr(SAME_AS, symbol);
            }
        }
    }
    Ok(())
}

/// What tells most kernels apart for much less than printing them: their ops, types and constants.
fn outline(kernel: Op) -> Vec<(&'static str, Option<Attribute>)> {
    let ops = kernel.descendants().into_iter();
    let ops =
        ops.map(|op| (op.name(), op.is("arith.constant").then(|| op.attr("value")).flatten()));
    ops.chain([("", kernel.attr("function_type"))]).collect()
}

fn nameless_text(kernel: Op) -> String {
    // A certificate holds a hash of the name, and the lists hold those of other kernels.
    let names = ["sym_name", KERNEL, OWNER, FRAME, FRAME_INPUTS, STAGES, VARIANTS]
        .map(|name| (name, kernel.attr(name)));
    names[1..].iter().for_each(|(name, _)| kernel.remove_attr(name));
    kernel.set_attr("sym_name", kernel.context().string_attr("kernel"));
    let text = kernel.to_generic_text();
    for (name, value) in names {
        value.into_iter().for_each(|value| kernel.set_attr(name, value));
    }
    text
}
