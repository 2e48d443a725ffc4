//! `mtlc-finish-hosts`.

use mtlc_format::plan::LITERAL_BYTES;
use mtlc_ir::{
    Op, PassContext, Result,
    conventions::{FINISHED, hosts},
    native::{ELEMENT_DEFAULT, ElementDefault},
    symbols::Symbols,
};

/// Gives host functions the form from which plans are read, and marks them so that the passes
/// before this one leave them alone when the IR is compiled again.
///
/// Where a function's outermost block names a large constant global whose elements are all equal,
/// that op gets a `native.element_default`. The plan then fills a temporary, and the weights file
/// need not hold the constant.
pub fn finish_hosts(module: Op, _: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    for host in hosts(module) {
        for op in host.body().ops().into_iter().filter(|op| op.is("memref.get_global")) {
            match symbols.referenced_by(op).and_then(default_for) {
                Some(default) => default.attach(op),
                None => op.remove_attr(ELEMENT_DEFAULT),
            }
        }
        host.set_attr(FINISHED, module.context().unit_attr());
    }
    Ok(())
}

fn default_for(global: Op) -> Option<ElementDefault> {
    let value = global.attr("initial_value").filter(|_| global.has_attr("constant"))?;
    // An `index` stays a constant, for which the plan checks that it fits in 32 bits.
    value.as_splat().filter(|element| !element.ty().is_index())?;
    let default = ElementDefault::from_constant(value)?;
    (value.ty().element_count()? as usize > LITERAL_BYTES / default.image.len()).then_some(default)
}
