//! `mtlc-inline-globals`.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Attribute, Builder, Op, PassContext, Result};

/// Each global, by its module and its name.
type Globals = HashMap<(Op, &'static str), Op>;

/// Replaces each load of an `ml_program.global` that nothing stores to by its value, and erases
/// those globals. The others are state, for `mtlc-keep-state`.
pub fn inline_globals(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut ops = module.descendants();
    ops.retain(|op| op.dialect() == "ml_program");
    let place = |&op: &Op| Some(((op.parent()?, op.symbol_name()?), op));
    let globals: Globals = ops.iter().filter_map(place).collect();
    let stores = ops.iter().filter(|op| op.name().starts_with("ml_program.global_store"));
    let mut state: HashSet<Op> = stores.filter_map(|&store| global_of(store, &globals)).collect();
    let is_load =
        |op: &&Op| matches!(op.name(), "ml_program.global_load" | "ml_program.global_load_const");
    for &load in ops.iter().filter(is_load).collect::<Vec<_>>() {
        let global = global_of(load, &globals).ok_or_else(|| lacks_value(load))?;
        if state.contains(&global) || (global.has_attr("is_mutable") && !global.has_attr("value")) {
            state.insert(global);
            continue;
        }
        let value = initial_value(global, load)?.ok_or_else(|| lacks_value(load))?;
        let builder = Builder::before(load);
        load.replace(&[builder.cast("tensor.cast", builder.constant(value), load.result(0).ty())]);
    }
    let is_spent = |op: &&Op| op.is("ml_program.global") && !state.contains(op);
    globals.values().filter(is_spent).for_each(|global| global.erase());
    Ok(())
}

/// The data that `global` starts with, if it states any. Its type may be more static than the
/// global's. An error is at `user`.
pub(crate) fn initial_value(global: Op, user: Op) -> Result<Option<Attribute>> {
    let Some(value) = global.attr("value") else { return Ok(None) };
    let is_data =
        value.as_splat().unwrap_or(value).as_bits().is_some() || value.as_buffer().is_some();
    let suits = |ty: mtlc_ir::Type| {
        let own = value.ty();
        let mut sizes = ty.shape().into_iter().zip(own.shape());
        own == ty
            || (ty.is_tensor() && own.is_tensor())
                && (own.element(), own.rank()) == (ty.element(), ty.rank())
                && sizes.all(|(size, own)| size.is_none() || size == own)
    };
    if !is_data || !global.attr("type").and_then(Attribute::as_type).is_some_and(suits) {
        return Err(lacks_value(user));
    }
    if value.ty().is_tensor() {
        global.context().load_dialect("tensor");
    }
    Ok(Some(value))
}

fn lacks_value(user: Op) -> mtlc_ir::Diagnostic {
    user.unsupported("this global has no value in the file")
        .help("give it a `dense` value of its own type, or take it as an argument")
}

fn global_of(user: Op, globals: &Globals) -> Option<Op> {
    let [name] = user.attr("global")?.as_symbol_path()?[..] else { return None };
    user.ancestors().find_map(|scope| globals.get(&(scope, name)).copied())
}
