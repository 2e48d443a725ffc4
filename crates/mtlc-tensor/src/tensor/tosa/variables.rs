//! Variables, which are mutable globals by another name.

use mtlc_ir::{Attribute, Builder, Op};

/// Replaces `op` by its like in `ml_program`, if it declares, reads or writes a variable.
pub fn to_global(op: Op) {
    let (builder, context) = (Builder::before(op), op.context());
    let access = |name| {
        let global = op.attr("name").and_then(Attribute::as_str).unwrap_or_default();
        context.load_dialect("ml_program");
        let access = builder.op(name).attr("global", context.symbol_attr(&[global]));
        op.replace(&access.operands(&op.operands()).results(&op.result_types()).build().results());
    };
    match op.name() {
        "tosa.variable_read" => access("ml_program.global_load"),
        "tosa.variable_write" => access("ml_program.global_store"),
        "tosa.variable" => {
            let Some(element) = op.attr("type").and_then(Attribute::as_type) else { return };
            let sizes = op.attr("var_shape").and_then(Attribute::as_dense).unwrap_or_default();
            let size = |size: Attribute| size.as_int().filter(|&size| size >= 0);
            let ty = element.tensor(&Vec::from_iter(sizes.into_iter().map(size)));
            context.load_dialect("ml_program");
            let global = builder.op("ml_program.global").attr("type", ty.attr());
            let global = global.attr("is_mutable", context.unit_attr()).build();
            global.inherit("sym_name", op);
            op.attr("initial_value").into_iter().for_each(|value| global.set_attr("value", value));
            op.erase();
        }
        _ => {}
    }
}
