//! `mtlc-expand-copies`.

use mtlc_ir::{
    Builder, Compare, Op, PassContext, Result, Value,
    conventions::{element_type, hosts},
};

use super::{launch, outline_launches};

const THREADS: i64 = 256;

/// Turns a host function's `gpu.memset`s, and its copies from or to strided views, into kernels
/// called `<function>_fill` and `<function>_copy`. A plan copies dense memory by itself.
pub fn expand_copies(module: Op, context: &mut PassContext<'_>) -> Result {
    let mut expanded = false;
    for host in hosts(module) {
        for op in host.descendants() {
            let (target, source, verb) = match (op.name(), &op.operands()[..]) {
                ("memref.copy", &[source, target]) => (target, source, "copy"),
                ("gpu.memcpy", &[.., target, source]) => (target, source, "copy"),
                ("gpu.memset", &[.., target, value]) => (target, value, "fill"),
                _ => continue,
            };
            let types = [target.ty(), source.ty()];
            let is_dense = types.iter().all(|ty| ty.is_memref() && ty.has_identity_layout());
            if is_dense || types.iter().any(|ty| ty.is_unranked()) {
                continue;
            }
            let element = target.ty().element();
            if element_type(element).is_some() && !element.is_f64() {
                let name = format!("{}_{verb}", host.symbol());
                expand(op, target, source, &name);
                expanded = true;
            }
        }
    }
    if expanded { outline_launches(module, context) } else { Ok(()) }
}

/// Replaces `op` by a launch with one thread for each element of `target`.
fn expand(op: Op, target: Value, source: Value, name: &str) {
    let (context, host) = (op.context(), Builder::before(op));
    if source.ty().is_memref() {
        for (to, from) in host.sizes(target).into_iter().zip(host.sizes(source)) {
            if to.constant_int().is_none() || from.constant_int().is_none() {
                let agree = host.compare(Compare::Eq, to, from);
                host.assert(agree, "a copy's source and target differ in size");
            }
        }
    }
    let (one, threads) = (host.index(1), host.index(THREADS));
    let groups = host.apply("arith.ceildivui", &[host.product(&host.sizes(target)), threads]);
    let operands = op.operands();
    let tokens = &operands[..operands.len() - 2];
    let launch = launch::insert_before(op, tokens, [groups, one, one, threads, one, one]);
    launch.set_attr("function", context.symbol_attr(&[name]));

    let (body, kernel) = (launch.body(), Builder::at_end(launch.body(), op.location()));
    let number = kernel.add(kernel.mul(body.argument(0), threads), body.argument(3));
    let sizes = kernel.sizes(target);
    kernel.if_then(kernel.compare(Compare::Ult, number, kernel.product(&sizes)), |kernel| {
        let (mut indices, mut rest) = (Vec::new(), number);
        for &size in sizes.iter().rev() {
            indices.insert(0, kernel.apply("arith.remui", &[rest, size]));
            rest = kernel.apply("arith.divui", &[rest, size]);
        }
        let value = if source.ty().is_memref() {
            let load = kernel.op("memref.load").operands(&[source]).operands(&indices);
            load.value(source.ty().element())
        } else {
            source
        };
        kernel.op("memref.store").operands(&[value, target]).operands(&indices).build();
    });
    kernel.op("gpu.terminator").build();
    op.replace(&launch.results());
}
