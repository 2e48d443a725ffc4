//! `mtlc-generalize`.

mod check;
mod linalg;
mod tensor;
mod trim;

use mtlc_ir::{Builder, Op, Result, upstream};

use super::{host_blocks, tensor_hosts};
use crate::{PassContext, conventions::SCHEDULE};

/// Rewrites every op on tensors as a `linalg.generic`, so that later passes know only that op,
/// reshapes, `tensor.empty`, `tensor.extract`, `tensor.dim` and constants. An op that moves elements
/// becomes a generic that reads them with `tensor.extract`.
pub fn generalize(module: Op, context: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        for dialect in ["linalg", "tensor"] {
            module.context().load_dialect(dialect);
        }
        upstream::simplify(host);
        check::check_types(host)?;
        for op in host_blocks(host).into_iter().flat_map(|block| block.ops()) {
            let builder = Builder::before(op);
            let replacement = if op.dialect() == "linalg" {
                linalg::rewrite(builder, op)?
            } else {
                tensor::rewrite(builder, op)?
            };
            let Some(values) = replacement else { continue };
            if let Some(schedule) = op.attr(SCHEDULE) {
                values
                    .iter()
                    .flat_map(|value| value.defining_op())
                    .for_each(|new| new.set_attr(SCHEDULE, schedule));
            }
            op.replace(&values);
        }
        for op in host_blocks(host).into_iter().flat_map(|block| block.ops()).rev() {
            if op.is("linalg.generic") {
                check::check_body(op, context)?;
                trim::trim(op);
            }
        }
    }
    Ok(())
}
