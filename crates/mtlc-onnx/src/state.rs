//! The module's mutable globals.

use mtlc_ir::{Builder, Type, Value};

/// The global that counts what the random operators have drawn.
const DRAWS: &str = "mtlc.random_draws";

/// Declares a global that starts as zeros, with no elements along its dynamic axes.
pub fn declare(at: Builder, name: &str, ty: Type) {
    let context = at.context();
    let around = at.block().parent().into_iter().flat_map(|op| op.ancestors());
    let module = around.last().expect("a function is in a module");
    if module.body().symbol(name).is_none() {
        Builder::at_start(module.body(), at.location())
            .op("ml_program.global")
            .attr("sym_name", context.string_attr(name))
            .attr("sym_visibility", context.string_attr("private"))
            .attr("type", ty.attr())
            .attr("is_mutable", context.unit_attr())
            .build();
    }
}

pub fn load(at: Builder, name: &str, ty: Type) -> Value {
    at.op("ml_program.global_load").attr("global", at.context().symbol_attr(&[name])).value(ty)
}

pub fn store(at: Builder, name: &str, value: Value) {
    let global = at.context().symbol_attr(&[name]);
    at.op("ml_program.global_store").operands(&[value]).attr("global", global).build();
}

/// Counts a draw, and gives the number of those before it. Each `stream` has a count of its own.
pub fn next_draw(at: Builder, stream: Option<u32>) -> Value {
    let ty = at.context().integer(64);
    let name = stream.map_or_else(|| DRAWS.to_owned(), |stream| format!("{DRAWS}.{stream}"));
    declare(at, &name, ty);
    let count = load(at, &name, ty);
    store(at, &name, at.add(count, at.int(ty, 1)));
    count
}
