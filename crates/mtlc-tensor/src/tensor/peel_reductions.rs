//! `mtlc-peel-reductions`, for reductions whose terms a word cannot count, such as one over all
//! pairs of two long vectors.
//!
//! The schedules for folds walk a result's terms as one flat array. Without this, such an op would
//! get the general schedule, which is right but gives each result a single thread.

use std::collections::HashMap;

use mtlc_ir::{AffineExpr, Builder, Op, PassContext, Result, Value};

use super::{
    build::{self, Mapped, dims},
    generics, tensor_hosts,
};
use crate::analysis::{Fold, Generic};

/// With more results than this, their threads alone keep a GPU busy.
const FEW_RESULTS: i64 = 1 << 12;
/// The most results of a first stage, where that is known.
const MOST_PARTS: i64 = 1 << 27;

/// Gives each reduction that has too many terms a first stage that keeps its outermost reduced loop.
pub fn peel_reductions(module: Op, _: &mut PassContext<'_>) -> Result {
    tensor_hosts(module).into_iter().flat_map(generics).for_each(peel);
    Ok(())
}

fn peel(op: Op) {
    let Some(generic) = Generic::of(op).filter(|generic| !generic.has_countable_terms()) else {
        return;
    };
    let kept =
        generic.reduced.iter().copied().find(|&dim| generic.static_loop_size(dim) != Some(1));
    let results = generic.static_size(&generic.parallel).filter(|&count| count <= FEW_RESULTS);
    let (Some(folds), Some(kept), Some(results)) = (generic.any_folds(), kept, results) else {
        return;
    };
    if generic.static_loop_size(kept).map_or(results > 64, |size| size * results > MOST_PARTS) {
        return;
    }
    let builder = Builder::before(op);
    let outer: Vec<usize> = [&generic.parallel[..], &[kept]].concat();
    let sizes: Vec<Value> = outer.iter().map(|&dim| build::loop_size(&generic, dim)).collect();
    let rank = generic.parallel.len();
    // Each initial value, in terms of the loops of the second stage.
    let initial = |result: usize| -> Mapped {
        (generic.inits()[result], build::result_map_in(&generic, result, &outer))
    };
    let starts = |sizes: &[Value], map: Vec<AffineExpr>| -> Vec<Mapped> {
        let start = |(result, &fold): (usize, &Fold)| {
            (build::start_of_fold(builder, fold, sizes, initial(result)), map.clone())
        };
        folds.iter().enumerate().map(start).collect()
    };
    let combine = |inner: Builder, totals: &[Value], terms: &[Value]| -> Vec<Value> {
        let add = |((fold, &total), &term): ((&Fold, &Value), &Value)| {
            inner.apply(fold.combiner, &[total, inner.convert_float(term, total.ty())])
        };
        folds.iter().zip(totals).zip(terms).map(add).collect()
    };

    let inputs: Vec<Mapped> = generic.inputs();
    let inits = starts(&sizes, dims(outer.clone()));
    let first = build::generic(builder, generic.loop_count, &inputs, &inits, |inner, elements| {
        let (elements, totals) = elements.split_at(inputs.len());
        let mut mapping: HashMap<Value, Value> =
            op.body().arguments().into_iter().zip(elements.iter().copied()).collect();
        let terms: Vec<Value> = folds.iter().map(|fold| fold.term).collect();
        combine(inner, totals, &build::copy_dependencies(inner, &generic, &terms, &mut mapping))
    });
    let parts: Vec<Mapped> =
        first.results().into_iter().map(|part| (part, dims(0..=rank))).collect();
    let inits = starts(&sizes[..rank], dims(0..rank));
    let second = build::generic(builder, rank + 1, &parts, &inits, |inner, elements| {
        combine(inner, &elements[parts.len()..], &elements[..parts.len()])
    });
    let finish = |(result, &fold): (usize, &Fold)| {
        build::end_of_fold(builder, &generic, result, fold, second.result(result))
    };
    op.replace(&folds.iter().enumerate().map(finish).collect::<Vec<_>>());
    peel(first);
}
