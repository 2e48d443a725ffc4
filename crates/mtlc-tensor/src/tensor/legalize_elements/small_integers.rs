//! Tensors of i2 to i7. Each element takes the low bits of a byte; a result's other bits are zero.

use mtlc_ir::{Builder, Op, Result, Type, Value, retype::retype};

fn to_bytes(ty: Type) -> Option<Type> {
    (ty.is_tensor() && is_small(ty.element())).then(|| ty.context().integer(8))
}

fn is_small(ty: Type) -> bool {
    matches!(ty.integer_width(), Some(2..8))
}

/// Changes the tensors of `host`. Scalars keep their types.
pub fn store_as_bytes(host: Op) -> Result {
    retype(host, &to_bytes)?;
    for op in host.descendants() {
        match op.name() {
            "tensor.extract" => narrow(Builder::after(op), op.result(0)),
            "tensor.from_elements" | "linalg.yield" => widen_operands(op),
            "linalg.generic" => {
                let start = Builder::at_start(op.body(), op.location());
                for (argument, operand) in op.body().arguments().into_iter().zip(op.operands()) {
                    if operand.ty().is_tensor() {
                        narrow(start, argument);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Makes `element` the byte that holds it, and gives its users the low bits.
fn narrow(builder: Builder, element: Value) {
    let (ty, uses) = (element.ty(), element.uses());
    if is_small(ty) {
        element.set_type(builder.context().integer(8));
        let narrow = builder.value("arith.trunci", &[element], ty);
        uses.into_iter().for_each(|(user, position)| user.set_operand(position, narrow));
    }
}

fn widen_operands(op: Op) {
    for (position, operand) in op.operands().into_iter().enumerate() {
        if is_small(operand.ty()) {
            let byte =
                Builder::before(op).value("arith.extui", &[operand], op.context().integer(8));
            op.set_operand(position, byte);
        }
    }
}
