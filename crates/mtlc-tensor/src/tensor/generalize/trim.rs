//! Removes from a generic what would otherwise cost a dispatch, a binding or a fast schedule.

use mtlc_ir::{Builder, Op, Value, conventions::SCHEDULE};

use crate::{
    analysis::{Form, Generic},
    tensor::build::{self, Mapped},
};

/// Drops results that nothing needs and initial values that nothing reads, and removes an op that
/// has no iterations.
pub fn trim(op: Op) {
    let Some(mut generic) = Generic::of(op) else { return };
    if (0..generic.loop_count).any(|dim| generic.static_loop_size(dim) == Some(0)) {
        return op.replace(generic.inits());
    }
    if let Some(smaller) = without_dead_results(&generic) {
        generic = smaller;
    }
    if generic.form != Form::Map {
        return;
    }
    if differ_in_unit_axes(&generic) {
        let results = 0..generic.inits().len();
        let parts = Vec::from_iter(results.map(|result| with_results(&generic, vec![result])));
        generic.op.erase();
        return parts.into_iter().for_each(trim);
    }
    let builder = Builder::before(generic.op);
    for (result, (accumulator, &init)) in
        generic.accumulators().into_iter().zip(generic.inits()).enumerate()
    {
        if !accumulator.is_used() && init.defined_by("tensor.empty").is_none() {
            generic.op.set_operand(
                generic.input_count + result,
                build::empty(builder, init.ty(), &builder.sizes(init)),
            );
        }
    }
}

/// Whether only axes of size one tell the results' maps apart. Such a map, which torch-mlir writes
/// before a scatter, fuses once each result has an op of its own.
fn differ_in_unit_axes(generic: &Generic) -> bool {
    let loops =
        |result: usize| generic.result_map(result).iter().filter_map(|index| index.as_dim());
    let is_apart = |result: usize| !generic.accumulators()[result].is_used();
    !generic.has_alike_results()
        && (0..generic.inits().len()).all(|result| loops(result).eq(loops(0)) && is_apart(result))
}

/// torch-mlir writes a maximum together with its position, which makes it no fold.
fn without_dead_results(generic: &Generic) -> Option<Generic> {
    let results = generic.op.results();
    let live: Vec<usize> = (0..results.len()).filter(|&result| results[result].is_used()).collect();
    if live.is_empty() || live.len() == results.len() || generic.form == Form::Irregular {
        return None;
    }
    let smaller = with_results(generic, live);
    generic.op.erase();
    Generic::of(smaller)
}

/// A copy of `generic` with the results `wanted` and those that they depend on. It takes over the
/// users of `wanted`.
pub fn with_results(generic: &Generic, wanted: Vec<usize>) -> Op {
    let (results, accumulators, yielded) =
        (generic.op.results(), generic.accumulators(), generic.yielded());
    let mut live = wanted.clone();
    loop {
        let needed =
            generic.dependencies(&live.iter().map(|&result| yielded[result]).collect::<Vec<_>>());
        match (0..results.len())
            .find(|result| !live.contains(result) && needed.contains(&accumulators[*result]))
        {
            Some(result) => live.push(result),
            None => break,
        }
    }

    let mapped =
        |operand: usize| -> Mapped { (generic.operands[operand], generic.maps[operand].clone()) };
    let inits: Vec<Mapped> =
        live.iter().map(|result| mapped(generic.input_count + result)).collect();
    let smaller = build::generic(
        Builder::before(generic.op),
        generic.loop_count,
        &generic.inputs(),
        &inits,
        |inner, elements| {
            let (inputs, kept) = elements.split_at(generic.input_count);
            let accumulator = |result: usize| match live.iter().position(|&live| live == result) {
                Some(position) => kept[position],
                None => inner.zero(accumulators[result].ty()),
            };
            let arguments: Vec<Value> =
                inputs.iter().copied().chain((0..results.len()).map(accumulator)).collect();
            let all = inner.inline(generic.op.body(), &arguments);
            live.iter().map(|&result| all[result]).collect()
        },
    );
    smaller.erase_dead_ops();
    smaller.inherit(SCHEDULE, generic.op);
    for (result, new) in wanted.into_iter().zip(smaller.results()) {
        results[result].replace_with(new);
    }
    smaller
}
