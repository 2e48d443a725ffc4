//! `mtlc-opt`: any of mtlc's passes, with `mlir-opt`'s flags.

use std::process::ExitCode;

use mtlc_ir::{
    PassContext,
    opt::OptPass,
    pass::{Options, Pass},
};
use mtlc_kernel::pipeline::{EMIT_SPIRV, KERNEL_PASSES};
use mtlc_tensor::{
    certify::CERTIFY_FRAMES,
    pipeline::{APPLY_SCHEDULES, MODULE_PASSES},
};

fn main() -> ExitCode {
    let before = [MODULE_PASSES, &[CERTIFY_FRAMES]].concat();
    let after = [&[APPLY_SCHEDULES], KERNEL_PASSES].concat();
    let all = [&before[..], &after].concat();
    let alone = |pass: &Pass| offer(pass.flag, pass.summary, vec![*pass]);
    let mut passes: Vec<OptPass> = all.iter().chain([&EMIT_SPIRV]).map(alone).collect();
    passes.push(offer("mtlc-module-pipeline", "All passes up to partitions", before));
    passes.push(offer("mtlc-kernel-pipeline", "All passes after partitions", after));
    passes.push(offer("mtlc-pipeline", "All passes", all));
    mtlc_ir::opt::main(std::env::args_os(), passes).into()
}

fn offer(flag: &'static str, summary: &'static str, sequence: Vec<Pass>) -> OptPass {
    let run = move |module: mtlc_ir::Op, text: &str| {
        let options = match parse_options(text) {
            Ok(options) => options,
            Err(message) => return vec![module.invalid(format!("--{flag}: {message}"))],
        };
        let mut context = PassContext::new(&options);
        let outcome = sequence.iter().try_for_each(|pass| (pass.run)(module, &mut context));
        context.warnings.into_iter().chain(outcome.err()).collect()
    };
    OptPass { flag, summary, run: Box::new(run) }
}

/// Reads `name=value` pairs, whose names are those of `mtlc compile`'s flags, and `certify`,
/// which stands for `--emit ir`.
fn parse_options(text: &str) -> Result<Options, String> {
    let mut options = Options::default();
    for option in text.split_whitespace() {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        match name {
            "platform" => options.target.platform = value.parse()?,
            "msl-version" => options.target.msl_version = value.parse()?,
            "gpu-family" => options.target.gpu_family = value.parse()?,
            "certify" => options.certify = true,
            "math" => options.target.math = value.parse()?,
            "demote-f64" if value.is_empty() => options.demote_f64 = true,
            "partition" => options.partitioning = value.parse()?,
            "kernel" => options.only.push(value.to_owned()),
            _ => return Err(format!("there is no option `{name}`")),
        }
    }
    Ok(options)
}
