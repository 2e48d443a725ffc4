//! `mtlc-resolve-sizes`.

use std::collections::{HashMap, HashSet};

use mtlc_format::target::MAX_ELEMENTS;
use mtlc_ir::{
    AffineExpr, Builder, Compare, Op, PassContext, Result, Value,
    conventions::INLINE,
    shaped::{Mixed, Reshape, is_tensor_reshape, reassociation},
    upstream,
};

use super::{host_elements, host_ops, size_arithmetic, tensor_hosts};
use crate::analysis::Generic;

/// Asserts that the dynamic sizes which each op needs to agree do so, and computes every
/// `tensor.dim` from sizes that the host already has. A tensor that is fused away then has no user
/// that asks for its size. Tensors that are themselves computed from sizes are computed by the host.
pub fn resolve_sizes(module: Op, _: &mut PassContext<'_>) -> Result {
    tensor_hosts(module).into_iter().try_for_each(resolve_sizes_in)
}

pub(super) fn resolve_sizes_in(host: Op) -> Result {
    host_elements::compute_on_host(host);
    let firsts = Firsts::of(host);
    let is_dynamic = |value: &Value| value.ty().element_count().is_none();
    for op in host_ops(host, |op| op.operands().iter().chain(&op.results()).any(is_dynamic)) {
        assert_sizes_agree(op, &firsts);
    }
    for op in host.find_all("tensor.dim") {
        resolve(op, &firsts)?;
    }
    upstream::simplify(host);
    while size_arithmetic::simplify(host) {
        upstream::simplify(host);
    }
    let mut asserted = HashSet::new();
    for op in host_ops(host, |op| op.is("cf.assert")) {
        if is_true(op.operand(0)) || !asserted.insert((op.block(), op.operand(0))) {
            op.erase();
        }
    }
    Ok(())
}

/// MLIR merges equal values only after it has folded, so a value may be compared with itself.
fn is_true(condition: Value) -> bool {
    let is_reflexive =
        |op: Op| Compare::of(op) == Some(Compare::Eq) && op.operand(0) == op.operand(1);
    condition.constant_int() == Some(1) || condition.defining_op().is_some_and(is_reflexive)
}

/// One size of `tensor`, from the op that first stated it.
pub(super) fn size_of(builder: Builder, mut tensor: Value, axis: usize) -> Value {
    while let Some(op) = tensor.defining_op().filter(|_| tensor.ty().shape()[axis].is_none()) {
        tensor = match Reshape::of(op) {
            Some(Reshape::Cast) => op.operand(0),
            Some(Reshape::Expand(sizes)) => return sizes[axis].value(builder),
            Some(Reshape::Collapse(groups)) => {
                let sizes = groups[axis].iter().map(|&part| size_of(builder, op.operand(0), part));
                return sizes.fold(builder.index(1), |product, size| builder.mul(product, size));
            }
            None if op.is("tensor.empty") => {
                return Mixed::fill(tensor.ty().shape(), &op.operands())[axis].value(builder);
            }
            None if op.is("linalg.generic") => op.operand_segments()[1][tensor.number()],
            None if op.is("tensor.insert_slice") => op.operand(1),
            None => break,
        };
    }
    builder.size(tensor, axis)
}

/// For each result of a generic or an update, the tensor with which its chain of initial values starts. That has
/// the same sizes, and spares [`size_of`] the way there.
struct Firsts(HashMap<Value, Value>);

impl Firsts {
    fn of(host: Op) -> Self {
        let mut firsts = Self(HashMap::new());
        for op in host_ops(host, |op| matches!(op.name(), "linalg.generic" | "tensor.insert_slice"))
        {
            for (result, &init) in op.results().into_iter().zip(&op.operand_segments()[1]) {
                firsts.0.insert(result, firsts.get(init));
            }
        }
        firsts
    }

    fn get(&self, tensor: Value) -> Value {
        self.0.get(&tensor).copied().unwrap_or(tensor)
    }
}

