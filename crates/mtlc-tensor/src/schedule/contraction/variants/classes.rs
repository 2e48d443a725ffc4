//! The classes into which the dynamic sizes of a product fall.

use crate::{
    analysis::Index,
    schedule::{
        Variant,
        contraction::{cost::Sizes, product::Extents},
    },
};

/// The bounds of the classes of a side, if no other size is dynamic.
const BOUNDS: [i64; 19] =
    [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048, 4096];
/// Otherwise there are classes for a thin side, and then by the number of results.
const THIN_BOUNDS: [i64; 2] = [1, 8];
const RESULT_BOUNDS: [i64; 2] = [1 << 16, 1 << 20];
/// What the other dynamic sizes are taken to be in the class of a thin side.
const BESIDE_THIN: Sizes = Sizes { batches: 1, sides: [2048; 2], depth: 2048 };
/// From this on, a dynamic depth may be split.
const DEEP: i64 = 2048;

/// Some of the sizes that a launch may have.
#[derive(Clone)]
pub struct Class {
    /// Its name and conditions.
    pub variant: Variant,
    /// The sizes that stand for it.
    pub largest: Sizes,
    pub smallest: Option<Sizes>,
}

/// Lists of classes, in each of which a class includes those before it. The very last has all sizes.
pub fn chains(extents: &Extents) -> Vec<Vec<Class>> {
    let all =
        Class { variant: Variant::new("", &[]), largest: Sizes::typical(extents), smallest: None };
    let sides = Vec::from_iter((0..2).filter(|&side| is_dynamic(&extents.sides[side])));
    let (mut chains, mut last) = match (&sides[..], is_dynamic(&extents.batches)) {
        ([], false) => (Vec::new(), Vec::new()),
        (&[side], false) if !is_dynamic(&extents.depth) => {
            (Vec::new(), by_side(extents, side, &BOUNDS))
        }
        _ => (
            sides.iter().map(|&side| by_side(extents, side, &THIN_BOUNDS)).collect(),
            RESULT_BOUNDS.into_iter().filter_map(|bound| by_results(extents, bound)).collect(),
        ),
    };
    if is_dynamic(&extents.depth) {
        let few = if is_dynamic(&extents.results()) { last.first() } else { Some(&all) };
        last.splice(..0, few.map(|class| deep(class, extents)));
    }
    last.push(all);
    chains.push(last);
    chains
}

fn is_dynamic(size: &Index) -> bool {
    size.as_constant().is_none()
}

/// The sizes for which `size` is at most `bound`.
fn at_most(name: &str, size: &Index, bound: i64) -> Variant {
    Variant::new(&format!("{name}_{bound}"), &[]).when_at_most(size, bound)
}

fn by_side(extents: &Extents, side: usize, bounds: &[i64]) -> Vec<Class> {
    let with = |size| {
        let mut sizes = Sizes::or(extents, BESIDE_THIN);
        sizes.sides[side] = size;
        sizes
    };
    let class = |(&below, &bound): (&i64, &i64)| Class {
        variant: at_most(["rows", "columns"][side], &extents.sides[side], bound),
        largest: with(bound),
        smallest: Some(with(below + 1)),
    };
    [0].iter().chain(bounds).zip(bounds).map(class).collect()
}

/// `None` if the static sizes alone give more results.
fn by_results(extents: &Extents, bound: i64) -> Option<Class> {
    let mut largest = Sizes::typical(extents);
    // Dynamic batches shrink first, and then the dynamic sides in turn.
    while largest.results() > bound {
        let sides =
            (0..2).filter(|&side| is_dynamic(&extents.sides[side]) && largest.sides[side] > 1);
        match is_dynamic(&extents.batches) && largest.batches > 1 {
            true => largest.batches /= 2,
            false => largest.sides[sides.max_by_key(|&side| largest.sides[side])?] /= 2,
        }
    }
    Some(Class { variant: at_most("results", &extents.results(), bound), largest, smallest: None })
}

/// The sizes of `class` that have a great depth.
fn deep(class: &Class, extents: &Extents) -> Class {
    let variant = Variant { name: "deep".into(), ..class.variant.clone() };
    let deepened = |sizes| Sizes { depth: 4 * DEEP, ..sizes };
    Class {
        variant: variant.when_at_most(DEEP, &extents.depth),
        largest: deepened(class.largest),
        smallest: by_results(extents, RESULT_BOUNDS[0] / 16).map(|few| deepened(few.largest)),
    }
}
