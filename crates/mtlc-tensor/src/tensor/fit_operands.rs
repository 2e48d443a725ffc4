//! `mtlc-fit-operands`.

use std::collections::HashSet;

use mtlc_ir::{
    Builder, Op, PassContext, Result, Type, Value,
    conventions::{INLINE, STORE},
};

use super::{
    before_reshapes, build,
    generalize::{concat, with_results},
    generics, limits,
    resolve_sizes::{resolve_sizes_in, size_of},
    tensor_hosts,
};
use crate::analysis::{Form, Generic};

/// Rewrites each generic that alone has more tensors or dynamic sizes than a dispatch can take. Its
/// results are spread over several generics, and what it reads of each type is joined in one tensor.
pub fn fit_operands(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        let mut too_wide: Vec<Generic> = generics(host).into_iter().flat_map(Generic::of).collect();
        too_wide.retain(|generic| !can_bind(generic));
        if too_wide.is_empty() {
            continue;
        }
        // Rewriting one changes the operands of the next, so each is read again.
        for generic in too_wide.into_iter().flat_map(|generic| Generic::of(generic.op)) {
            for part in split_results(generic).into_iter().filter(|part| !can_bind(part)) {
                join_inputs(&part);
            }
        }
        resolve_sizes_in(host)?;
    }
    Ok(())
}

fn can_bind(generic: &Generic) -> bool {
    let tensors: HashSet<Value> = generic.tensors().into_iter().map(before_reshapes).collect();
    let stored = tensors.into_iter().filter(|tensor| tensor.defined_by("tensor.empty").is_none());
    limits::can_bind(stored.chain(generic.op.results()))
}

fn split_results(generic: Generic) -> Vec<Generic> {
    let results = generic.op.results();
    // A part leaves room for its initial values, and for as much again.
    let fits = |count: &usize| limits::can_bind(std::iter::repeat_n(results[0], 3 * count));
    let most = (1..=results.len()).take_while(fits).last().unwrap_or(1);
    if most == results.len() || generic.form == Form::Irregular {
        return vec![generic];
    }
    let numbers: Vec<usize> = (0..results.len()).collect();
    let parts: Vec<Op> =
        numbers.chunks(most).map(|part| with_results(&generic, part.to_vec())).collect();
    generic.op.erase();
    parts.into_iter().flat_map(Generic::of).collect()
}

/// A tensor that the generic reads, as an operand or else in its body.
struct Input {
    tensor: Value,
    operand: Option<usize>,
    sizes: Vec<Value>,
}

fn join_inputs(generic: &Generic) {
    let builder = Builder::before(generic.op);
    // Sizes that are asserted to agree become one value, which takes one constant.
    let size = |tensor: Value, operand: Option<usize>, axis: usize| {
        let dim = operand.and_then(|operand| generic.maps[operand][axis].as_dim());
        let shared = dim.filter(|_| tensor.ty().shape()[axis].is_none());
        let (tensor, axis) =
            shared.and_then(|dim| generic.axes_of_loop(dim).last()).unwrap_or((tensor, axis));
        size_of(builder, tensor, axis)
    };
    // An irregular op updates its initial values in memory.
    let count =
        if generic.form == Form::Irregular { generic.input_count } else { generic.operands.len() };
    let operands = (0..count).map(|number| (generic.operands[number], Some(number)));
    let captured = generic.op.captured_values().into_iter().map(|value| (value, None));
    let mut inputs: Vec<Input> = operands
        .chain(captured)
        .filter(|(value, _)| value.ty().is_tensor() && value.defined_by("tensor.empty").is_none())
        .map(|(tensor, operand)| {
            let sizes = (0..tensor.ty().rank()).map(|axis| size(tensor, operand, axis)).collect();
            Input { tensor, operand, sizes }
        })
        .collect();
    while let Some(element) = inputs.first().map(|input| input.tensor.ty().element()) {
        let is_alike = |input: &mut Input| input.tensor.ty().element() == element;
        let alike: Vec<Input> = inputs.extract_if(.., is_alike).collect();
        if alike.len() > 1 {
            join(generic.op, element, &alike);
        }
    }
}

fn join(generic: Op, element: Type, inputs: &[Input]) {
    let builder = Builder::before(generic);
    let flatten = |input: &Input| match input.tensor.ty().rank() {
        0 => build::reshape(builder, input.tensor, element.tensor(&[Some(1)]), &[]),
        rank => build::collapse(builder, input.tensor, &[(0..rank).collect()]),
    };
    let parts: Vec<Value> = inputs.iter().map(flatten).collect();
    let count = parts.iter().map(|part| part.ty().element_count()).sum();
    let joined = concat(builder, element.tensor(&[count]), 0, &parts);
    let mark = |tensor: Value, name| {
        tensor.defining_op().into_iter().for_each(|op| op.set_attr(name, op.context().unit_attr()));
    };
    mark(joined, STORE);

    let mut start = builder.index(0);
    for Input { tensor, operand, sizes } in inputs {
        let view = build::generate(builder, tensor.ty(), sizes, |inner, indices| {
            let within = build::linearize(inner, indices, sizes);
            build::extract(inner, joined, &[inner.add(start, within)])
        });
        mark(view, INLINE);
        match operand {
            Some(operand) => generic.set_operand(*operand, view),
            None => tensor.replace_inside(generic, view),
        }
        let count = builder.product(sizes);
        start = builder.add(start, count);
    }
}
