//! Follows values through ops, casts and layouts, to the parts of a softmax.

use std::collections::HashSet;

use mtlc_ir::{Attribute, Op, Value};

use super::Scores;
use crate::analysis::{Analysis, Fold, Generic, Place, Site};

/// The most ops that one match looks at.
const MOST_STEPS: usize = 512;
const MAXIMA: [&str; 2] = ["arith.maximumf", "arith.maxnumf"];

pub(super) struct Matcher<'a> {
    pub analysis: &'a mut Analysis,
    /// The position among the keys.
    pub key: &'a Place,
    /// The generics that were looked into.
    pub parts: HashSet<Op>,
    steps: usize,
}

/// `exp(logit - max) / sum`, and what is then done to it.
pub(super) struct Softmax {
    pub logit: Site,
    /// The quotient itself.
    pub quotient: Site,
    pub weights: Vec<Site>,
    pub guards: Vec<Guard>,
    /// The results of the reductions over the keys.
    pub totals: Vec<Value>,
}

/// The rows whose weights are all zero.
pub enum Guard {
    /// Those in which every logit is minus infinity.
    Masked,
    /// Those whose softmax is NaN.
    Undefined,
    /// Those for which `condition` is not `keeps_if`. It is the same for all keys.
    Chosen { condition: Site, keeps_if: bool },
}

/// An element of a reduction over the keys.
pub(super) struct Total {
    pub tensor: Value,
    pub fold: Fold,
    /// Its term for the key.
    pub term: Site,
    pub initial: Site,
}

impl<'a> Matcher<'a> {
    pub fn new(analysis: &'a mut Analysis, key: &'a Place) -> Self {
        Self { analysis, key, parts: HashSet::new(), steps: 0 }
    }

    /// Where the value at `site` is computed.
    pub fn origin(&mut self, site: &Site) -> Option<Site> {
        self.steps += 1;
        let origin = (self.steps <= MOST_STEPS).then(|| self.analysis.origin(site))?;
        self.parts.extend(origin.way());
        Some(origin)
    }

    /// Likewise, before any casts between floats.
    pub fn uncast(&mut self, site: &Site) -> Option<Site> {
        let origin = self.origin(site)?;
        match origin.operands(&["arith.extf", "arith.truncf"]) {
            Some([source]) => self.uncast(&source),
            None => Some(origin),
        }
    }

    pub fn constant(&mut self, site: &Site) -> Option<f64> {
        self.uncast(site)?.value.constant().and_then(Attribute::as_float)
    }

