//! Which elements of stored tensors a computation reads.

use std::collections::HashSet;

use mtlc_ir::{
    AffineExpr, AffineOperator, Op, Value,
    shaped::{Mixed, Slice, before_reshapes, is_tensor_reshape},
};

use super::{Algebra, Analysis, Generic, Index, Source, Viewpoint};

/// A read of one element.
#[derive(Clone, PartialEq, Eq)]
pub struct Access {
    pub tensor: Value,
    /// The element's row-major position.
    pub offset: Index,
    /// Whether a condition in a body decides if the read happens.
    pub is_guarded: bool,
}

struct Walk<'a> {
    /// Whether to leave out guarded reads that are certain to be outside their tensor.
    trusts_guards: bool,
    is_stored: &'a dyn Fn(Value) -> bool,
    seen: HashSet<(Value, Vec<Index>, bool)>,
    found: Vec<Access>,
}

impl<'a> Walk<'a> {
    fn new(is_stored: &'a dyn Fn(Value) -> bool) -> Self {
        Self { trusts_guards: false, is_stored, seen: HashSet::new(), found: Vec::new() }
    }
}

impl Analysis {
    /// The reads behind `values` of the body of `generic` in the iteration `loops`. The search goes
    /// through reshapes and producers up to the tensors that are stored.
    pub fn accesses(
        &mut self,
        generic: &Generic,
        loops: &[Index],
        values: &[Value],
        is_stored: &dyn Fn(Value) -> bool,
    ) -> Vec<Access> {
        let mut walk = Walk::new(is_stored);
        self.walk_body(&mut walk, generic, loops, values, false);
        walk.found
    }

    /// The [`accesses`](Self::accesses) behind all results, without those that a condition must
    /// rule out: of the parts of a concatenation that do not have the element, say.
    pub fn possible_accesses(
        &mut self,
        generic: &Generic,
        loops: &[Index],
        is_stored: &dyn Fn(Value) -> bool,
    ) -> Vec<Access> {
        let mut walk = Walk { trusts_guards: true, ..Walk::new(is_stored) };
        self.walk_body(&mut walk, generic, loops, &generic.yielded(), false);
        walk.found
    }

    /// The reads behind the element of `tensor` at `indices`.
    pub fn element_accesses(
        &mut self,
        tensor: Value,
        indices: Vec<Index>,
        is_stored: &dyn Fn(Value) -> bool,
    ) -> Vec<Access> {
        let mut walk = Walk::new(is_stored);
        self.walk_tensor(&mut walk, tensor, indices, false);
        walk.found
    }

    /// The position to which `insertion`, a `tensor.insert_slice` that keeps the rank, takes the
    /// element `indices` of its part.
    pub fn inserted_at(&mut self, insertion: Op, indices: &[Index]) -> Index {
        let Slice { offsets, strides, .. } = Slice::of(insertion);
        let mut number = |number: Mixed| match number {
            Mixed::Static(number) => number.into(),
            Mixed::Dynamic(value) => {
                self.polynomial(value, Viewpoint { inside: None, computed: &[] })
            }
        };
        let moved = offsets.into_iter().zip(strides).zip(indices);
        let moved = moved.map(|((offset, stride), index)| number(offset) + index * number(stride));
        let moved = Vec::from_iter(moved);
        Algebra::linearize(&moved, &self.shape(insertion.operand(1)))
    }

    /// The iteration of `generic` that first touches the element `indices` of result `result`.
    pub fn loops_at(generic: &Generic, result: usize, indices: &[Index]) -> Vec<Index> {
        let mut loops = vec![Index::from(0); generic.loop_count];
        for (expr, index) in generic.result_map(result).iter().zip(indices) {
            if let Some(dim) = expr.as_dim() {
                loops[dim] = index.clone();
            }
        }
        loops
    }

    /// The results of an indexing map in the iteration `loops`.
    pub fn apply_map(&mut self, map: &[AffineExpr], loops: &[Index]) -> Vec<Index> {
        map.iter().map(|expr| self.apply(expr, loops)).collect()
    }

