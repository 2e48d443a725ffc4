//! The schedules that a launch chooses among: with and without matrices, and by dynamic sizes.
//!
//! Sizes fall into classes. A variant serves as many neighbouring classes as it can without being
//! much slower than the schedules that their sizes would get if they were static.

mod classes;

use mtlc_format::tuning::Choice;

use self::classes::Class;
use super::{
    cost::{Method, Sizes, cost},
    defaults::Defaults,
    product::Extents,
};
use crate::schedule::{Knobs, Variant};

/// How many times as long as static sizes a variant may take, by estimate.
const TOLERANCE: f64 = 1.1;

/// The schedule that some sizes would get if they were static.
struct Ideal {
    sizes: Sizes,
    method: Method,
    parts: i64,
    parameters: Vec<(String, i64)>,
}

/// The variants of a product that has the usual schedule for [`Sizes::typical`].
pub fn list(defaults: &Defaults<'_>, extents: &Extents) -> Vec<Variant> {
    let chains = classes::chains(extents);
    let needed = |wants_matrices| {
        let chooser = Chooser { defaults, wants_matrices };
        chains.iter().flat_map(move |chain| chooser.cover(chain))
    };
    let (thin, mut others): (Vec<_>, Vec<_>) = needed(false).partition(|(is_thin, _)| *is_thin);
    // A GPU with matrices gets no further than these, since the last of them has no conditions.
    let with_matrices = defaults.has_matrices().then(|| needed(true)).into_iter().flatten();
    others.splice(..0, with_matrices.filter(|(is_thin, _)| !is_thin));
    let variants = thin.into_iter().chain(others).map(|(_, variant)| variant);
    variants.filter(|variant| !variant.name.is_empty()).collect()
}

#[derive(Clone, Copy)]
struct Chooser<'a> {
    defaults: &'a Defaults<'a>,
    wants_matrices: bool,
}

impl Chooser<'_> {
    /// Variants for all of `chain`, in its order, each with whether it is for a thin product.
    fn cover(self, chain: &[Class]) -> Vec<(bool, Variant)> {
        let ideals = |class: &Class| {
            let smallest = class.smallest.filter(|_| self.thickness(class).is_none());
            [class.largest].into_iter().chain(smallest).filter_map(|it| self.ideal(it)).collect()
        };
        let mut left: Vec<(&Class, Vec<Ideal>)> = chain.iter().map(|it| (it, ideals(it))).collect();
        let mut variants = Vec::new();
        while let Some((top, own)) = left.last() {
            let alike =
                left.iter().rev().take_while(|it| self.thickness(it.0) == self.thickness(top));
            let alike = Vec::from_iter(alike.map(|(_, ideals)| ideals));
            let reach = |schedule: &Ideal| {
                let slowdowns = alike.iter().map(|ideals| self.slowdown(schedule, ideals));
                let count = slowdowns.clone().take_while(|&it| it <= TOLERANCE).count();
                (count, -slowdowns.take(count.max(1)).fold(0.0, f64::max))
            };
            // The class of all sizes has the dispatch's own schedule.
            let count = if top.variant.conditions.is_empty() { 1 } else { usize::MAX };
            let schedules = alike.iter().copied().flatten().take(count).map(|it| (it, reach(it)));
            let best = schedules.reduce(|best, next| if next.1 > best.1 { next } else { best });
            let Some((schedule, (count, _))) = best.filter(|_| !own.is_empty()) else { break };

            let is_thin = self.thickness(top).is_some();
            let suffix = if self.wants_matrices && !is_thin { "matrices" } else { "" };
            let name = [&top.variant.name, suffix].join("_").trim_matches('_').into();
            let parameters = schedule.parameters.clone();
            variants.push((is_thin, Variant { name, parameters, ..top.variant.clone() }));
            left.truncate(left.len() - count.max(1));
        }
        variants.reverse();
        variants
    }

    /// The thin side of a thin product. The estimates are too rough to tell one from another, since
    /// their time is mostly that of their loads.
    fn thickness(self, Class { largest, .. }: &Class) -> Option<i64> {
        self.defaults.is_thin(*largest).then(|| largest.sides[0].min(largest.sides[1]))
    }

    fn ideal(self, sizes: Sizes) -> Option<Ideal> {
        let uses_matrices = self.wants_matrices && !self.defaults.is_thin(sizes);
        let op = self.defaults.product.root.op;
        let wish = Choice(vec![("simdgroup_matrix".into(), uses_matrices.into())]);
        let mut knobs = Knobs::wishing(op, Some(op.context().dictionary_attr(&[])), wish);
        let (method, parts) = self.defaults.choose(sizes, &mut knobs).ok()?;
        let parameters =
            knobs.finish("").ok()?.iter().map(|it| (it.name.into(), it.value)).collect();
        Some(Ideal { sizes, method, parts, parameters })
    }

    /// The most that `schedule` loses against any of `ideals`.
    fn slowdown(self, schedule: &Ideal, ideals: &[Ideal]) -> f64 {
        let time =
            |it: &Ideal, sizes| cost(self.defaults.product, sizes, it.method, it.parts) as f64;
        ideals.iter().map(|it| time(schedule, it.sizes) / time(it, it.sizes)).fold(0.0, f64::max)
    }
}
