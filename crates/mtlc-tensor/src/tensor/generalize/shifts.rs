//! Shifts by the width of their type or more. MLIR leaves the result open, but torch-mlir uses
//! these ops for ONNX's and PyTorch's shifts, in which all bits leave.

use mtlc_ir::{Builder, Compare, Op};

/// Makes each shift in `generic` give zero, or the sign, for such an amount.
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
