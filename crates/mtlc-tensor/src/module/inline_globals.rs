//! `mtlc-inline-globals`.

use std::collections::HashMap;

use mtlc_ir::{Builder, Diagnostic, Op, PassContext, Result};

/// Each global, by its module and its name.
type Globals = HashMap<(Op, &'static str), Op>;

/// Replaces each load of an `ml_program.global` by its value, and erases the globals. Nothing may
/// store to one: a launch plan keeps no state between calls.
pub fn inline_globals(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut ops = module.descendants();
    ops.retain(|op| op.dialect() == "ml_program");
    if let Some(store) = ops.iter().find(|op| op.name().starts_with("ml_program.global_store")) {
        return Err(keeps_state(*store));
    }
    let place = |&op: &Op| Some(((op.parent()?, op.symbol_name()?), op));
    let globals: Globals = ops.iter().filter_map(place).collect();
    let is_load =
        |op: &&Op| matches!(op.name(), "ml_program.global_load" | "ml_program.global_load_const");
    for &load in ops.iter().filter(is_load).collect::<Vec<_>>() {
        let value = global_of(load, &globals).and_then(|global| global.attr("value"));
        let is_data = |value: &mtlc_ir::Attribute| {
            value.ty() == load.result(0).ty()
                && (value.as_splat().unwrap_or(*value).as_bits().is_some()
                    || value.as_buffer().is_some())
        };
        let value = value.filter(is_data).ok_or_else(|| {
            load.unsupported("this global has no value in the file")
                .help("give it a `dense` value of its own type, or take it as an argument")
        })?;
        load.replace(&[Builder::before(load).constant(value)]);
    }
    if !ops.is_empty() {
        module.find_all("ml_program.global").into_iter().for_each(Op::erase);
    }
    Ok(())
}

/// The refusal of `op`, which needs memory that outlasts a call.
pub(crate) fn keeps_state(op: Op) -> Diagnostic {
    op.unsupported("a function cannot keep state between calls, such as a random seed")
        .help("take the value as an argument, and return the new one")
}

fn global_of(load: Op, globals: &Globals) -> Option<Op> {
    let [name] = load.attr("global")?.as_symbol_path()?[..] else { return None };
    load.ancestors().find_map(|scope| globals.get(&(scope, name)).copied())
}
