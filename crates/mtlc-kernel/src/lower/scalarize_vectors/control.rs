//! Vectors that structured control flow carries.

use mtlc_ir::{Builder, Op, Value};

use super::{Lanes, bind, flat_types, flatten};

/// Moves the regions of an scf op to a new one that carries lanes, and gives that op's results.
///
/// The old block arguments still have users, so they go to `stale_arguments`.
pub fn rebuild(op: Op, lanes: &mut Lanes, stale_arguments: &mut Vec<Value>) -> Vec<Value> {
    let (operands, types) = (flatten(&op.operands(), lanes), flat_types(&op.results()));
    let rebuilt = Builder::before(op).rebuild(op, &operands, &types);
    for new in rebuilt.regions() {
        if let Some(block) = new.entry() {
            let arguments = block.arguments();
            let types = flat_types(&arguments).into_iter();
            let flat: Vec<Value> = types.map(|ty| block.add_argument(ty, op.location())).collect();
            bind(&arguments, &flat, lanes);
            stale_arguments.extend(arguments);
        }
    }
    rebuilt.results()
}
