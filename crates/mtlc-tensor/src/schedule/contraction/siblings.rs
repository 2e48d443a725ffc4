//! Products of the same few rows in one kernel, after the norm that those come from.
//!
//! Every threadgroup computes the whole norm into its memory. Products with as many columns form a
//! bundle, whose threads hold the same element of each, so that one can gate another. Bundles lie
//! side by side.

use mtlc_format::target::Target;
use mtlc_ir::{Result, Value, conventions::NORM};

use super::{
    cost::Sizes,
    defaults::Defaults,
    norm::Norm,
    product::Product,
    shape::StreamShape,
    streamed::{self, Prologue},
};
use crate::{
    analysis::{Analysis, Index},
    schedule::{Dispatch, Knobs, Schedule, Writer, side_by_side, team::Team},
};

pub struct Siblings {
    bundles: Vec<Bundle>,
    shape: StreamShape,
    norm: Option<Norm>,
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
            let columns = columns(&bundle.products[0]);
            bundle.dispatch.pair_distance.take_if(|distance| columns % (2 * *distance) != 0);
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
        sizes.sides[1] = bundles.iter().flat_map(|bundle| &bundle.products).map(columns).sum();
        let usual = Defaults::new(first, target, dispatch).streamed(sizes, 1);
        let has_pairs = dispatch.pair_distance.is_some();
        let norm = Norm::of(first, folds);

        // The norm's result has padding, and its reductions need a few words for each thread, in the
        // code of each bundle.
        let (taken, folds) =
            norm.as_ref().map_or((0, 0), |it| (it.bytes() * 9 / 8, it.folds.len()));
        let widest = bundles.iter().map(|bundle| bundle.products.len() as i64).max().unwrap_or(1);
        let fits = |shape: &StreamShape| {
            let words = widest * shape.exchange_size()
                + (shape.threads + 32 * folds as i64) * bundles.len() as i64;
            taken + 4 * words <= target.max_threadgroup_memory().into()
        };
        let smaller = |it: &StreamShape| {
            let threads = it.threads / 2;
            (threads >= 32).then(|| StreamShape { threads, team: it.team.min(threads), ..*it })
        };
        let mut usual = std::iter::successors(Some(usual), smaller).find(fits).unwrap_or(usual);
        if has_pairs && usual.tile()[1] == 1 {
            usual.team /= 2;
        }
        let shape = usual.adjusted(first, target, knobs)?;
        if !fits(&shape) {
            return Err(knobs.error("the blocks are too large for threadgroup memory".to_owned()));
        }
        if has_pairs && shape.tile()[1] == 1 {
            return Err(knobs.error("a threadgroup needs two columns to mix them".to_owned()));
        }
        let team = Team::new(shape.threads, shape.threads, target);
        Ok(Self { bundles, shape, norm, team })
    }

    fn counts(&self, analysis: &mut Analysis) -> Vec<Index> {
        let grid = |bundle: &Bundle| bundle.products[0].grid(analysis, self.shape.tile(), 1);
        self.bundles.iter().map(grid).map(|grid| grid.iter().product()).collect()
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
        let arrays = self.norm.as_ref().map_or_else(Vec::new, |norm| norm.arrays(writer));
        let (arrays, team) = (&arrays, self.team);
        let prologue =
            self.norm.as_ref().map(|norm| move |it: &mut Writer<'_>| norm.write(it, team, arrays));
        let prologue = prologue.as_ref().map(|prologue| prologue as Prologue<'_>);
        let widest = self.bundles.iter().map(|bundle| bundle.products.len()).max().unwrap_or(1);
        let exchanges =
            streamed::exchanges(writer, &self.bundles[0].products[0], &self.shape, widest);
        let counts = self.counts(writer.analysis);
        side_by_side::write_each(writer, &counts, |writer, number| {
            let Bundle { products, dispatch } = &self.bundles[number];
            streamed::write_bundle(
                products,
                &self.shape,
                1,
                dispatch,
                writer,
                &exchanges,
                prologue,
            );
        });
    }
}
