//! Products of the same few rows in one kernel, after the norm that those come from.
//!
//! Every threadgroup computes the whole norm into its memory. Products with as many columns form a
//! bundle, whose threads hold the same element of each, so that one can gate another. Bundles lie
//! side by side.

use std::rc::Rc;

use mtlc_format::target::Target;
use mtlc_ir::{Result, Value, conventions::NORM, shaped::before_reshapes};

use super::{
    cost::Sizes,
    defaults::Defaults,
    product::Product,
    shape::{StreamShape, size_of},
    streamed,
};
use crate::{
    analysis::{Analysis, Generic, Index, limits::fixed_count},
    schedule::{Dispatch, Knobs, Schedule, Writer, side_by_side, team::Team},
};

pub struct Siblings {
    bundles: Vec<Bundle>,
    shape: StreamShape,
    /// The reductions of the norm, and its result.
    folds: Vec<Rc<Generic>>,
    normed: Option<Value>,
    team: Team,
}

struct Bundle {
    products: Vec<Product>,
    /// With the outputs that follow from those.
    dispatch: Dispatch,
}

impl Siblings {
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let (folds, roots): (Vec<_>, Vec<_>) =
            dispatch.roots.iter().cloned().partition(|root| root.op.has_attr(NORM));
        let columns = |it: &Product| it.root.static_size(&it.contraction.columns).unwrap_or(1);
        let mut bundles: Vec<Bundle> = Vec::new();
        for root in roots {
            let own = dispatch.part(vec![root.clone()], Vec::new());
            let product = Product::of(&own, analysis);
            let product = product.ok_or_else(|| root.op.invalid("a sibling must be a product"))?;
            match bundles.iter_mut().find(|it| columns(&it.products[0]) == columns(&product)) {
                Some(bundle) => bundle.products.push(product),
                None => bundles.push(Bundle { products: vec![product], dispatch: own }),
            }
        }
        for bundle in &mut bundles {
            let is_own = |it: Value| bundle.products.iter().any(|own| own.root.op.result(0) == it);
            for &output in &dispatch.outputs {
                let shape = analysis.shape(output.tensor);
                let indices = analysis.any_place(shape).indices;
                let reads = analysis.element_accesses(output.tensor, indices, &is_own);
                bundle
                    .dispatch
                    .outputs
                    .extend(reads.iter().any(|it| is_own(it.tensor)).then_some(output));
            }
        }

        let first = &bundles[0].products[0];
        let mut sizes =
            Sizes::or(&first.extents(analysis), Sizes { batches: 1, sides: [1; 2], depth: 1 });
        sizes.sides[1] = bundles.iter().map(|bundle| columns(&bundle.products[0])).sum();
        let usual = Defaults::new(first, target, dispatch).streamed(sizes, 1);
        let rows = first.root.tensors_behind(first.contraction.factors[0]).into_iter();
        let normed = rows
            .map(before_reshapes)
            .find(|it| it.defining_op().is_some_and(|op| op.has_attr(NORM)));

