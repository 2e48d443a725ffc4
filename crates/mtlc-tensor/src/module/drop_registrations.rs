//! `mtlc-drop-registrations`.

use mtlc_ir::{Op, PassContext, Result, conventions::hosts};

/// Erases each `gpu.host_register` and `gpu.host_unregister`, with the casts that made its unranked
/// operand. Kernels can reach all of a plan's memory without them.
pub fn drop_registrations(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in hosts(module) {
        let mut ops = host.descendants();
        ops.retain(|op| matches!(op.name(), "gpu.host_register" | "gpu.host_unregister"));
        for op in ops {
            let mut memory = op.operand(0);
            op.erase();
            while let Some(cast) = memory.defined_by("memref.cast").filter(|_| !memory.is_used()) {
                memory = cast.operand(0);
                cast.erase();
            }
        }
    }
    Ok(())
}
