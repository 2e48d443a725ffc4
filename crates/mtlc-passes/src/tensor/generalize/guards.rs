//! Reads whose value a select discards. torch-mlir pads by reading outside a tensor and then
//! choosing zero, which on a GPU may fault.

use mtlc_ir::{Builder, Op, Value};

/// Turns each select in `generic` that alone uses such a read into a branch around the read.
pub fn guard_reads(generic: Op) {
    let mut selects = generic.descendants();
    selects.retain(|op| op.is("arith.select") && !op.operand(0).ty().is_shaped());
    let mut branches = Vec::new();
    for select in selects {
        let read = |arm: Value| {
            let is_read = |op: &Op| op.is("tensor.extract") || branches.contains(op);
            let is_only_here = |op: &Op| op.block() == select.block() && arm.uses().len() == 1;
            arm.defining_op().filter(is_read).filter(is_only_here)
        };
        let arms = [1, 2].map(|operand| (select.operand(operand), read(select.operand(operand))));
        if arms.iter().all(|(_, read)| read.is_none()) {
            continue;
        }
        let builder = Builder::before(select);
        let branch = builder.if_else(select.operand(0), &select.result_types(), |inner, holds| {
            let (value, read) = arms[usize::from(!holds)];
            if let Some(read) = read {
                inner.insert(read);
            }
            vec![value]
        });
        select.replace(&branch.results());
        branches.push(branch);
    }
}