        // The norm's result has padding, and its reductions need a few words for each thread.
        let taken = normed.map_or(0, |it| fixed_count(it) * size_of(it.ty().element()) * 9 / 8);
        let widest = bundles.iter().map(|bundle| bundle.products.len() as i64).max().unwrap_or(1);
        let fits = |shape: &StreamShape| {
            let words = widest * shape.exchange_size() + shape.threads + 32 * folds.len() as i64;
            taken + 4 * words <= target.max_threadgroup_memory().into()
        };
        let smaller = |it: &StreamShape| {
            let threads = it.threads / 2;
            (threads >= 32).then(|| StreamShape { threads, team: it.team.min(threads), ..*it })
        };
        let usual = std::iter::successors(Some(usual), smaller).find(fits).unwrap_or(usual);
        let shape = usual.adjusted(first, target, knobs)?;
        if !fits(&shape) {
            return Err(knobs.error("the blocks are too large for threadgroup memory".to_owned()));
        }
        let team = Team::new(shape.threads, shape.threads, target);
        Ok(Self { bundles, shape, folds, normed, team })
    }

    fn counts(&self, analysis: &mut Analysis) -> Vec<Index> {
        let grid = |bundle: &Bundle| bundle.products[0].grid(analysis, self.shape.tile(), 1);
        self.bundles.iter().map(grid).map(|grid| grid.iter().product()).collect()
    }

    /// Has the threadgroup compute each element of the reduction `generic`.
    fn reduce(&self, generic: &Generic, writer: &mut Writer<'_>) {
        let (result, fold) = (generic.op.result(0), generic.fold(0).expect("a norm has folds"));
        let (shared, thread) = (writer.share(result), writer.thread.clone());
        let [rows, terms] =
            [&generic.parallel, &generic.reduced].map(|it| writer.analysis.loop_count(generic, it));
        writer.count_loop(&rows, &[], |writer, row, _| {
            let place = Analysis::flat_place(row.clone(), rows.clone());
            let first = writer.analysis.iteration(generic, &[(&generic.parallel, &place)]);
            let initial = writer.initial_values(generic, &first)[0];
            let start = if fold.is_idempotent() { initial } else { fold.identity(writer.builder) };
            let own = self.each_run(writer, &terms, &[start], |writer, term, width, before| {
                let term = Analysis::flat_place(term, terms.clone());
                let (loops, mut total) =
                    (writer.analysis.reduction_iteration(generic, &place, &term), before[0]);
                writer.for_lanes(width, |writer| {
                    total = writer.add_term(generic, fold, &loops, total)
                });
                vec![total]
            });
            let total = self.team.combine(writer, fold.combiner, &own)[0];
            let total = writer.finish_fold(fold, initial, total);
            let is_first = writer.is_zero(&thread);
            writer.when(is_first, |writer| writer.write_shared(shared, &row, &[total]));
            Vec::new()
        });
        writer.publish(result, shared);
    }

    /// Shares out `count` elements among the threads. `body` gets their place and their number.
    fn each_run(
        &self,
        writer: &mut Writer<'_>,
        count: &Index,
        initial: &[Value],
        body: impl FnOnce(&mut Writer<'_>, Index, i64, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (width, threads) =
            (if count.exactly_over(4).is_some() { 4 } else { 1 }, self.shape.threads);
        let (runs, thread) =
            (writer.analysis.algebra.divide(count, &width.into()), writer.thread.clone());
        let body = |writer: &mut Writer<'_>, run: Index, carried: &[Value]| {
            body(writer, Writer::lane_of(&run, width), width, carried)
        };
        match runs.as_constant().filter(|runs| runs % threads == 0 && runs / threads <= 8) {
            Some(runs) => {
                writer.unrolled_loop(runs / threads, initial, |writer, round, carried| {
                    body(writer, round * threads + thread, carried)
                })
            }
            None => writer.stride_loop([&thread, &runs], threads, initial, body).results(),
        }
    }
}

impl Schedule for Siblings {
    fn name(&self) -> &'static str {
        "matrix_vectors"
    }

    fn threads(&self) -> i64 {
        self.shape.threads
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        self.counts(analysis).into_iter().sum()
    }

    fn write(&self, _: &Dispatch, writer: &mut Writer<'_>) {
        self.folds.iter().for_each(|fold| self.reduce(fold, writer));
        if let Some(normed) = self.normed {
            let (shared, count) = (writer.share(normed), writer.analysis.count(normed));
            self.each_run(writer, &count, &[], |writer, offset, width, _| {
                let place = Analysis::flat_place(offset.clone(), count.clone());
                let values = writer.for_lanes(width, |writer| writer.element_at(normed, &place));
                writer.write_shared(shared, &offset, &values);
                Vec::new()
            });
            writer.publish(normed, shared);
        }
        let widest = self.bundles.iter().map(|bundle| bundle.products.len()).max().unwrap_or(1);
        let exchanges =
            streamed::exchanges(writer, &self.bundles[0].products[0], &self.shape, widest);
        let counts = self.counts(writer.analysis);
        side_by_side::write_each(writer, &counts, |writer, number| {
            let Bundle { products, dispatch } = &self.bundles[number];
            streamed::write_bundle(products, &self.shape, 1, dispatch, writer, &exchanges);
        });
    }
}
