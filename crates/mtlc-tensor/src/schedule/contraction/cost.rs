//! A rough model of the time that a product takes, by which defaults are chosen.
//!
//! Its unit is one multiplication by a whole core, of which a microsecond has some 200,000.
//! Threadgroups are dealt out to the cores, and the busiest core decides.

use super::{
    product::{Extents, Product},
    shape::{StreamShape, TileShape},
};
use crate::analysis::Index;

/// What differs among GPUs.
struct Gpu {
    cores: f64,
    /// Passing a part's total through memory.
    part: f64,
}

/// The GPU that the defaults were measured on.
const MEASURED: Gpu = Gpu { cores: 132.0, part: 34.0 };
/// A middling one of Apple's, which are those with matrices. By their published rates, they have
/// less bandwidth for each core.
const APPLE: Gpu = Gpu { cores: 16.0, part: 160.0 };
/// Starting a kernel and waiting for it, and the same for the one that sums the parts.
const LAUNCH: f64 = 410_000.0;
const SUM: f64 = 610_000.0;
/// Waiting for a load.
const LATENCY: f64 = 60_000.0;
/// Moving an element to a slab in a vector, and by itself.
const VECTOR_FETCH: f64 = 1.0;
const SCALAR_FETCH: f64 = 12.0;
/// Reading an element from a slab.
const READ: f64 = 0.5;
/// What each level of a slab costs, whatever its size.
const LEVEL: f64 = 270.0;
/// Storing an element of the result.
const STORE: f64 = 30.0;
/// A multiplication whose factors come straight from memory, and loading one of the larger.
const STREAMED: f64 = 2.0;
const LOAD: f64 = 3.0;
/// Handing a total to the rest of a team.
const COLLECT: f64 = 10.0;
/// The totals and unpacked factors of a thread that leave a core of an M1 at least 640 threads.
const MOST_HELD_INTEGERS: i64 = 48;

/// The sizes that a schedule is chosen for. It is right for any.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub batches: i64,
    pub sides: [i64; 2],
    pub depth: i64,
}

impl Sizes {
    /// Dynamic sizes are taken to give many results. Variants serve those that do not.
    pub fn typical(extents: &Extents) -> Self {
        Self::or(extents, Self { batches: 64, sides: [1 << 14; 2], depth: 512 })
    }

    /// The static ones of `extents`, and the others as in `dynamic`.
    pub fn or(Extents { batches, sides, depth }: &Extents, dynamic: Self) -> Self {
        let or = |size: &Index, dynamic| size.as_constant().unwrap_or(dynamic).clamp(1, 1 << 40);
        Self {
            batches: or(batches, dynamic.batches),
            sides: [0, 1].map(|side| or(&sides[side], dynamic.sides[side])),
            depth: or(depth, dynamic.depth),
        }
    }

    pub fn results(self) -> i64 {
        self.tiles([1, 1])
    }

    pub fn tiles(self, tile: [i64; 2]) -> i64 {
        let along = [0, 1].map(|side| (self.sides[side] + tile[side] - 1) / tile[side]);
        along.into_iter().fold(self.batches, i64::saturating_mul)
    }
}

/// How the terms are multiplied.
#[derive(Clone, Copy)]
pub enum Method {
    Tiled(TileShape),
    Streamed(StreamShape),
}

impl Method {
    /// A threadgroup's part of the result.
    pub fn tile(self) -> [i64; 2] {
        match self {
            Self::Tiled(shape) => shape.tile,
            Self::Streamed(shape) => shape.tile(),
        }
    }
}

/// The time for a product whose depth has this many `parts`.
pub fn cost(product: &Product, sizes: Sizes, method: Method, parts: i64) -> i64 {
    let tile = method.tile().map(|size| size as f64);
    let area = tile[0] * tile[1];
    let fetch = |side: usize| {
        tile[side] * if product.factors[side].has_vectors { VECTOR_FETCH } else { SCALAR_FETCH }
    };
    // The levels of the depth for which a threadgroup waits once, the work for each, and at the end.
    let (Gpu { cores, part }, levels, work, end) = match method {
        Method::Tiled(shape) => {
            let gpu = if shape.uses_matrices { APPLE } else { MEASURED };
            let [rows, columns] = shape.block.map(|size| size as f64);
            let work = area * (1.0 + READ / rows + READ / columns) + fetch(0) + fetch(1);
            (gpu, shape.depth, LEVEL + work, area * shape.slices as f64 * STORE)
        }
        Method::Streamed(shape) => {
            let work = area * STREAMED + tile[shape.side] * LOAD + fetch(shape.side);
            (
                MEASURED,
                shape.run * shape.team * shape.rounds,
                work,
                area * (STORE + shape.team as f64 * COLLECT),
            )
        }
    };
    let groups = (sizes.tiles(method.tile()) as f64 * parts as f64 / cores).ceil();
    let steps = (sizes.depth as f64 / (parts * levels) as f64).ceil();
    let depth = match method {
        Method::Tiled(_) => steps * levels as f64,
        Method::Streamed(shape) => {
            (sizes.depth as f64 / parts as f64).max((shape.run * shape.team) as f64)
        }
    };
    let waiting = steps * LATENCY;
    // Parts of unequal length have to test for their end, which gathering makes dear.
    let is_gathered = product.factors.iter().any(|factor| !factor.has_vectors);
    let is_uneven = sizes.depth % levels == 0 && sizes.depth % (parts * levels) != 0;
    let working = groups * (depth * work + end) * if is_gathered && is_uneven { 1.3 } else { 1.0 };
    let working = working * if crowds_registers(product, sizes, method, parts) { 2.0 } else { 1.0 };
    let sum =
        if parts > 1 { SUM + sizes.results() as f64 * parts as f64 * part / cores } else { 0.0 };
    (LAUNCH + waiting.hypot(working) + sum) as i64
}

/// Whether an Apple GPU would hold too few threads. Integers that are fetched under a test for the end
/// of the depth cannot stay packed until they are stored, and beside a large block they do not fit.
fn crowds_registers(product: &Product, sizes: Sizes, method: Method, parts: i64) -> bool {
    let Method::Tiled(shape) = method else { return false };
    let fetched = (shape.tile[0] + shape.tile[1]) * shape.depth / shape.threads();
    !product.wide.is_float()
        && (product.has_dynamic_depth() || sizes.depth % (parts * shape.depth) != 0)
        && shape.block[0] * shape.block[1] + fetched > MOST_HELD_INTEGERS
}
