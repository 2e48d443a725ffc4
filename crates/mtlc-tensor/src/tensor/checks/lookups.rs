//! The bounds of each `tensor.extract` in a body.

use std::collections::HashSet;

use mtlc_ir::{Builder, Compare, Op, Value};
use mtlc_kernel::{
    faults::{Check, OUT_OF_BOUNDS},
    ranges::Ranges,
};

use super::{assert_if_it_runs, loop_sizes, valid_indices};
use crate::analysis::Generic;

/// Checks each index that is not sure to be in bounds. The host does so if the index is linear in
/// the loops' counters, and else the kernel.
pub fn check(generic: &Generic, ranges: &Ranges) {
    let ops = generic.op.descendants();
    let has_loops = ops.iter().any(|op| matches!(op.name(), "scf.for" | "scf.while"));
    for read in ops.into_iter().filter(|op| op.is("tensor.extract")) {
        let (tensor, shape) = (read.operand(0), read.operand(0).ty().shape());
        let host = Builder::before(generic.op).located(read.location());
        let mut unsure = Vec::new();
        for (axis, &index) in read.operands()[1..].iter().enumerate() {
            if ranges.at(read, index).is_within(valid_indices(shape[axis])) {
                continue;
            }
            let size = host.size(tensor, axis);
            let is_chosen = read.result(0).uses().iter().any(|(user, _)| user.is("arith.select"));
            let always_runs = read.block() == generic.op.body() && !is_chosen;
            match always_runs.then(|| extremes(generic, index, &mut HashSet::new())).flatten() {
                Some(ends) => {
                    let inside = host.all(ends.map(|end| host.compare(Compare::Ult, end, size)));
                    assert_if_it_runs(generic, host, inside, OUT_OF_BOUNDS);
                }
                None => unsure.push((axis, size)),
            }
        }
        if !unsure.is_empty() {
            guard(read, &unsure, has_loops);
        }
    }
}

/// Has the kernel check the indices of `read` along some axes, each with its size. In a body that
/// `has_loops`, that is an assertion: a loop might never end on a value that stands in for another.
fn guard(read: Op, axes: &[(usize, Value)], has_loops: bool) {
    let builder = Builder::before(read);
    let check = |inside: Value, value: Value| {
        if !has_loops {
            return Check::build(builder, inside, value, OUT_OF_BOUNDS);
        }
        builder.assert(inside, OUT_OF_BOUNDS);
        builder.select(inside, value, builder.zero(value.ty()))
    };
    let is_inside = |&(axis, size): &(usize, Value)| {
        builder.compare(Compare::Ult, read.operand(1 + axis), size)
    };
    // Where there surely is an index 0, it stands in for a bad one. That needs no branch around the
    // read, so the rows of an embedding are still read as vectors.
    if axes.iter().all(|(_, size)| size.constant_int() > Some(0)) {
        for checked @ &(axis, _) in axes {
            read.set_operand(1 + axis, check(is_inside(checked), read.operand(1 + axis)));
        }
        return;
    }
    let (inside, ty) = (builder.all(axes.iter().map(is_inside)), read.result(0).ty());
    let inside = check(inside, inside);
    let element = builder.either(inside, ty, |inner, is_inside| {
        if is_inside { inner.copy(read).result(0) } else { inner.zero(ty) }
    });
    read.replace(&[element]);
}

/// The least and the greatest value of `index` over all iterations, computed on the host, if it is
/// a sum in which each counter stands once. `seen` are the values of the body that have been met.
fn extremes(generic: &Generic, index: Value, seen: &mut HashSet<Seen>) -> Option<[Value; 2]> {
    let host = Builder::before(generic.op);
    if !index.is_defined_inside(generic.op) {
        return Some([index; 2]);
    }
    if let Some(number) = index.constant_int() {
        return Some([host.index(number); 2]);
    }
    if let Some(dim) = Generic::loop_of(index) {
        let last = || host.sub(loop_sizes(generic)[dim], host.index(1));
        return seen.insert(Seen::Counter(dim)).then(|| [host.index(0), last()]);
    }
    let op = index.defining_op().filter(|&op| seen.insert(Seen::Op(op)))?;
    if op.is("tensor.dim") {
        let axis = usize::try_from(op.operand(1).constant_int()?).ok()?;
        return (axis < op.operand(0).ty().rank()).then(|| [host.size(op.operand(0), axis); 2]);
    }
    if !matches!(op.name(), "arith.addi" | "arith.subi" | "arith.muli") {
        return None;
    }
    let (a, b) = (extremes(generic, op.operand(0), seen)?, extremes(generic, op.operand(1), seen)?);
    let is_fixed = |[low, high]: [Value; 2]| low == high;
    Some(match op.name() {
        name if is_fixed(a) && is_fixed(b) => [host.apply(name, &[a[0], b[0]]); 2],
        "arith.addi" => [host.add(a[0], b[0]), host.add(a[1], b[1])],
        "arith.subi" => [host.sub(a[0], b[1]), host.sub(a[1], b[0])],
        _ => {
            let ends = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| host.mul(a[i], b[j]));
            let fold = |name| ends[1..].iter().fold(ends[0], |x, &y| host.apply(name, &[x, y]));
            [fold("arith.minsi"), fold("arith.maxsi")]
        }
    })
}

#[derive(PartialEq, Eq, Hash)]
enum Seen {
    Counter(usize),
    Op(Op),
}