fn resolve(op: Op, firsts: &Firsts) -> Result {
    let (tensor, axis) = (firsts.get(op.operand(0)), op.operand(1));
    let rank = tensor.ty().rank();
    let outside = Builder::before(op.ancestors().find(|op| op.is("linalg.generic")).unwrap_or(op));
    let size = match axis.constant_int() {
        Some(axis) if (0..rank as i64).contains(&axis) => size_of(outside, tensor, axis as usize),
        Some(axis) => return Err(op.invalid(format!("{} has no axis {axis}", tensor.ty()))),
        None => {
            let builder = Builder::before(op);
            builder.pick(axis, 0..rank, builder.index(0), |at| size_of(outside, tensor, at))
        }
    };
    op.replace(&[size]);
    Ok(())
}

fn assert_sizes_agree(op: Op, firsts: &Firsts) {
    let builder = Builder::before(op);
    let assert_equal = |a: Value, b: Value, message: &str| {
        if a != b {
            builder.assert(builder.compare(Compare::Eq, a, b), message);
        }
    };
    if let Some(generic) = Generic::of(op) {
        for dim in 0..generic.loop_count {
            let axes = Vec::from_iter(generic.axes_of_loop(dim));
            let fixed = |&(operand, axis): &(Value, usize)| operand.ty().shape()[axis];
            let first = fixed(&axes[0]);
            if axes.len() == 1 || first.is_some() && axes[1..].iter().all(|it| fixed(it) == first) {
                continue;
            }
            let size = |(operand, axis)| size_of(builder, firsts.get(operand), axis);
            let sizes = Vec::from_iter(axes.into_iter().map(size));
            sizes[1..].iter().for_each(|&size| {
                assert_equal(sizes[0], size, "the sizes of this op's operands do not agree")
            });
        }
        if !op.has_attr(INLINE) {
            assert_countable(builder, &generic);
        }
    } else if is_tensor_reshape(op) {
        let (source, result) = (op.operand(0), op.result(0));
        let groups = match Reshape::of(op) {
            Some(Reshape::Cast) => (0..source.ty().rank()).map(|axis| vec![axis]).collect(),
            Some(Reshape::Expand(_)) => reassociation(op),
            _ => Vec::new(),
        };
        let (old, new) = (source.ty().shape(), result.ty().shape());
        for (axis, group) in groups.into_iter().enumerate() {
            let fixed =
                group.iter().try_fold(1, |product: i64, &part| product.checked_mul(new[part]?));
            if fixed.is_some() && fixed == old[axis] {
                continue;
            }
            let sizes = group.into_iter().map(|part| size_of(builder, result, part));
            let stated = sizes.reduce(|a, b| builder.mul(a, b)).unwrap_or_else(|| builder.index(1));
            assert_equal(
                size_of(builder, source, axis),
                stated,
                "the tensor's size does not fit its new shape",
            );
        }
    }
}

/// Asserts that a word can count the elements of each new tensor. One that fusion keeps out of memory
/// meets no allocation that would refuse it.
fn assert_countable(builder: Builder, generic: &Generic) {
    let is_new = |tensor: &Value| tensor.defined_by("tensor.empty").is_some();
    let operands = || generic.operands.iter().zip(&generic.maps);
    for (&tensor, map) in operands().filter(|(tensor, _)| is_new(tensor)) {
        let covers = |(other, other_map): (&Value, &Vec<AffineExpr>)| {
            !is_new(other) && map.iter().all(|index| other_map.contains(index))
        };
        if tensor.ty().element_count().is_some() || operands().any(covers) {
            continue;
        }
        // The product stops growing at the limit, so that it cannot wrap.
        let limit = builder.index(MAX_ELEMENTS as i64 + 1);
        let capped = |number: Value| builder.apply("arith.minui", &[number, limit]);
        let sizes = (0..tensor.ty().rank()).map(|axis| capped(size_of(builder, tensor, axis)));
        if let Some(count) = sizes.reduce(|count, size| capped(builder.mul(count, size))) {
            let message =
                format!("a size is negative, or a tensor has over {MAX_ELEMENTS} elements");
            builder.assert(builder.compare(Compare::Ne, count, limit), &message);
        }
    }
}
