//! Reshapes and views in a plan. They change how an array's buffer is indexed, and cost no step.

use mtlc_format::{
    element::ElementType,
    plan::{Expr, Operator},
};
use mtlc_ir::{Compare, Op, Result};

use super::{
    Array, Planner, cannot_plan,
    scalars::{apply, compare, product},
};
use crate::shaped::{Reshape, Slice, permutation, reassociation};

impl Array {
    /// The offset and the strides.
    pub(super) fn layout(&self) -> (Expr, Vec<Expr>) {
        let dense = || (Expr::Int(0), strides_within(&self.shape, &Expr::Int(1)));
        self.view.clone().unwrap_or_else(dense)
    }

    pub(super) fn offset_of(&self, indices: Vec<Expr>) -> Expr {
        let (offset, strides) = self.layout();
        let terms = indices
            .into_iter()
            .zip(strides)
            .map(|(index, stride)| apply(Operator::MulI, index, stride));
        terms.fold(offset, |sum, term| apply(Operator::AddI, sum, term))
    }

    /// The array with only `axes`, in that order.
    fn with_axes(self, axes: &[usize]) -> Self {
        let (offset, strides) = self.layout();
        let pick = |all: &[Expr]| axes.iter().map(|&axis| all[axis].clone()).collect();
        Self { shape: pick(&self.shape), view: Some((offset, pick(&strides))), ..self }
    }

    fn expand(self, groups: &[Vec<usize>], shape: Vec<Expr>) -> Self {
        let view = self.view.map(|(offset, outer)| {
            let mut strides = Vec::new();
            for (group, stride) in groups.iter().zip(&outer) {
                strides.extend(strides_within(&shape[strides.len()..][..group.len()], stride));
            }
            // A source of rank 0 has no groups.
            strides.resize(shape.len(), Expr::Int(1));
            (offset, strides)
        });
        Self { shape, view, ..self }
    }

    fn collapse(self, groups: &[Vec<usize>]) -> Self {
        let size = |group: &Vec<usize>| product(group.iter().map(|&axis| self.shape[axis].clone()));
        let view = self.view.map(|(offset, strides)| {
            // A group's stride is that of its innermost axis with more than one element.
            let stride = |group: &Vec<usize>| {
                group[1..].iter().fold(strides[group[0]].clone(), |outer, &axis| {
                    if_unit(self.shape[axis].clone(), outer, strides[axis].clone())
                })
            };
            (offset, groups.iter().map(stride).collect())
        });
        Self { shape: groups.iter().map(size).collect(), view, ..self }
    }
}

impl Planner<'_> {
    /// The result of `op`, if that is another way to see its first operand.
    pub(super) fn view(&self, op: Op) -> Result<Array> {
        let source = || self.array(op.operand(0));
        let array = match op.name() {
            "memref.subview" => self.subview(op),
            "memref.transpose" => source().with_axes(&permutation(op)),
            "memref.reinterpret_cast" => {
                let slice = Slice::of(op);
                let view = (self.mixed(&slice.offsets).remove(0), self.mixed(&slice.strides));
                Array { shape: self.mixed(&slice.sizes), view: Some(view), ..source() }
            }
            _ => match Reshape::of(op).ok_or_else(|| cannot_plan(op))? {
                Reshape::Cast => source(),
                Reshape::Expand(sizes) => source().expand(&reassociation(op), self.mixed(&sizes)),
                Reshape::Collapse(groups) => source().collapse(&groups),
            },
        };
        let ty = op.result(0).ty();
        let is_dense = ty.is_memref() && ty.has_identity_layout();
        Ok(if is_dense { Array { view: None, ..array } } else { array })
    }

    fn subview(&self, op: Op) -> Array {
        let (source, slice) = (self.array(op.operand(0)), Slice::of(op));
        let offset = source.offset_of(self.mixed(&slice.offsets));
        let steps = self.mixed(&slice.strides).into_iter().zip(source.layout().1);
        let strides = steps.map(|(step, stride)| apply(Operator::MulI, step, stride)).collect();
        Array { shape: self.mixed(&slice.sizes), view: Some((offset, strides)), ..source }
            .with_axes(&slice.kept_axes(&op.result(0).ty().shape()))
    }
}

/// The row-major strides of axes whose innermost has the stride `innermost`.
fn strides_within(shape: &[Expr], innermost: &Expr) -> Vec<Expr> {
    let stride = |next: usize| product(shape[next..].iter().chain([innermost]).cloned());
    (1..=shape.len()).map(stride).collect()
}

fn if_unit(size: Expr, then: Expr, otherwise: Expr) -> Expr {
    let index = ElementType::Index;
    match size {
        Expr::Int(1) => then,
        Expr::Int(_) => otherwise,
        _ => {
            let operands = vec![compare(Compare::Eq, index, size, Expr::Int(1)), then, otherwise];
            Expr::Apply { op: Operator::Select, from: index, to: index, operands }
        }
    }
}
