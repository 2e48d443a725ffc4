//! The schedules that a launch chooses among: with and without matrices, and by dynamic sizes.
//!
//! Sizes fall into classes. Each class gets the schedule that its largest sizes would get if they
//! were static, unless that of the next larger class is nearly as good.

use mtlc_format::tuning::Choice;

use super::{
    cost::{Method, Sizes, cost},
    defaults::Defaults,
    product::Extents,
};
use crate::{
    analysis::Index,
    schedule::{Knobs, Variant},
};

/// The bounds of the classes of a size, if it is the only one of the result that is dynamic.
const BOUNDS: [i64; 12] = [1, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096];
/// Otherwise there are classes for a thin side, and then by the number of results.
const THIN_BOUNDS: [i64; 2] = [1, 8];
const RESULT_BOUNDS: [i64; 2] = [1 << 16, 1 << 20];
/// What the other dynamic sizes are taken to be in the class of a side.
const BESIDE_THIN: Sizes = Sizes { batches: 1, sides: [2048; 2], depth: 2048 };
/// From this on, a dynamic depth may be split.
const DEEP: i64 = 2048;

/// A class is worth kernels of its own if they save this share of its time.
const LEAST_GAIN: f64 = 0.1;

/// Some of the sizes that a launch may have.
#[derive(Clone)]
struct Class {
    /// Its name and conditions.
    variant: Variant,
    typical: Sizes,
}

/// A class and its schedule.
struct Scheduled {
    variant: Variant,
    method: Method,
    parts: i64,
}

/// The variants of a product that has the usual schedule for [`Sizes::typical`].
pub fn list(defaults: &Defaults<'_>, extents: &Extents) -> Vec<Variant> {
    let all = Class { variant: Variant::new("", &[]), typical: Sizes::typical(extents) };
    let chains = chains(&all, extents);
    let needed = |wants_matrices| {
        let mut needed = Vec::new();
        for (number, chain) in chains.iter().enumerate() {
            let is_last = number + 1 == chains.len();
            needed.extend(worth_having(
                defaults,
                chain.iter().chain(is_last.then_some(&all)),
                wants_matrices,
            ));
        }
        needed
    };
    let mut plain = needed(false);
    plain.pop();
    let (mut thin, mut others) = (Vec::new(), Vec::new());
    for (class, scheduled) in plain {
        if defaults.is_thin(class.typical) { &mut thin } else { &mut others }
            .push(scheduled.variant);
    }
    // A GPU with matrices gets no further than these, since the last of them has no conditions.
    let with_matrices = defaults.has_matrices().then(|| needed(true)).into_iter().flatten();
    let with_matrices = with_matrices.filter(|(class, _)| !defaults.is_thin(class.typical));
    thin.into_iter().chain(with_matrices.map(|(_, it)| it.variant)).chain(others).collect()
}

/// The last of `classes`, and each that is too slow with the schedule of the next one that is kept.
fn worth_having<'a>(
    defaults: &Defaults<'_>,
    classes: impl DoubleEndedIterator<Item = &'a Class>,
    wants_matrices: bool,
) -> Vec<(&'a Class, Scheduled)> {
    let mut kept: Vec<(&Class, Scheduled)> = Vec::new();
    for class in classes.rev() {
        let Some(own) = class.schedule(defaults, wants_matrices) else { continue };
        let cost =
            |it: &Scheduled| cost(defaults.product, class.typical, it.method, it.parts) as f64;
        // The model is too rough for thin products, whose time is mostly that of their loads.
        let thickness = |class: &Class| {
            let Sizes { sides: [rows, columns], .. } = class.typical;
            defaults.is_thin(class.typical).then(|| rows.min(columns))
        };
        let is_served = kept.last().is_some_and(|(larger, next)| {
            thickness(larger) == thickness(class) && cost(&own) >= cost(next) * (1.0 - LEAST_GAIN)
        });
        if !is_served {
            kept.push((class, own));
        }
    }
    kept.reverse();
    kept
}

/// Lists of classes, in each of which a class includes those before it.
fn chains(all: &Class, extents: &Extents) -> Vec<Vec<Class>> {
    let is_dynamic = |size: &Index| size.as_constant().is_none();
    let sides = Vec::from_iter((0..2).filter(|&side| is_dynamic(&extents.sides[side])));
    let by_side = |side: usize, bounds: &[i64]| {
        let class = |&bound: &i64| {
            let mut class = all.within(["rows", "columns"][side], &extents.sides[side], bound);
            class.typical = Sizes::or(extents, BESIDE_THIN);
            class.typical.sides[side] = bound;
            class
        };
        Vec::from_iter(bounds.iter().map(class))
    };
    let by_results = |bound: i64| {
        let mut class = all.within("results", &extents.results(), bound);
        // The dynamic sizes shrink in turn.
        let Sizes { batches, sides: [rows, columns], .. } = &mut class.typical;
        let mut sizes =
            [(batches, &extents.batches), (rows, &extents.sides[0]), (columns, &extents.sides[1])];
        while sizes.iter().fold(1i64, |count, (size, _)| count.saturating_mul(**size)) > bound {
            let free = sizes.iter_mut().filter(|(size, extent)| is_dynamic(extent) && **size > 1);
            let (size, _) =
                free.min_by_key(|(size, extent)| (*extent != &extents.batches, -**size))?;
            **size /= 2;
        }
        Some(class)
    };
    let (mut chains, last) = match (&sides[..], is_dynamic(&extents.batches)) {
        ([], false) => (Vec::new(), Vec::new()),
        (&[side], false) if !is_dynamic(&extents.depth) => (Vec::new(), by_side(side, &BOUNDS)),
        _ => (
            sides.iter().map(|&side| by_side(side, &THIN_BOUNDS)).collect(),
            RESULT_BOUNDS.into_iter().filter_map(by_results).collect(),
        ),
    };
    if is_dynamic(&extents.depth) {
        let few = if is_dynamic(&extents.results()) { last.first() } else { Some(all) };
        chains.extend(few.map(|class| vec![class.deep(&extents.depth)]));
    }
    chains.push(last);
    chains
}

impl Class {
    fn schedule(&self, defaults: &Defaults<'_>, wants_matrices: bool) -> Option<Scheduled> {
        let uses_matrices = wants_matrices && !defaults.is_thin(self.typical);
        let (op, wish) =
            (defaults.product.root.op, ("simdgroup_matrix".into(), uses_matrices.into()));
        let mut knobs =
            Knobs::wishing(op, Some(op.context().dictionary_attr(&[])), Choice(vec![wish]));
        let (method, parts) = defaults.choose(self.typical, &mut knobs).ok()?;
        let parameters =
            Vec::from_iter(knobs.finish("").ok()?.iter().map(|it| (it.name, it.value)));
        let name = [&*self.variant.name, if uses_matrices { "matrices" } else { "" }].join("_");
        let mut variant = Variant::new(name.trim_matches('_'), &parameters);
        variant.conditions.clone_from(&self.variant.conditions);
        Some(Scheduled { variant, method, parts })
    }

    /// The sizes of this class for which `size` is at most `bound`.
    fn within(&self, name: &str, size: &Index, bound: i64) -> Self {
        let mut variant = self.variant.clone().when_at_most(size, bound);
        variant.name = format!("{name}_{bound}");
        Self { variant, ..*self }
    }

    /// The sizes of this class that have a great depth.
    fn deep(&self, depth: &Index) -> Self {
        let mut variant = self.variant.clone().when_at_most(DEEP, depth);
        variant.name = "deep".into();
        Self { variant, typical: Sizes { depth: 4 * DEEP, ..self.typical } }
    }
}
