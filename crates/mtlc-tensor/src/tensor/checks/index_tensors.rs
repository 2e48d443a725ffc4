//! Tensors of `index`, whose elements have 32 bits in a buffer. If some may need more, all such
//! tensors of the function hold `i64`, and only its arguments and results stay as they are.

use mtlc_ir::{Attribute, Builder, Compare, Op, Result, Type, Value};
use mtlc_kernel::{
    faults::Check,
    ranges::{Range, Ranges},
};

use crate::tensor::build::{self, dims};

/// Gives the generics that it has made, and those whose bodies now convert elements.
pub fn widen_if_needed(host: Op) -> Result<Vec<Op>> {
    let ops = host.descendants();
    let mut tensors: Vec<Value> = ops.iter().flat_map(|op| op.given_values()).collect();
    tensors.retain(|&value| is_index_tensor(value.ty()));
    if tensors.is_empty() {
        return Ok(Vec::new());
    }
    let ranges = Ranges::of(host);
    if !ops.iter().any(|&op| stores_too_much(op, &ranges)) {
        return Ok(Vec::new());
    }

    let wide = host.context().integer(64);
    let is_outer = |value: &Value| value.defined_by("bufferization.to_tensor").is_some();
    let (mut outer, inner): (Vec<Value>, Vec<Value>) = tensors.into_iter().partition(is_outer);
    outer.extend(host.body().arguments().into_iter().filter(|value| is_index_tensor(value.ty())));
    let mut changed = Vec::new();
    let is_changed = |op: &&Op| op.operands().iter().any(|value| is_index_tensor(value.ty()));
    let users: Vec<Op> = ops.iter().filter(is_changed).copied().collect();
    let narrow_operands: Vec<Vec<bool>> = users
        .iter()
        .map(|op| op.operands().iter().map(|value| is_index_tensor(value.ty())).collect())
        .collect();
    for tensor in outer {
        let at_start = || Builder::at_start(host.body(), host.location());
        let uses = tensor.uses();
        let converted = convert(tensor.defining_op().map_or_else(at_start, Builder::after), tensor);
        uses.into_iter().for_each(|(user, position)| user.set_operand(position, converted));
    }
    for tensor in inner {
        tensor.set_type(tensor.ty().with_element(wide));
        match tensor.defining_op() {
            Some(op) if op.is("arith.constant") => {
                let missing = || op.invalid("a constant of `index` must be `dense`");
                let numbers = op.attr("value").and_then(Attribute::as_ints).ok_or_else(missing)?;
                let elements: Vec<_> = numbers.into_iter().map(|n| wide.int_attr(n)).collect();
                op.set_attr("value", tensor.ty().dense_attr(&elements));
            }
            Some(op) if op.is("tensor.from_elements") => {
                (0..op.operands().len()).for_each(|position| pass_wide(op, position));
            }
            _ => {}
        }
    }
    for (op, were_narrow) in users.into_iter().zip(narrow_operands) {
        let builder = Builder::before(op);
        for position in (0..were_narrow.len()).filter(|&position| were_narrow[position]) {
            match op.name() {
                "linalg.generic" => {
                    let at_start = Builder::at_start(op.body(), op.location());
                    receive_wide(at_start, op.body().argument(position));
                    let result = (position + op.results().len()).checked_sub(were_narrow.len());
                    result.into_iter().for_each(|at| pass_wide(op.body().terminator(), at));
                }
                "tensor.extract" => receive_wide(Builder::after(op), op.result(0)),
                "func.return" | "bufferization.materialize_in_destination" => {
                    let narrow = convert(builder, op.operand(position));
                    op.set_operand(position, narrow);
                    changed.extend(narrow.defining_op());
                }
                _ => {}
            }
        }
        changed.extend(op.ancestors().find(|op| op.is("linalg.generic")));
    }
    Ok(changed)
}

fn is_index_tensor(ty: Type) -> bool {
    ty.is_tensor() && ty.element().is_index()
}

fn stores_too_much(op: Op, ranges: &Ranges) -> bool {
    let is_large = |range: Range| !range.is_within(Range::WORD);
    match op.name() {
        "linalg.yield" | "tensor.from_elements" => {
            op.operands().into_iter().any(|v| v.ty().is_index() && is_large(ranges.at(op, v)))
        }
        "arith.constant" if is_index_tensor(op.result(0).ty()) => {
            let numbers = op.ints("value");
            numbers.into_iter().map(Range::only).any(is_large)
        }
        _ => false,
    }
}

/// A tensor of `index` as one of `i64`, or the reverse.
fn convert(builder: Builder, tensor: Value) -> Value {
    let (ty, context) = (tensor.ty(), builder.context());
    let to = if ty.element().is_index() { context.integer(64) } else { context.index() };
    let (sizes, input) = (builder.sizes(tensor), (tensor, dims(0..ty.rank())));
    build::map(builder, ty.with_element(to), &sizes, &[input], |inner, elements| {
        let mut element = elements[0];
        if to.is_index() {
            let low = inner.value("arith.trunci", elements, context.integer(32));
            let whole = inner.value("arith.extsi", &[low], element.ty());
            let fits = inner.compare(Compare::Eq, whole, element);
            element = Check::build(inner, fits, low, mtlc_kernel::faults::TOO_WIDE);
        }
        inner.value("arith.index_cast", &[element], to)
    })
}

fn pass_wide(op: Op, position: usize) {
    let wide = op.context().integer(64);
    let cast = Builder::before(op).value("arith.index_cast", &[op.operand(position)], wide);
    op.set_operand(position, cast);
}

fn receive_wide(builder: Builder, element: Value) {
    let uses = element.uses();
    element.set_type(builder.context().integer(64));
    let index = builder.as_index(element);
    uses.into_iter().for_each(|(user, position)| user.set_operand(position, index));
}