    /// What `attempt` finds. If that is nothing, the generics that it looked into are forgotten.
    pub fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.parts.clone();
        let found = attempt(self);
        if found.is_none() {
            self.parts = before;
        }
        found
    }

    /// Whether the value at `site` needs neither the softmax nor a product.
    pub fn is_apart(&mut self, softmax: &Softmax, site: &Site) -> bool {
        let is_inside = |tensor: Value| {
            let generic = tensor.defining_op().and_then(Generic::of);
            softmax.totals.contains(&tensor)
                || generic.is_some_and(|generic| super::sum_of_products(&generic).is_some())
        };
        let leaves = self.analysis.leaves(site);
        leaves.is_some_and(|it| !it.reads.iter().any(|(_, element)| is_inside(element.tensor)))
    }

    /// The reduction, if the value at `site` is the largest `logit` of all keys, in a maximum that
    /// starts from no more than `floor`.
    pub fn largest(&mut self, site: &Site, logit: &Site, floor: f64) -> Option<Total> {
        let is_start = |it: &mut Self, site: &Site| {
            it.attempt(|it| it.constant(site).filter(|&start| start <= floor)).is_some()
        };
        // JAX takes the maximum with the initial value once more.
        if let Some([first, second]) = self.uncast(site)?.operands(&MAXIMA) {
            let mut orders = [[&first, &second], [&second, &first]].into_iter();
            let [_, inner] = orders.find(|[start, _]| is_start(self, start))?;
            return self.largest(inner, logit, floor);
        }
        let total = self.total(site).filter(|total| MAXIMA.contains(&total.fold.combiner))?;
        (is_start(self, &total.initial) && self.are_equal(&total.term, logit)).then_some(total)
    }

    /// The reduction of which the value at `site` is an element, if it has a term for each key.
    pub fn total(&mut self, site: &Site) -> Option<Total> {
        let site = self.uncast(site)?;
        let element = self.analysis.element_read(&site)?;
        let generic = self.analysis.generic(element.tensor.defining_op()?)?;
        let [fold] = generic.folds()?[..] else { return None };
        if self.analysis.loop_count(&generic, &generic.reduced) != self.key.count()
            || self.analysis.any_depends_on(&element.indices, &self.key.indices[0])
        {
            return None;
        }
        let mut loops = Analysis::loops_at(&generic, 0, &element.indices);
        let terms = self.analysis.iteration(&generic, &[(&generic.reduced, self.key)]);
        generic.reduced.iter().for_each(|&dim| loops[dim] = terms[dim].clone());
        let term = Site::new(&generic, loops, fold.term);
        let initial = term.beside(generic.accumulators()[0]);
        self.parts.insert(generic.op);
        Some(Total { tensor: element.tensor, fold, term, initial })
    }

    /// Whether two values are the same but for rounding.
    pub fn are_equal(&mut self, first: &Site, second: &Site) -> bool {
        let reads = [first, second].map(|site| self.analysis.element_read(site));
        if reads[0].is_some() && reads[0] == reads[1] {
            return true;
        }
        let Some((first, second)) = self.uncast(first).zip(self.uncast(second)) else {
            return false;
        };
        if first.value == second.value && first.loops == second.loops {
            return true;
        }
        if let [Some(a), b] = [&first, &second].map(|site| self.analysis.element_read(site)) {
            return Some(a) == b;
        }
        let counter = |site: &Site| Generic::loop_of(site.value).map(|dim| site.loops[dim].clone());
        match (first.op(), second.op()) {
            _ if counter(&first).is_some() => counter(&first) == counter(&second),
            _ if first.value.constant().is_some() => {
                first.value.constant() == second.value.constant()
            }
            (Some(a), Some(b)) if a.name() == b.name() && a.regions().is_empty() => {
                a.attrs() == b.attrs()
                    && (first.value.ty(), first.value.number())
                        == (second.value.ty(), second.value.number())
                    && (a.operands().into_iter().zip(b.operands()))
                        .all(|(a, b)| self.are_equal(&first.beside(a), &second.beside(b)))
            }
            (None, None) => first.value == second.value,
            _ => false,
        }
    }

    /// The signs of the extreme scores at which the value at `site` may be largest, if it only
    /// rises or only falls with its score.
    pub fn extremes(&mut self, site: &Site, scores: &Scores) -> Option<&'static [f64]> {
        let site = self.uncast(site)?;
        let score = scores.generic.op.result(0);
        if self.analysis.element_read(&site).is_some_and(|element| element.tensor == score) {
            return Some(&[1.0]);
        }
        let op = site.op()?;
        let operands: Vec<Site> = op.operands().into_iter().map(|it| site.beside(it)).collect();
        let mut scored = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            let reads = self.analysis.leaves(operand)?.reads;
            scored.extend(reads.iter().any(|(_, read)| read.tensor == score).then_some(position));
        }
        let [position] = scored[..] else { return None };
        let rises = match (op.name(), position) {
            ("arith.addf" | "math.tanh", _) | ("arith.subf", 0) | ("arith.select", 1 | 2) => true,
            ("arith.maximumf" | "arith.minimumf", _) => true,
            ("arith.subf" | "arith.negf", _) => false,
            ("arith.mulf", _) | ("arith.divf", 0) => {
                let other = &operands[1 - position];
                self.attempt(|it| it.constant(other)).is_some_and(|scale| scale > 0.0)
            }
            _ => return None,
        };
        let inner = self.extremes(&operands[position], scores)?;
        Some(if rises { inner } else { &[1.0, -1.0] })
    }
}
