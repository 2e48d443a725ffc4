//! The amounts of shifts.

use mtlc_ir::{Builder, Compare, Op, Value, shaped::before_reshapes};

use crate::{analysis::Generic, tensor::build};

/// The most amounts in a table: one for each pair of bits in a word.
const LONGEST_TABLE: usize = 16;

/// Computes from the loop's counter each input of `op` that is a short, constant list of amounts.
/// Exporters unpack bytes with one, and each lane of a kernel can then shift by a constant.
pub fn inline_tables(op: Op) {
    let Some(generic) = Generic::of(op) else { return };
    for (input, (tensor, map)) in generic.inputs().into_iter().enumerate() {
        let (element, shape) = (op.body().argument(input), tensor.ty().shape());
        let count =
            tensor.ty().element_count().filter(|count| (2..=LONGEST_TABLE as i64).contains(count));
        let axis = shape.iter().position(|size| size.is_some() && *size == count);
        let Some(dim) = axis.and_then(|axis| map[axis].as_dim()) else { continue };
        let table = before_reshapes(tensor).constant().and_then(|constant| constant.as_buffer());
        let (Some(table), Some(count)) = (table.filter(|_| is_amount(element, 4)), count) else {
            continue;
        };
        let amounts = Vec::from_iter(
            table
                .chunks(table.len() / count as usize)
                .map(|bytes| mtlc_ir::little_endian(bytes) as i64),
        );

        let (builder, ty) = (Builder::at_start(op.body(), op.location()), element.ty());
        let (counter, step) =
            (build::loop_counter(builder, dim), amounts[1].wrapping_sub(amounts[0]));
        let amount = |place: usize| builder.int(ty, amounts[place]);
        element.replace_with(
            match amounts.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
                true => builder.add(
                    builder
                        .mul(builder.cast("arith.index_cast", counter, ty), builder.int(ty, step)),
                    amount(0),
                ),
                false => builder.pick(counter, 1..amounts.len(), amount(0), amount),
            },
        );
        // The loop may have no other operand to give it its size.
        op.set_operand(input, Builder::before(op).value("tensor.empty", &[], tensor.ty()));
    }
}

/// Whether an integer of a body is the amount of a shift, after at most `moves` other ops.
fn is_amount(value: Value, moves: usize) -> bool {
    let is_shifting = |(user, position): (Op, usize)| match user.name() {
        "arith.shli" | "arith.shrui" | "arith.shrsi" => position == 1,
        _ if moves == 0 => false,
        "arith.extui"
        | "arith.extsi"
        | "arith.trunci"
        | "tensor.expand_shape"
        | "tensor.collapse_shape" => is_amount(user.result(0), moves - 1),
        "arith.addi" | "arith.subi" | "arith.muli" => is_amount(user.result(0), moves - 1),
        "linalg.yield" => user.parent().is_some_and(|op| is_amount(op.result(position), moves - 1)),
        "linalg.generic" => is_amount(user.body().argument(position), moves - 1),
        _ => false,
    };
    value.ty().element().integer_width().is_some_and(|width| width > 1)
        && value.each_use().any(is_shifting)
}

/// Makes each shift in `generic` by the width of its type or more give zero, or the sign. MLIR leaves
/// the result open, but torch-mlir uses these ops for ONNX's and PyTorch's shifts, in which all bits leave.
pub fn saturate(generic: Op) {
    for op in generic.descendants() {
        if !matches!(op.name(), "arith.shli" | "arith.shrui" | "arith.shrsi") {
            continue;
        }
        let (builder, amount) = (Builder::before(op), op.operand(1));
        let Some(width) = amount.ty().integer_width().map(i64::from) else { continue };
        if amount.constant_int().is_some_and(|amount| (0..width).contains(&amount)) {
            continue;
        }
        let most = builder.int(amount.ty(), width - 1);
        op.set_operand(1, builder.apply("arith.minui", &[amount, most]));
        if !op.is("arith.shrsi") {
            let stays = builder.compare(Compare::Ule, amount, most);
            op.set_operand(0, builder.select(stays, op.operand(0), builder.zero(amount.ty())));
        }
    }
}
