//! `mtlc-apply-schedules`.

use mtlc_ir::{
    Builder, Op, PassContext, Result, Type,
    conventions::{PER_TERM, THREADGROUP_SIZE, hosts},
};
use mtlc_kernel::faults::{self, Check};

use super::{Dispatch, Knobs, Writer, choose, dispatches};
use crate::analysis::Analysis;

/// Replaces each dispatch by the kernel that its schedule describes. The kernel has the same
/// arguments, with memrefs for tensors, and no results. Host functions, which the driver keeps out
/// of partitions, could no longer call it and are erased.
pub fn apply_schedules(module: Op, context: &mut PassContext<'_>) -> Result {
    hosts(module).into_iter().for_each(Op::erase);
    for function in dispatches(module) {
        if !function.has_attr(THREADGROUP_SIZE) {
            return Err(function
                .invalid("this dispatch has no schedule yet; run `mtlc-select-schedules` first"));
        }
        let mut analysis = Analysis::new(function.body());
        let dispatch = Dispatch::of(function, &mut analysis)?;
        let schedule =
            choose(&dispatch, &mut analysis, &context.options.target, &mut Knobs::of(function))?;

        let in_memory =
            |ty: Type| if ty.is_tensor() { ty.element().memref(&ty.shape(), None) } else { ty };
        let inputs: Vec<Type> = function
            .body()
            .arguments()
            .into_iter()
            .map(|argument| in_memory(argument.ty()))
            .collect();
        let kernel = Builder::before(function).function(function.symbol(), &inputs, &[]);
        for (new, old) in kernel.body().arguments().into_iter().zip(function.body().arguments()) {
            new.set_location(old.location());
        }
        for (name, value) in function.attrs() {
            if name != PER_TERM && (name.starts_with("mtlc.") || name.starts_with("native.")) {
                kernel.set_attr(&name, value);
            }
        }
        let mut writer = Writer::new(&mut analysis, function, kernel, schedule.threads());
        schedule.write(&dispatch, &mut writer);
        writer.builder.op("func.return").build();
        // First, because a check stays even if the tensor, like a splat, ignores the checked index.
        if !Check::all(function).is_empty() {
            faults::lower_checks(kernel);
        }
        kernel.erase_dead_ops();
        function.erase();
    }
    Ok(())
}
