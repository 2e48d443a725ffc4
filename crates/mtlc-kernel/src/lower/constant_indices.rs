//! MLIR folds `arith` ops on `index` constants in 64 bits, and the arithmetic that mtlc writes
//! counts on their wrapping at 32.

use std::collections::HashSet;

use mtlc_ir::{Builder, Op, Type, Value};

/// Rewrites in i32 each `arith` op on `index` that depends only on constants, so that it folds to
/// what it would give at run time.
pub fn compute_in_32_bits(kernel: Op) {
    let mut constants = HashSet::new();
    for op in kernel.descendants() {
        let operands = op.operands();
        if op.dialect() != "arith" || !operands.iter().all(|operand| constants.contains(operand)) {
            continue;
        }
        if operands.iter().any(|value| value.ty().element().is_index()) {
            let results = narrow(op);
            op.replace(&results);
            constants.extend(results);
        } else {
            constants.extend(op.results());
        }
    }
}

fn narrow(op: Op) -> Vec<Value> {
    let (builder, word) = (Builder::before(op), op.context().integer(32));
    let narrow_type = |ty: Type| match ty.element().is_index() {
        true if ty.is_shaped() => ty.with_element(word),
        true => word,
        false => ty,
    };
    let cast = |value, ty| builder.cast("arith.index_cast", value, ty);
    let operands: Vec<Value> =
        op.operands().into_iter().map(|value| cast(value, narrow_type(value.ty()))).collect();
    let types = op.result_types();
    if op.name().starts_with("arith.index_cast") {
        let name = match types[0].element().integer_width() {
            Some(32) => return operands,
            Some(..32) => "arith.trunci",
            _ if op.is("arith.index_cast") => "arith.extsi",
            _ => "arith.extui",
        };
        return vec![builder.value(name, &operands, types[0])];
    }
    let narrow_types: Vec<Type> = types.iter().map(|&ty| narrow_type(ty)).collect();
    let results = builder.like(op).operands(&operands).results(&narrow_types).build().results();
    results.into_iter().zip(types).map(|(result, ty)| cast(result, ty)).collect()
}
