//! `mtlc-check-kernels`: refuses what Metal cannot run, while ops still look as they were written.

use mtlc_format::target::Target;
use mtlc_ir::{Attribute, Builder, Op, PassContext, Result, Type, conventions, upstream};

use super::{abi::Signature, constant_indices, value_names};
use crate::{double, faults, scalar::is_supported};

/// Checks a kernel's signature, size and types, and has a checked copy record its assertions.
/// Before anything can fold it to another value, `ub.poison` becomes zero.
///
/// Ops that no pass lowers are refused by the emitter.
pub fn check_kernels(kernel: Op, context: &mut PassContext<'_>) -> Result {
    Signature::of(kernel)?;
    check_threads(kernel, &context.options.target)?;
    let mut has_foreign_types = false;
    for op in kernel.descendants() {
        has_foreign_types |= foreign_type(op).is_some();
        value_names::note_name(op);
        check_op(op)?;
    }
    faults::record_assertions(kernel);
    if conventions::has_narrow_indices(kernel) {
        constant_indices::compute_in_32_bits(kernel);
    }
    if has_foreign_types {
        // Exporters write f64 constants and round them at once; those fold away.
        upstream::simplify(kernel);
        double::fold(kernel);
        // Constants come last: folding has merged them and lost their locations.
        let (constants, others): (Vec<Op>, Vec<Op>) =
            kernel.descendants().into_iter().partition(|op| op.is("arith.constant"));
        others.into_iter().chain(constants).try_for_each(check_types)?;
    }
    Ok(())
}

fn check_threads(kernel: Op, target: &Target) -> Result {
    let sizes = kernel.attr(conventions::THREADGROUP_SIZE).and_then(Attribute::as_ints);
    let Some(&[x, y, z]) = sizes.as_deref() else {
        return Err(kernel
            .invalid("the kernel has no threadgroup size")
            .help("give it `known_block_size`, or pass --threadgroup-size"));
    };
    if x.min(y).min(z) < 1 {
        return Err(kernel.invalid(format!("a threadgroup of {x}x{y}x{z} has no threads")));
    }
    let (threads, limit) = (x.saturating_mul(y).saturating_mul(z), target.max_threads());
    if threads > limit.into() {
        return Err(kernel
            .over_limit(format!(
                "a threadgroup of {x}x{y}x{z} has {threads} threads, and the limit on {} is {limit}",
                target.platform
            ))
            .help("use smaller threadgroups, and more of them"));
    }
    Ok(())
}

fn check_op(op: Op) -> Result {
    match op.name() {
        // An exchange would move only the low word.
        "gpu.subgroup_broadcast" if op.result(0).ty().is_index() => {
            let (index, wide) = (op.result(0), op.context().integer(64));
            let uses = index.uses();
            op.set_operand(
                0,
                Builder::before(op).value("arith.index_cast", &[op.operand(0)], wide),
            );
            index.set_type(wide);
            let index = Builder::after(op).as_index(index);
            uses.into_iter().for_each(|(user, position)| user.set_operand(position, index));
        }
        "ub.poison" => {
            let ty = op.result(0).ty();
            if (ty.is_vector() || !ty.is_shaped()) && super::bits::width(ty.element()).is_some() {
                op.replace(&[Builder::before(op).zero(ty)]);
            }
        }
        "scf.forall" => {
            return Err(op
                .unsupported(
                    "an `scf.forall` with tensors or a `mapping` is not supported in a kernel",
                )
                .help("index by `gpu.thread_id` and `gpu.block_id` instead"));
        }
        "gpu.dynamic_shared_memory" => {
            return Err(op
                .unsupported(
                    "`gpu.dynamic_shared_memory` is not supported: MTL1 cannot size threadgroup \
                     memory at dispatch",
                )
                .help("use a workgroup attribution or a `memref.alloc` of static size"));
        }
        _ => {}
    }
    Ok(())
}

fn check_types(op: Op) -> Result {
    match foreign_type(op) {
        _ if double::is_used_by(op) => Err(double::refuse(op)),
        Some(ty) if ty.is_f64() => Err(double::refuse(op)),
        Some(ty) => Err(op
            .unsupported(format!("`{}` uses the type `{ty}`, which a kernel cannot hold", op.name()))
            .help("use integers of 1 to 64 bits, index, f16, bf16 and f32, or vectors and memrefs of them")),
        None => Ok(()),
    }
}

/// A type among the results of `op` that no kernel can hold.
fn foreign_type(op: Op) -> Option<Type> {
    op.result_types().into_iter().find_map(|ty| {
        if ty.is_tensor() || ty.is_scalable_vector() || ty.element().is_memref() {
            return Some(ty);
        }
        let scalar = ty.element().element();
        let is_matrix = || !scalar.is_float() && op.ancestors().any(conventions::uses_matrices);
        (!is_supported(scalar) && !is_matrix()).then_some(scalar)
    })
}
