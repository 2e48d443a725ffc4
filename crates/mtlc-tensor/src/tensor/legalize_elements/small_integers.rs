//! Tensors of i2 to i7. Each element takes the low bits of a byte; a result's other bits are zero.
//! The elements of large constants share bytes.

use mtlc_format::plan::LITERAL_BYTES;
use mtlc_ir::{AffineExpr, AffineOperator, Builder, Op, Result, Type, Value, retype::retype};

use crate::tensor::build;

/// Packed constants are padded to the widest load.
const PADDING: usize = 16;

fn to_bytes(ty: Type) -> Option<Type> {
    (ty.is_tensor() && is_small(ty.element())).then(|| ty.context().integer(8))
}

fn is_small(ty: Type) -> bool {
    matches!(ty.integer_width(), Some(2..8))
}

/// Changes the tensors of `host`. Scalars keep their types.
pub fn store_as_bytes(host: Op) -> Result {
    host.find_all("arith.constant").into_iter().for_each(pack);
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

/// Replaces a constant of at most four bits by bytes that hold two or four elements each, the first
/// in the low bits, and by the op that unpacks them.
fn pack(constant: Op) {
    let (ty, builder) = (constant.result(0).ty(), Builder::before(constant));
    let width = ty.element().integer_width().filter(|width| (2..=4).contains(width));
    let count = ty.element_count().filter(|&count| ty.is_tensor() && count > LITERAL_BYTES as i64);
    let value = constant.attr("value").filter(|value| value.as_splat().is_none());
    let (Some(width), Some(count), Some(value)) = (width, count, value) else { return };
    let (bits, byte) = (width.next_power_of_two(), ty.context().integer(8));
    let (in_byte, mask) = (8 / bits as usize, (1 << width) - 1);
    let join =
        |elements: &[u8]| elements.iter().rfold(0, |all, element| all << bits | element & mask);
    let Some(elements) = value.as_buffer() else { return };
    let mut bytes = Vec::from_iter(elements.chunks(in_byte).map(join));
    bytes.resize(bytes.len().next_multiple_of(PADDING), 0);
    let Some(packed) = byte.tensor(&[Some(bytes.len() as i64)]).buffer_attr(&bytes) else { return };

    let place =
        AffineExpr::Dim(0).binary(AffineOperator::FloorDiv, AffineExpr::Constant(in_byte as i64));
    let (flat, inputs) =
        (ty.element().tensor(&[Some(count)]), [(builder.constant(packed), vec![place])]);
    let unpacked = build::map(builder, flat, &[], &inputs, |inner, bytes| {
        let within = inner
            .apply("arith.remui", &[build::loop_counter(inner, 0), inner.index(in_byte as i64)]);
        let shift =
            inner.mul(inner.cast("arith.index_cast", within, byte), inner.int(byte, bits.into()));
        inner.cast("arith.trunci", inner.apply("arith.shrui", &[bytes[0], shift]), ty.element())
    });
    constant.replace(&[build::reshape(builder, unpacked, ty, &[])]);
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
