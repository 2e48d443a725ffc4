//! Certificates of frames, for `--emit ir` and for reading that IR again.
//!
//! This is a stage of its own, between the module passes and the partitions. It checks the results
//! of the later stages, so it stands above both pipelines, and no pass calls it.

mod compare;

use std::collections::HashSet;

use mtlc_format::target::Target;
use mtlc_ir::{
    Attribute, Builder, ContextRef, Op, PassContext, Result,
    conventions::{HOST, KERNEL, functions, kernels},
    native::{FRAME, FRAME_CHECKPOINT, FRAME_INPUTS, Frame, FrameCheckpoint, FrameInputs},
    pass::{Options, Pass},
    symbols::Symbols,
};
use mtlc_kernel::{frames, pipeline::passes_to_frames};

use self::compare::Certificate;
use crate::{pipeline::APPLY_SCHEDULES, plan};

/// Changes whenever the same function would get another frame.
const LAYOUT_VERSION: i64 = 1;

/// The stage, in the form that `mtlc-opt` offers.
pub const CERTIFY_FRAMES: Pass = Pass {
    flag: "mtlc-certify-frames",
    summary: "Check the certificates of frames, and write new ones if asked",
    run: certify_frames,
};

/// Recomputes the frame of each function that the module's checkpoint lists, and refuses any
/// difference from its certificate. With [`Options::certify`] it then certifies all kernels and
/// plans; otherwise it removes all certificates.
///
/// A kernel's frame is known only after most of the kernel passes, which run here on a copy. A
/// compilation that neither reads nor writes certificates does not pay for that.
fn certify_frames(module: Op, context: &mut PassContext<'_>) -> Result {
    let options = context.options;
    let layout = layout(module.context(), &options.target);
    let symbols = Symbols::of(module);
    let listed = listed_functions(module, layout, &symbols, options)?;
    let mut certified = Vec::new();
    for function in functions(module) {
        let old = listed.contains(&function).then(|| compare::stated(function)).transpose()?;
        strip(function);
        if old.is_none() && !options.certify {
            continue;
        }
        if function.has_attr(KERNEL) {
            record_kernel_frame(function, &symbols, options)?;
        } else if function.has_attr(HOST) {
            plan::layout(function, &symbols).into_iter().for_each(|layout| layout.attach(function));
        }
        if let Some(old) = old {
            compare::check(function, &old)?;
        }
        if !options.certify {
            strip(function);
        } else if function.has_attr(FRAME) {
            certified.extend(function.symbol_name().map(str::to_owned));
        }
    }
    module.remove_attr(FRAME_CHECKPOINT);
    if options.certify {
        FrameCheckpoint { layout, functions: certified }.attach(module);
    }
    Ok(())
}

/// All beside a function's code that decides its frame.
fn layout(context: ContextRef, target: &Target) -> Attribute {
    context.dictionary_attr(&[
        ("gpu_family", context.string_attr(&target.gpu_family.to_string())),
        ("threadgroup_memory", context.int_attr(target.max_threadgroup_memory().into())),
        ("version", context.int_attr(LAYOUT_VERSION)),
    ])
}

fn listed_functions(
    module: Op,
    layout: Attribute,
    symbols: &Symbols,
    options: &Options,
) -> Result<HashSet<Op>> {
    let Some(checkpoint) = FrameCheckpoint::of(module) else { return Ok(HashSet::new()) };
    if checkpoint.layout != layout && !checkpoint.functions.is_empty() {
        return Err(module
            .invalid(format!(
                "the frames were certified for the layout {}, and this compilation has {layout}",
                checkpoint.layout
            ))
            .help("use the mtlc, --platform and --gpu-family that wrote the IR, or remove `native.frame_checkpoint`"));
    }
    let defined: HashSet<Op> = functions(module).into_iter().collect();
    let mut listed = HashSet::new();
    for name in &checkpoint.functions {
        match symbols.get(name).filter(|op| defined.contains(op)) {
            Some(function) => _ = listed.insert(function),
            // `--kernel` erases what it does not select.
            None if !options.only.is_empty() => {}
            None => {
                return Err(module
                    .invalid(format!(
                        "the checkpoint lists `{name}`, which the module does not export"
                    ))
                    .help(compare::how_to_accept(name)));
            }
        }
    }
    Ok(listed)
}

fn strip(function: Op) {
    function.remove_attr(FRAME);
    function.remove_attr(FRAME_INPUTS);
}

fn record_kernel_frame(kernel: Op, symbols: &Symbols, options: &Options) -> Result {
    let scratch = Builder::before(kernel).op("builtin.module").regions(1).build();
    let body = scratch.region(0).add_block(&[], kernel.location());
    for op in symbols.reachable_from(kernel) {
        Builder::at_end(body, kernel.location()).copy(op);
    }
    // The kernel's own compilation gives the warnings.
    let mut context = PassContext::new(options);
    let mut passes = [&APPLY_SCHEDULES].into_iter().chain(passes_to_frames());
    let outcome = passes.try_for_each(|pass| (pass.run)(scratch, &mut context));
    let lowered =
        kernels(scratch).first().and_then(|&copy| Frame::of(copy).zip(FrameInputs::of(copy)));
    scratch.erase();
    outcome?;
    let (frame, inputs): Certificate =
        lowered.ok_or_else(|| kernel.internal("the kernel got no frame"))?;
    frame.attach(kernel);
    let (signature, captures) = (frames::signature(kernel), frames::captures(kernel));
    FrameInputs { signature, captures, ..inputs }.attach(kernel);
    Ok(())
}
