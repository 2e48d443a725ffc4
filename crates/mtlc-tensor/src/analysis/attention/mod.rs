//! Attention, as a structure: a sum over keys of values, weighted by a softmax over the same keys of
//! something that is computed from one more sum of products, the scores.

mod guards;
mod matcher;
mod softmax;

use std::{collections::HashSet, rc::Rc};

use mtlc_ir::{Op, Value};

pub use self::matcher::Guard;
use self::matcher::Matcher;
use super::{Analysis, Element, Fold, Generic, Index, Leaves, Site, Source};

/// The parts of one attention. Each site is traced from an iteration of `root`.
pub struct Attention {
    /// The sum over keys.
    pub root: Rc<Generic>,
    pub fold: Fold,
    /// The factor of `root` that comes from the softmax, and the other.
    pub probability: Value,
    pub value: Value,
    /// What the softmax takes.
    pub logit: Site,
    /// What multiplies each result of the softmax, such as a dropout's mask.
    pub weights: Vec<Site>,
    pub guards: Vec<Guard>,
    pub scores: Scores,
    /// If a mask may make a key count for nothing: the signs of the extreme scores, at one of which
    /// a logit is largest.
    pub extremes: Option<&'static [f64]>,
    /// The maps behind `logit`.
    pub masks: Vec<Op>,
    /// The generics that show this structure, `root` among them.
    pub parts: HashSet<Op>,
}

/// The products of queries and keys.
pub struct Scores {
    pub generic: Rc<Generic>,
    pub fold: Fold,
    /// Where the logit reads its score.
    pub read: Site,
    /// The factors in the body of `generic`.
    pub query: Value,
    pub key: Value,
}

impl Attention {
    /// Reads `root`, if it is the last product of an attention.
    pub fn of(analysis: &mut Analysis, root: &Rc<Generic>) -> Option<Self> {
        let (fold, [first, second]) = sum_of_products(root)?;
        let rows = analysis.loop_sizes(root, &root.parallel);
        let (row, count) = (analysis.any_place(rows), analysis.loop_count(root, &root.reduced));
        let key = analysis.algebra.below(Source::Unknown, &count);
        let key = Analysis::flat_place(key, count);
        let loops = analysis.reduction_iteration(root, &row, &key);
        [[first, second], [second, first]].into_iter().find_map(|[probability, value]| {
            let mut matcher = Matcher::new(analysis, &key);
            let softmax = matcher.softmax(&Site::new(root, loops.clone(), probability))?;
            let leaves = matcher.analysis.leaves(&softmax.logit)?;
            let scores = find_scores(matcher.analysis, &leaves, &key.indices[0])?;
            let extremes = matcher.extremes(&softmax.logit, &scores);
            // Zeros from which the scores start are as many, and must not be stored either.
            let first = scores.iteration(matcher.analysis, loops.clone());
            let start = Site::new(&scores.generic, first, scores.generic.accumulators()[0]);
            matcher.attempt(|it| it.constant(&start));
            let Matcher { analysis, mut parts, .. } = matcher;
            parts.extend(scores.read.way().chain([scores.generic.op]));

            let key = &key.indices[0];
            let masks = leaves.maps.clone();
            let is_score = |element: &Element| element.tensor == scores.generic.op.result(0);
            let others = leaves.reads.iter().filter(|(_, element)| !is_score(element));
            let others = others.flat_map(|(_, element)| &element.indices);
            let has_mask = analysis.any_depends_on(others.chain(&leaves.counters), key);
            Some(Self {
                root: root.clone(),
                fold,
                probability,
                value,
                extremes: extremes.filter(|_| has_mask && softmax.weights.is_empty()),
                logit: softmax.logit,
                weights: softmax.weights,
                guards: softmax.guards,
                scores,
                masks,
                parts,
            })
        })
    }
}

impl Scores {
    /// The iteration that adds the first term to the score behind the iteration `loops` of the root.
    pub fn iteration(&self, analysis: &mut Analysis, loops: Vec<Index>) -> Vec<Index> {
        let read = analysis.retrace(&self.read, loops);
        let element = analysis.element_read(&read).expect("the site is that of a read");
        Analysis::loops_at(&self.generic, 0, &element.indices)
    }
}

/// The fold and its factors, if `generic` is one sum of products of floats.
fn sum_of_products(generic: &Generic) -> Option<(Fold, [Value; 2])> {
    let [fold] = generic.folds()?[..] else { return None };
    Some((fold, fold.factors().filter(|_| fold.wide_type().is_f32())?))
}

/// The product of which a logit with these `leaves` reads one element, always.
fn find_scores(analysis: &mut Analysis, leaves: &Leaves, key: &Index) -> Option<Scores> {
    leaves.reads.iter().find_map(|(read, element)| {
        let generic = analysis.generic(element.tensor.defining_op()?)?;
        let (fold, factors) = sum_of_products(&generic)?;
        let is_plain = |(site, other): &(Site, Element)| {
            let is_nested = site.op().is_some_and(|op| op.parent() != Some(site.generic.op));
            other.tensor != element.tensor || other == element && !site.is_guarded && !is_nested
        };
        let is_gathered = |index| analysis.algebra.depends_on_data(index);
        if !leaves.reads.iter().all(is_plain)
            || element.indices.iter().chain(&read.loops).any(is_gathered)
        {
            return None;
        }
        let loops = Analysis::loops_at(&generic, 0, &element.indices);
        let has_key = factors.map(|factor| {
            let has = |dim| analysis.any_depends_on([&loops[dim]], key);
            (0..loops.len()).any(|dim| has(dim) && generic.varies_with(factor, dim))
        });
        let [query, key] = match has_key {
            [false, true] => factors,
            [true, false] => [factors[1], factors[0]],
            _ => return None,
        };
        Some(Scores { generic, fold, read: read.clone(), query, key })
    })
}
