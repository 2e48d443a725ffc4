//! `mtlc-apply-schedules`.

use mtlc_ir::{
    Builder, Op, PassContext, Result, Type,
    conventions::{PER_TERM, SCRATCH, SIBLINGS, STAGE, STAGES, THREADGROUP_SIZE, VARIANTS, hosts},
};
use mtlc_kernel::faults::{self, Check};

use super::{Dispatch, Knobs, Writer, choose, dispatches};
use crate::analysis::Analysis;

/// Replaces each dispatch by the kernel that its schedule describes. The kernel has the same
/// arguments, with memrefs for tensors, and no results. The arrays that stages hand on come last,
/// and only the last stage has the destinations. Host functions, which the driver keeps out of
/// partitions, could no longer call a dispatch and are erased.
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
        let mut stages = schedule.earlier_stages();
        let mut arguments = function.body().arguments();
        match function.int(STAGE).map(usize::try_from) {
            None => stages.push(schedule),
            Some(Ok(stage)) if stage < stages.len() => {
                stages.truncate(stage + 1);
                arguments.truncate(arguments.len() - dispatch.outputs.len());
            }
            Some(_) => return Err(function.invalid("the schedule has no such stage")),
        }
        let schedule = stages.last().expect("a kernel is one of its stages");
        let scratch = stages.iter().flat_map(|stage| stage.scratch(&dispatch, &mut analysis));
        let scratch = scratch.map(|(element, _)| element.memref(&[None], None));

        let in_memory =
            |ty: Type| if ty.is_tensor() { ty.element().memref(&ty.shape(), None) } else { ty };
        let inputs: Vec<Type> =
            arguments.iter().map(|argument| in_memory(argument.ty())).chain(scratch).collect();
        let kernel = Builder::before(function).function(function.symbol(), &inputs, &[]);
        for (new, old) in kernel.body().arguments().into_iter().zip(&arguments) {
            new.set_location(old.location());
        }
        for (name, value) in function.attrs() {
            let is_done = [PER_TERM, SCRATCH, SIBLINGS, STAGE, STAGES, VARIANTS].contains(&&*name);
            if !is_done && (name.starts_with("mtlc.") || name.starts_with("native.")) {
                kernel.set_attr(&name, value);
            }
        }
        let mut writer =
            Writer::new(&mut analysis, function, &arguments, kernel, schedule.threads());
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
