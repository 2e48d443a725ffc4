//! Takes f64 out of generics where that changes no result.

use mtlc_ir::{Builder, Op, Result, Value, retype::new_constant, upstream};
use mtlc_kernel::double::{self, Demote};

use crate::{
    analysis::{Form, Generic},
    tensor::{before_reshapes, build, host_elements},
};

/// Moves f64 arithmetic that is the same in every iteration to the host, which has f64, and rounds
/// constant tensors whose elements are only rounded.
pub fn fold(host: Op) -> Result {
    if !host.descendants().into_iter().any(double::is_used_by) {
        return Ok(());
    }
    // Exporters scale shapes in f64. Once the host computes those elements, their tensors are unused.
    host_elements::compute_on_host(host);
    let mut ops = host.descendants();
    ops.retain(|op| matches!(op.name(), "linalg.generic" | "tensor.extract"));
    for op in ops {
        if let Some(generic) = Generic::of(op) {
            if op.descendants().into_iter().chain([op]).any(double::is_used_by) {
                (0..generic.input_count).try_for_each(|input| fold_input(&generic, input))?;
                hoist(op);
            }
        } else if let Some(element) = uniform_element(op.operand(0)).filter(|e| e.ty().is_f64()) {
            op.replace(&[element]);
        }
    }
    upstream::simplify(host);
    double::fold(host);
    Ok(())
}

/// The host's scalar that every element of `tensor` equals.
fn uniform_element(tensor: Value) -> Option<Value> {
    let tensor = before_reshapes(tensor);
    let generic = Generic::of(tensor.defining_op()?).filter(|g| g.form == Form::Map)?;
    Some(generic.yielded()[tensor.number()]).filter(|value| !value.is_defined_inside(generic.op))
}

fn fold_input(generic: &Generic, input: usize) -> Result {
    let (op, operand) = (generic.op, generic.operands[input]);
    let (builder, argument) = (Builder::before(op), op.body().argument(input));
    let retype = |new: Value| {
        op.set_operand(input, new);
        argument.set_type(new.ty().element());
    };
    if !operand.ty().is_tensor() {
        argument.replace_with(operand);
        retype(builder.zero(builder.context().f32()));
    } else if let Some(element) = uniform_element(operand) {
        argument.replace_with(element);
        // The operand may be the one that gives a loop its size.
        let ty = operand.ty().with_element(builder.context().f32());
        retype(build::empty(builder, ty, &builder.sizes(operand)));
    } else if let Some(value) = operand.constant().filter(|_| argument.ty().is_f64()) {
        let users: Vec<Op> = argument.uses().into_iter().map(|(user, _)| user).collect();
        let rounds = |user: &Op| {
            user.is("arith.truncf")
                && user.result(0).ty().is_f32()
                && !user.has_attr("roundingmode")
        };
        if users.iter().all(rounds) {
            retype(builder.constant(new_constant(op, value, &Demote)?));
            users.into_iter().for_each(|user| user.replace(&[argument]));
        }
    }
    Ok(())
}

/// Moves out of `generic` each op on f64 that uses nothing of the body but other such ops.
fn hoist(generic: Op) {
    let is_outside = |value: &Value| !value.is_defined_inside(generic);
    for op in generic.descendants() {
        let is_wanted = double::is_used_by(op) || op.is("arith.constant");
        if is_wanted
            && matches!(op.dialect(), "arith" | "math")
            && op.operands().iter().all(is_outside)
        {
            Builder::before(generic).insert(op);
        }
    }
}
