//! Exporters compute shapes as small tensors. Reading such an element back from the GPU would make
//! the host wait, so the host computes it.

use std::collections::HashMap;

use mtlc_ir::{
    AffineExpr, Builder, Op, Value, conventions::element_type, shaped::is_tensor_reshape,
};
use mtlc_kernel::faults::Check;

use super::{build, host_ops};
use crate::analysis::{Form, Generic};

/// The most ops, counted with repeats, that replace one read.
const MOST_OPS: usize = 256;

/// Replaces the host's reads of tensors that are made of its own scalars and of constants.
pub fn compute_on_host(host: Op) {
    let mut reads = host_ops(host, |op| op.is("tensor.extract") && has_on_host(op.operand(0)));
    while let Some(read) = reads.pop() {
        let (builder, tensor) = (Builder::before(read), read.operand(0));
        let Some(producer) = tensor.defining_op() else { continue };
        let indices = &read.operands()[1..];
        let Some(generic) = Generic::of(producer) else {
            if is_tensor_reshape(producer) {
                build::assert_inside(builder, tensor, indices);
                let source = producer.operand(0);
                let element =
                    build::extract(builder, source, &reindex(builder, indices, tensor, source));
                reads.extend(element.defining_op());
                read.replace(&[element]);
            }
            continue;
        };
        build::assert_inside(builder, tensor, indices);
        let element = element(builder, &generic, tensor.number(), indices, &mut reads);
        read.replace(&[element]);
    }
}

/// Whether the host can compute the elements of `tensor`.
pub fn has_on_host(tensor: Value) -> bool {
    is_known(tensor, &mut { MOST_OPS })
}

fn is_known(tensor: Value, budget: &mut usize) -> bool {
    let Some(op) = tensor.defining_op().filter(|_| tensor.ty().element_count().is_some()) else {
        return false;
    };
    let body = op.descendants();
    let Some(left) = budget.checked_sub(1 + body.len()) else { return false };
    *budget = left;
    if is_tensor_reshape(op) {
        return is_known(op.operand(0), budget);
    }
    let Some(generic) = Generic::of(op) else {
        return matches!(op.name(), "arith.constant" | "tensor.empty" | "tensor.from_elements");
    };
    let is_plain =
        |index: &AffineExpr| matches!(index, AffineExpr::Dim(_) | AffineExpr::Constant(_));
    let runs_on_host = |op: &Op| {
        let is_scalar = op.result_types().into_iter().all(|ty| element_type(ty).is_some());
        let is_arithmetic = matches!(op.dialect(), "arith" | "linalg" | "scf" | "tensor")
            || matches!(op.name(), "math.floor" | "math.ceil" | "math.roundeven" | "math.absf");
        is_scalar && (is_arithmetic || op.is("cf.assert") || Check::of(*op).is_some())
    };
    let mut read = body.iter().filter(|op| op.is("tensor.extract")).map(|op| op.operand(0));
    generic.form == Form::Map
        && generic.maps.iter().flatten().all(is_plain)
        && body.iter().all(runs_on_host)
        && generic.operands.iter().all(|&v| !v.ty().is_tensor() || is_known(v, budget))
        && read.all(|tensor| is_known(tensor, budget))
}

/// The indices in `to` of the element of `from` at `indices`. Both have static sizes.
fn reindex(builder: Builder, indices: &[Value], from: Value, to: Value) -> Vec<Value> {
    let offset = build::linearize(builder, indices, &builder.sizes(from));
    build::delinearize(builder, offset, &builder.sizes(to))
}

/// One element of a map. The reads that it takes are added to `reads`.
fn element(
    builder: Builder,
    generic: &Generic,
    result: usize,
    indices: &[Value],
    reads: &mut Vec<Op>,
) -> Value {
    let mut loops = vec![builder.index(0); generic.loop_count];
    for (index, &value) in generic.result_map(result).iter().zip(indices) {
        index.as_dim().into_iter().for_each(|dim| loops[dim] = value);
    }
    let counter = |op: Op| Some(loops[Generic::loop_of(*op.results().first()?)?]);
    let body = generic.op.body();
    let mut mapping = HashMap::new();
    let mut copies = Vec::new();
    for ((&operand, map), argument) in
        generic.operands.iter().zip(&generic.maps).zip(body.arguments())
    {
        let mut value = operand;
        if operand.ty().is_tensor() && argument.is_used() {
            value = build::extract(builder, operand, &build::apply_plain_map(builder, map, &loops));
            copies.extend(value.defining_op());
        }
        mapping.insert(argument, value);
    }
    for op in body.ops().into_iter().filter(|&op| op != body.terminator()) {
        match counter(op) {
            Some(value) => mapping.extend([(op.result(0), value)]),
            None => {
                let copy = builder.copy_mapped(op, &mut mapping);
                copies.extend(copy.descendants().into_iter().chain([copy]));
            }
        }
    }
    let yielded = generic.yielded()[result];
    let mut element = mapping.get(&yielded).copied().unwrap_or(yielded);
    for op in copies {
        let check = Check::of(op);
        if let Some((check, message)) = check.zip(check.and_then(Check::message)) {
            Builder::before(op).assert(check.condition(), message);
        }
        match counter(op).or(check.map(Check::value)) {
            Some(value) => {
                element = if element == op.result(0) { value } else { element };
                op.replace(&[value]);
            }
            None => reads.extend(op.is("tensor.extract").then_some(op)),
        }
    }
    element
}
