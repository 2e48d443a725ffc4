//! Dispatches that a library can do: a product of dense matrices with nothing before or after it.

use mtlc_ir::{Op, Value, conventions::element_type};

use super::Dispatch;
use crate::analysis::{Access, Algebra, Analysis, Contraction, Generic, Index, Source};

/// The parameter of a tuned choice that hands its dispatch to Metal Performance Shaders.
pub const MPS: &str = "mps";

/// Each pair is for the left factor and then for the right one.
pub struct PlainProduct {
    /// Arguments of the dispatch.
    pub operands: [Value; 2],
    pub transposed: [bool; 2],
    /// Batches, rows, columns and depth.
    pub sizes: [Index; 4],
}

impl PlainProduct {
    pub fn of(kernel: Op, dispatch: &Dispatch, analysis: &mut Analysis) -> Option<Self> {
        let ([root], [output]) = (&dispatch.roots[..], &dispatch.outputs[..]) else { return None };
        let (contraction, element) = (Contraction::of(root)?, output.tensor.ty().element());
        if !(element.is_f16() || element.is_f32())
            || !only_multiplies(kernel, root, element.is_f16())
        {
            return None;
        }
        let lists = [&contraction.batch, &contraction.rows, &contraction.columns, &root.reduced];
        let sizes = lists.map(|loops| analysis.loop_count(root, loops));
        let at = sizes.each_ref().map(|size| analysis.algebra.below(Source::Unknown, size));
        let places =
            [0, 1, 2, 3].map(|list| Analysis::flat_place(at[list].clone(), sizes[list].clone()));
        let loops = analysis
            .iteration(root, &Vec::from_iter(lists.map(Vec::as_slice).into_iter().zip(&places)));
        // The position in a batch of row-major matrices, and its size, given the lists of their axes.
        let dense = |[row, column]: [usize; 2]| {
            let [at, sizes] =
                [&at, &sizes].map(|all| [0, row, column].map(|list| all[list].clone()));
            (Algebra::linearize(&at, &sizes), sizes.iter().product::<Index>())
        };
        let mut operand = |side: usize, [row, column]: [usize; 2]| {
            let reads = analysis.accesses(
                root,
                &loops,
                &[contraction.factors[side]],
                &Dispatch::is_argument,
            );
            let Access { tensor, offset, .. } = only(reads)?;
            let found = (offset, analysis.count(tensor));
            let is_transposed = found != dense([row, column]);
            let suits = element_type(tensor.ty().element()) == element_type(element);
            (suits && (!is_transposed || found == dense([column, row])))
                .then_some((tensor, is_transposed))
        };
        let (left, right) = (operand(0, [1, 3])?, operand(1, [3, 2])?);

        let (offset, count) = dense([1, 2]);
        let is_whole = analysis.count(output.tensor) == count && output.window.is_none();
        let indices = analysis.indices_at(output.tensor, &Analysis::flat_place(offset, count));
        let is_total = |tensor: Value| tensor == root.op.result(0) || Dispatch::is_argument(tensor);
        let stored = only(analysis.element_accesses(output.tensor, indices, &is_total))?;
        let is_in_order = stored.tensor == root.op.result(0)
            && stored.offset == analysis.result_place(root, &loops).offset();
        (is_whole && is_in_order && starts_from_zero(root)).then_some(Self {
            operands: [left.0, right.0],
            transposed: [left.1, right.1],
            sizes,
        })
    }
}

fn only(mut reads: Vec<Access>) -> Option<Access> {
    reads.pop().filter(|read| reads.is_empty() && !read.is_guarded)
}

/// Whether the bodies in `kernel` do nothing to elements but move them, except for one product and
/// one sum in `root`. `f16` may be summed in `f32`.
fn only_multiplies(kernel: Op, root: &Generic, is_f16: bool) -> bool {
    let is_move = |op: &Op| match op.name() {
        "arith.constant" | "linalg.index" | "linalg.yield" | "tensor.extract" => true,
        "arith.extf" => is_f16,
        "arith.truncf" => is_f16 && op.result(0).ty().is_f16(),
        name => {
            matches!(name, "arith.addi" | "arith.subi" | "arith.muli")
                && op.result(0).ty().is_index()
        }
    };
    let inner = kernel.body().ops().into_iter().flat_map(Op::descendants);
    let others = Vec::from_iter(inner.filter(|op| !is_move(op)));
    others.len() == 2 && others.iter().all(|&op| root.op.contains(op))
}

fn starts_from_zero(root: &Generic) -> bool {
    let init = root.inits()[0];
    let fill = init.defining_op().and_then(Generic::of);
    let value = fill.and_then(|fill| {
        let element = fill.yielded()[init.number()];
        fill.operand_of(element)
            .map_or(element, |input| fill.operands[input])
            .constant()?
            .as_float()
    });
    value == Some(0.0) || init.defined_by("tensor.empty").is_some()
}
