//! Products of a few rows take little more time than a dispatch takes to start. So those that share
//! their rows share a dispatch, which also computes the norm that the rows come from.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Op, Value,
    conventions::{ATTENTION, INLINE, NORM, SCHEDULE, STORE},
    shaped::{before_reshapes, is_tensor_reshape},
};
use mtlc_kernel::faults::Check;

use crate::{
    analysis::{Contraction, Form, Generic, limits::fixed_count},
    tensor::checks::KEEP,
};

const MOST_ROWS: i64 = 4;
/// With fewer columns or more terms, a product has to split its terms to fill the GPU.
const LEAST_COLUMNS: i64 = 16;
const MOST_TERMS: i64 = 8192;
/// Each threadgroup computes the norm. With more columns than this, a dispatch for it costs less.
const MOST_NORMED_COLUMNS: i64 = 1 << 15;
/// The threadgroup memory for the result of a norm.
const MOST_NORMED_BYTES: i64 = 16 << 10;
const MOST_NORM_OPS: usize = 32;

/// What siblings have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rows {
    /// Its dynamic sizes are taken to be one.
    pub tensor: Value,
    batches: Option<i64>,
    terms: i64,
}

impl Rows {
    /// The rows and the number of columns of `generic`, if it may be a product of a few rows.
    pub fn of(generic: &Generic) -> Option<(Self, i64)> {
        let is_taken = [ATTENTION, INLINE, SCHEDULE].iter().any(|name| generic.op.has_attr(name));
        let product = Contraction::of_any_size(generic).filter(|_| !is_taken)?;
        let [tensor] = generic.tensors_behind(product.factors[0])[..] else { return None };
        let (columns, terms) =
            (generic.static_size(&product.columns)?, generic.static_size(&generic.reduced)?);
        let outer = [&product.batch[..], &product.rows].concat();
        let rows: i64 = outer.iter().filter_map(|&dim| generic.static_loop_size(dim)).product();
        let counted = |loops: &[usize]| -> Vec<usize> {
            loops.iter().copied().filter(|&dim| generic.static_loop_size(dim) != Some(1)).collect()
        };
        let tensor = before_reshapes(tensor);
        let suits = counted(&generic.parallel) == counted(&[outer, product.columns].concat())
            && generic.fold(0)?.wide_type().is_f32()
            && !generic.has_window()
            && rows <= MOST_ROWS
            && columns >= LEAST_COLUMNS
            && terms <= MOST_TERMS
            && fixed_count(tensor) == rows * terms;
        let batches = generic.static_size(&product.batch);
        suits.then_some((Self { tensor, batches, terms }, columns))
    }

    /// How many there are, if no size is dynamic.
    pub fn count(&self) -> Option<i64> {
        self.tensor.ty().element_count()?.checked_div(self.terms).filter(|&count| count > 0)
    }

    pub fn are_normed(&self) -> bool {
        self.tensor.defining_op().is_some_and(|op| op.has_attr(NORM))
    }
}

/// Marks the ops of each norm that only products of a few rows read.
pub fn mark_norms(block: Block) {
    let mut readers: HashMap<Value, HashSet<Op>> = HashMap::new();
    for generic in block.ops().into_iter().filter_map(Generic::of) {
        if let Some((rows, ..=MOST_NORMED_COLUMNS)) = Rows::of(&generic)
            && generic.op.result(0).is_used()
            && !generic.inits().iter().any(|&init| before_reshapes(init) == rows.tensor)
        {
            readers.entry(rows.tensor).or_default().insert(generic.op);
        }
    }
    let norms = readers.into_iter().filter_map(|(rows, products)| norm_of(rows, &products, block));
    for op in norms.flatten().collect::<Vec<_>>() {
        op.set_attr(NORM, op.context().unit_attr());
        let keeps = op.result(0).uses().into_iter().filter(|(user, _)| user.is(KEEP));
        keeps.for_each(|(keep, _)| keep.erase());
    }
}

/// The short reductions behind `rows`, and the maps around them, that nothing else needs.
fn norm_of(rows: Value, products: &HashSet<Op>, block: Block) -> Option<Vec<Op>> {
    let bytes = fixed_count(rows) * i64::from(rows.ty().element().float_width()?) / 8;
    if bytes > MOST_NORMED_BYTES {
        return None;
    }
    // Each op comes before those that it reads.
    let (mut found, mut pending) = (Vec::<Generic>::new(), vec![rows]);
    while let Some(tensor) = pending.pop().filter(|_| found.len() < MOST_NORM_OPS) {
        let is_found = |op: Op| found.iter().any(|generic| generic.op == op);
        let op = before_reshapes(tensor).defining_op();
        let op = op.filter(|&op| op.block() == block && !is_found(op));
        let Some(generic) = op.and_then(Generic::of).filter(may_be_in_norm) else { continue };
        let is_inside = |user: Op| {
            is_found(user)
                || generic.op.result(0) == rows && products.contains(&user)
                || user.is(KEEP) && !Check::all(generic.op).is_empty()
        };
        if readers(generic.op.result(0)).into_iter().all(is_inside) {
            pending.extend(generic.tensors());
            found.push(generic);
        }
    }

    // Of the maps before the reductions, only casts and squares are worth repeating.
    let (mut ops, mut reduced) = (Vec::new(), HashSet::new());
    for generic in found.iter().rev() {
        let inputs = generic.tensors_behind(generic.yielded()[0]);
        let inputs: HashSet<Value> = inputs.into_iter().map(before_reshapes).collect();
        if generic.form != Form::Map || !inputs.is_disjoint(&reduced) {
            reduced.insert(generic.op.result(0));
        } else if inputs.len() != 1 {
            continue;
        }
        ops.push(generic.op);
    }
    // An assertion must run in every iteration, so nothing may choose which elements it needs.
    let chooses = |op: Op| matches!(op.name(), "arith.select" | "scf.if" | "tensor.extract");
    let all =
        |test: &dyn Fn(Op) -> bool| !found.iter().flat_map(|it| it.op.descendants()).any(test);
    let keeps_checks = all(&|op| Check::of(op).is_some()) || all(&chooses);
    (reduced.contains(&rows) && keeps_checks).then_some(ops)
}

fn may_be_in_norm(generic: &Generic) -> bool {
    let is_short = || {
        let terms = generic.static_size(&generic.reduced);
        generic.folds().is_some_and(|folds| folds[0].wide_type().is_f32())
            && Contraction::of_any_size(generic).is_none()
            && terms.is_some_and(|terms| terms <= MOST_TERMS)
            && fixed_count(generic.op.result(0)) <= MOST_ROWS
    };
    let is_taken = [ATTENTION, INLINE, SCHEDULE, STORE].iter().any(|it| generic.op.has_attr(it));
    generic.inits().len() == 1 && !is_taken && (generic.form == Form::Map || is_short())
}

/// The ops that read `tensor` or a reshape of it. For a read in a body, that is its generic.
fn readers(tensor: Value) -> Vec<Op> {
    let through = |(user, _): (Op, usize)| match is_tensor_reshape(user) {
        true => readers(user.result(0)),
        false => vec![user.ancestors().find(|op| op.is("linalg.generic")).unwrap_or(user)],
    };
    tensor.uses().into_iter().flat_map(through).collect()
}