    fn apply(&mut self, expr: &AffineExpr, loops: &[Index]) -> Index {
        let (op, lhs, rhs) = match expr {
            AffineExpr::Dim(dim) => return loops[*dim].clone(),
            AffineExpr::Constant(number) => return (*number).into(),
            AffineExpr::Symbol(_) => unreachable!("linalg's verifier refuses symbols"),
            // A loop is never negative, though that may not show where it is a remainder.
            AffineExpr::Binary(op @ (AffineOperator::FloorDiv | AffineOperator::Mod), lhs, rhs)
                if let (AffineExpr::Dim(dim), &AffineExpr::Constant(step @ 1..)) =
                    (&**lhs, &**rhs) =>
            {
                let quotient = self.algebra.divide(&loops[*dim], &step.into());
                let is_remainder = matches!(op, AffineOperator::Mod);
                return if is_remainder { &loops[*dim] - quotient * step } else { quotient };
            }
            AffineExpr::Binary(op, lhs, rhs) => {
                (op, self.apply(lhs, loops), self.apply(rhs, loops))
            }
        };
        match op {
            AffineOperator::Add => lhs + rhs,
            AffineOperator::Mul => lhs * rhs,
            AffineOperator::FloorDiv => self.floor_divide(&lhs, &rhs),
            AffineOperator::CeilDiv => self.floor_divide(&(lhs + &rhs - 1), &rhs),
            AffineOperator::Mod => &lhs - self.floor_divide(&lhs, &rhs) * rhs,
        }
    }

    /// Division of a number that may be negative: a multiple of the divisor lifts it above zero.
    fn floor_divide(&mut self, dividend: &Index, divisor: &Index) -> Index {
        match divisor.as_constant() {
            Some(step @ 1..) if !self.algebra.is_non_negative(dividend) => {
                let steps = (1 << 31) / step;
                let lifted = self.algebra.quotient(&(dividend + steps * step), divisor);
                Index::from(lifted) - steps
            }
            _ => self.algebra.divide(dividend, divisor),
        }
    }

    fn is_outside(&mut self, tensor: Value, indices: &[Index]) -> bool {
        self.shape(tensor).iter().zip(indices).any(|(size, index)| {
            self.algebra.is_less(index, &0.into()) || self.algebra.is_non_negative(&(index - size))
        })
    }

    fn walk_tensor(
        &mut self,
        walk: &mut Walk<'_>,
        tensor: Value,
        indices: Vec<Index>,
        is_guarded: bool,
    ) {
        if !walk.seen.insert((tensor, indices.clone(), is_guarded))
            || walk.trusts_guards && is_guarded && self.is_outside(tensor, &indices)
        {
            return;
        }
        match tensor.defining_op() {
            Some(op) if op.is("tensor.empty") => {}
            Some(op) if is_tensor_reshape(op) => {
                let (from, to) = (self.shape(tensor), self.shape(before_reshapes(tensor)));
                let indices = self.algebra.reindex(&indices, &from, &to);
                self.walk_tensor(walk, before_reshapes(tensor), indices, is_guarded);
            }
            Some(op)
                if !(walk.is_stored)(tensor)
                    && let Some(generic) = self.generic(op) =>
            {
                let mut loops = Self::loops_at(&generic, tensor.number(), &indices);
                for (&dim, size) in
                    generic.reduced.iter().zip(self.loop_sizes(&generic, &generic.reduced))
                {
                    loops[dim] = self.algebra.below(Source::Unknown, size);
                }
                self.walk_body(
                    walk,
                    &generic,
                    &loops,
                    &generic.yielded()[tensor.number()..][..1],
                    is_guarded,
                );
            }
            _ => {
                let access = Access {
                    tensor,
                    offset: Algebra::linearize(&indices, &self.shape(tensor)),
                    is_guarded,
                };
                if !walk.found.contains(&access) {
                    walk.found.push(access);
                }
            }
        }
    }

    fn walk_body(
        &mut self,
        walk: &mut Walk<'_>,
        generic: &Generic,
        loops: &[Index],
        values: &[Value],
        is_guarded: bool,
    ) {
        for value in generic.dependencies(values) {
            if let Some(operand) = generic
                .operand_of(value)
                .filter(|&operand| generic.operands[operand].ty().is_tensor())
            {
                let indices = self.apply_map(&generic.maps[operand], loops);
                self.walk_tensor(walk, generic.operands[operand], indices, is_guarded);
            } else if let Some(extract) = value.defined_by("tensor.extract") {
                let from = Viewpoint { inside: Some((generic.op, loops)), computed: &[] };
                let indices = extract.operands()[1..]
                    .iter()
                    .map(|&index| self.polynomial(index, from))
                    .collect();
                self.walk_tensor(
                    walk,
                    extract.operand(0),
                    indices,
                    is_guarded || extract.parent() != Some(generic.op),
                );
            }
        }
    }
}
