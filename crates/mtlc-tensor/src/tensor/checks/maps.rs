//! The indices that indexing maps compute, such as a convolution's `2 * i + k`. MLIR checks them
//! only for static sizes, and only in the first and the last iteration.

use mtlc_ir::{AffineExpr, AffineOperator, Builder, Compare, Value};
use mtlc_kernel::ranges::Range;

use super::{assert_if_it_runs, loop_sizes, valid_indices};
use crate::{analysis::Generic, tensor::build};

/// The dividends for which the schedules' division in 32 bits is right.
const DIVIDENDS: Range = Range::new(-(1 << 30), (1 << 31) - 1);

/// Has the host check each index that is not sure to be in bounds. An input whose index the host
/// cannot check exactly, or which needs 64 bits, is looked up in the body instead.
pub fn check(generic: &Generic) {
    let arguments = generic.op.body().arguments();
    for (number, (&operand, map)) in generic.operands.iter().zip(&generic.maps).enumerate() {
        let is_sure = |&(expr, size): &(&AffineExpr, Option<i64>)| {
            expr.as_dim().is_some()
                || range(generic, expr).is_some_and(|range| range.is_within(valid_indices(size)))
        };
        let axes = map.iter().zip(operand.ty().shape()).enumerate();
        let unsure: Vec<_> = axes.filter(|(_, axis)| !is_sure(axis)).collect();
        let suits_host = |expr| range(generic, expr).is_some() && is_steady(expr, &mut Vec::new());
        if number < generic.input_count && !unsure.iter().all(|(_, (expr, _))| suits_host(expr)) {
            let inner = Builder::at_start(generic.op.body(), generic.op.location());
            let indices: Vec<Value> = map.iter().map(|expr| compute(inner, expr)).collect();
            arguments[number].replace_with(build::extract(inner, operand, &indices));
            continue;
        }
        for (axis, (expr, _)) in unsure {
            let host = Builder::before(generic.op);
            let (ends, size) = (extremes(generic, expr), host.size(operand, axis));
            let inside = host.all(ends.map(|end| host.compare(Compare::Ult, end, size)));
            let message = "an operand of this op is too small for the size of its result";
            assert_if_it_runs(generic, host, inside, message);
        }
    }
}

/// The values of `expr`, unless a dividend in it may be outside [`DIVIDENDS`].
fn range(generic: &Generic, expr: &AffineExpr) -> Option<Range> {
    let (op, a, b) = match expr {
        AffineExpr::Dim(dim) => return Some(Range::counter(generic.static_loop_size(*dim))),
        AffineExpr::Constant(number) => return Some(Range::only(*number)),
        AffineExpr::Symbol(_) => return None,
        AffineExpr::Binary(op, lhs, rhs) => (op, range(generic, lhs)?, range(generic, rhs)?),
    };
    let divides = |a: Range| a.is_within(DIVIDENDS) && b.is_within(Range::new(1, 1 << 30));
    let floor = |a: Range| divides(a).then(|| a.combine(b, i128::div_euclid));
    match op {
        AffineOperator::Add => Some(a.combine(b, i128::saturating_add)),
        AffineOperator::Mul => Some(a.combine(b, i128::saturating_mul)),
        AffineOperator::FloorDiv => floor(a),
        AffineOperator::CeilDiv => floor(a.combine(b, |a, b| a.saturating_add(b) - 1)),
        AffineOperator::Mod => divides(a).then(|| Range::new(0, b.high - 1)),
    }
}

/// Whether [`extremes`] are values that `expr` takes. `dims` are those that have been met.
fn is_steady(expr: &AffineExpr, dims: &mut Vec<usize>) -> bool {
    match expr {
        AffineExpr::Dim(dim) => {
            dims.push(*dim);
            !dims[..dims.len() - 1].contains(dim)
        }
        AffineExpr::Binary(op, lhs, rhs) => {
            *op != AffineOperator::Mod && is_steady(lhs, dims) && is_steady(rhs, dims)
        }
        _ => true,
    }
}

/// Two values, computed on the host, between which `expr` stays.
fn extremes(generic: &Generic, expr: &AffineExpr) -> [Value; 2] {
    let host = Builder::before(generic.op);
    let (op, lhs, rhs) = match expr {
        AffineExpr::Dim(dim) => {
            return [host.index(0), host.sub(loop_sizes(generic)[*dim], host.index(1))];
        }
        AffineExpr::Binary(op, lhs, rhs) => (*op, lhs, rhs),
        constant => return [compute(host, constant); 2],
    };
    let (a, b) = (extremes(generic, lhs), extremes(generic, rhs));
    if range(generic, expr).is_none() && !matches!(op, AffineOperator::Add | AffineOperator::Mul) {
        let [low, high] = [DIVIDENDS.low, DIVIDENDS.high].map(|end| host.index(end as i64));
        let fits = [(low, a[0]), (host.add(a[1], b[1]), high)];
        let fits = host.all(fits.map(|(a, b)| host.compare(Compare::Sle, a, b)));
        let message = "the indexing map of this op's result divides a number of over 31 bits";
        assert_if_it_runs(generic, host, fits, message);
    }
    match op {
        AffineOperator::Mod => {
            let last = host.sub(b[1], host.index(1));
            let wraps = host.compare(Compare::Slt, a[0], host.index(0));
            [host.index(0), host.select(wraps, last, host.apply("arith.minsi", &[a[1], last]))]
        }
        // In an affine expression, a constant factor stands on the right.
        AffineOperator::Mul if b[0].constant_int() < Some(0) => {
            [a[1], a[0]].map(|end| host.mul(end, b[0]))
        }
        _ => [0, 1].map(|end| apply(host, op, a[end], b[end])),
    }
}

/// `expr` in the body of its generic.
fn compute(builder: Builder, expr: &AffineExpr) -> Value {
    match expr {
        AffineExpr::Dim(dim) => build::loop_counter(builder, *dim),
        AffineExpr::Constant(number) => builder.index(*number),
        AffineExpr::Symbol(_) => unreachable!("linalg's verifier refuses symbols"),
        AffineExpr::Binary(op, lhs, rhs) => {
            apply(builder, *op, compute(builder, lhs), compute(builder, rhs))
        }
    }
}

fn apply(builder: Builder, op: AffineOperator, a: Value, b: Value) -> Value {
    match op {
        AffineOperator::Add => builder.add(a, b),
        AffineOperator::Mul => builder.mul(a, b),
        AffineOperator::FloorDiv => builder.apply("arith.floordivsi", &[a, b]),
        AffineOperator::CeilDiv => builder.apply("arith.ceildivsi", &[a, b]),
        AffineOperator::Mod => {
            builder.sub(a, builder.mul(apply(builder, AffineOperator::FloorDiv, a, b), b))
        }
    }
}
