//! Scans, sorts and scatters: torch-mlir's `tm_tensor` ops, and `tensor.scatter`.
//!
//! Each becomes plain generics around a few that have an [`Ordering`], so that sizes, element types
//! and the fusion of producers work as for any other op.

mod attention;
mod comparator;
mod in_order;
mod operands;
mod runs;
mod scan;
mod scatter;
mod sort;

use mtlc_ir::{Builder, Op, Result, Value, conventions::ORDERING};

use self::operands::Operands;
use super::build::{self, Mapped};
use crate::analysis::Ordering;

/// Whether `op` is one for [`rewrite`].
pub fn is_ordering(op: Op) -> bool {
    op.dialect() == "tm_tensor" || op.is("tensor.scatter")
}

/// The values that replace the results of `op`.
pub fn rewrite(builder: Builder, op: Op) -> Result<Vec<Value>> {
    let rewrite = match op.name() {
        "tensor.scatter" => return Ok(vec![scatter::of_tensor_dialect(builder, op)]),
        "tm_tensor.attention" => attention::rewrite,
        "tm_tensor.scan" => scan::rewrite,
        "tm_tensor.scatter" => scatter::rewrite,
        "tm_tensor.sort" => sort::rewrite_sort,
        "tm_tensor.topk" => sort::rewrite_topk,
        name => {
            return Err(op
                .unsupported(format!("mtlc cannot compile `{name}` here"))
                .help("of that dialect it reads attention, scan, scatter, sort and topk"));
        }
    };
    rewrite(builder, &Operands::of(op)?)
}

/// A generic with one result, whose iterations relate to that as `ordering` says.
fn generic(
    builder: Builder,
    (ordering, loop_count): (Ordering, usize),
    inputs: &[Mapped],
    init: Mapped,
    body: impl FnOnce(Builder, &[Value]) -> Value,
) -> Op {
    let op = build::generic(builder, loop_count, inputs, &[init], |at, x| vec![body(at, x)]);
    op.set_attr(ORDERING, builder.context().string_attr(ordering.name()));
    op
}

/// `items` without the one at `axis`.
fn without<T: Clone>(items: &[T], axis: usize) -> Vec<T> {
    [&items[..axis], &items[axis + 1..]].concat()
}

/// `items` with one more at `axis`.
fn with<T: Clone>(items: &[T], axis: usize, item: T) -> Vec<T> {
    [&items[..axis], &[item], &items[axis..]].concat()
}

/// The element of `tensor` at `position` along `axis`, in the row that has the indices `row`.
fn along(
    builder: Builder,
    (tensor, axis): (Value, usize),
    row: &[Value],
    position: Value,
) -> Value {
    build::extract(builder, tensor, &with(row, axis, position))
}
