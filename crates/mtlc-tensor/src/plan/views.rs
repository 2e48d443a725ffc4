//! Reshapes and views in a plan. They change how an array's buffer is indexed, and move nothing.

use mtlc_format::{
    element::ElementType,
    plan::{Expr, Operator},
};
use mtlc_ir::{
    Compare, Op, Result,
    shaped::{Reshape, Slice, permutation, reassociation},
};

use super::{
    Array, Planner, cannot_plan,
    scalars::{apply, compare, on, product},
};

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
    pub(super) fn view(&mut self, op: Op) -> Result<Array> {
        self.check_view(op);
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

    /// Asserts that a view of a memref stays within it. For tensors, `mtlc-resolve-sizes` has.
    fn check_view(&mut self, op: Op) {
        if op.is("memref.subview") {
            let (bounds, slice) = (self.array(op.operand(0)).shape, Slice::of(op));
            let [offsets, sizes, strides] =
                [&slice.offsets, &slice.sizes, &slice.strides].map(|list| self.mixed(list));
            for (axis, bound) in bounds.into_iter().enumerate() {
                let steps = apply(Operator::AddI, sizes[axis].clone(), Expr::Int(-1));
                let length = apply(Operator::MulI, steps, strides[axis].clone());
                let last = apply(Operator::AddI, offsets[axis].clone(), length);
                for end in [offsets[axis].clone(), last] {
                    if !matches!((&end, &bound), (Expr::Int(at), Expr::Int(n)) if (0..*n).contains(at))
                    {
                        let is_empty = equal(product(sizes.iter().cloned()), Expr::Int(0));
                        let inside = compare(Compare::Ult, ElementType::Index, end, bound.clone());
                        let valid = on(Operator::OrI, ElementType::I1, vec![inside, is_empty]);
                        self.assert(op, valid, "the view reaches outside its memref");
                    }
                }
            }
        }
        let stated: Vec<Option<Expr>> = match Reshape::of(op).filter(|_| op.dialect() == "memref") {
            Some(Reshape::Cast) => {
                op.result(0).ty().shape().into_iter().map(|size| size.map(Expr::Int)).collect()
            }
            Some(Reshape::Expand(sizes)) => {
                let sizes = self.mixed(&sizes);
                let size =
                    |group: Vec<usize>| product(group.into_iter().map(|at| sizes[at].clone()));
                reassociation(op).into_iter().map(size).map(Some).collect()
            }
            _ => return,
        };
        for (size, stated) in self.array(op.operand(0)).shape.into_iter().zip(stated) {
            if let Some(stated) = stated {
                self.assert_equal(op, size, stated, "the memref's size does not fit its new shape");
            }
        }
    }

    pub(super) fn assert_equal(&mut self, op: Op, a: Expr, b: Expr, message: &str) {
        if a != b {
            self.assert(op, equal(a, b), message);
        }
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

pub(super) fn equal(a: Expr, b: Expr) -> Expr {
    compare(Compare::Eq, ElementType::Index, a, b)
}

fn if_unit(size: Expr, then: Expr, otherwise: Expr) -> Expr {
    match size {
        Expr::Int(1) => then,
        Expr::Int(_) => otherwise,
        _ => {
            let operands = vec![equal(size, Expr::Int(1)), then, otherwise];
            on(Operator::Select, ElementType::Index, operands)
        }
    }
}
