//! `mtlc-demote-f64`.

use mtlc_ir::{Op, PassContext, Result, conventions::functions, retype::retype, upstream};
use mtlc_kernel::double::{self, Demote};

/// If the options ask for it, makes every f64 of functions and globals f32, in signatures too.
/// Arithmetic on constants is folded first, in full precision. `spirv.module`s are left alone.
pub fn demote_f64(module: Op, context: &mut PassContext<'_>) -> Result {
    if !context.options.demote_f64 {
        return Ok(());
    }
    let mut conversions = Vec::new();
    for function in functions(module) {
        if !function.descendants().into_iter().any(double::is_used_by) {
            continue;
        }
        upstream::simplify(function);
        double::fold(function);
        for op in function.descendants().into_iter().filter(|&op| double::is_used_by(op)) {
            match op.name() {
                "arith.extf" | "arith.truncf" => conversions.push(op),
                "arith.bitcast" | "tensor.bitcast" | "vector.bitcast" | "memref.view" => {
                    return Err(op
                        .unsupported(format!("`{}` needs all 64 bits of an f64", op.name()))
                        .help("--demote-f64 cannot narrow it; use f32"));
                }
                _ => {}
            }
        }
    }
    for op in module.body().ops().into_iter().filter(|op| !op.is("spirv.module")) {
        retype(op, &Demote)?;
    }
    for op in conversions.into_iter().filter(|op| op.operand(0).ty() == op.result(0).ty()) {
        op.replace(&op.operands());
    }
    Ok(())
}
