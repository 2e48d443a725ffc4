//! The schedule that a product of given sizes gets, unless its parameters are stated.

use mtlc_format::target::{MAX_ELEMENTS, Target};
use mtlc_ir::Result;

use super::{
    cost::{Method, Sizes, cost},
    product::Product,
    shape::{StreamShape, TileShape, has_matrices},
};
use crate::schedule::{Dispatch, Knobs, power_of_two_above};

/// Tiles for threads, each with its block, its slices and its depth. They have 128 threads or so.
const TILES: [([i64; 2], [i64; 2], i64, i64); 12] = [
    ([128, 64], [8, 8], 1, 16),
    ([64, 128], [8, 8], 1, 16),
    ([64, 64], [8, 4], 1, 16),
    ([32, 128], [8, 4], 1, 16),
    ([128, 32], [8, 4], 1, 16),
    ([32, 64], [8, 4], 2, 32),
    ([64, 32], [8, 4], 2, 32),
    ([32, 32], [4, 4], 2, 32),
    ([16, 64], [8, 4], 4, 32),
    ([64, 16], [8, 4], 4, 32),
    ([16, 32], [4, 4], 4, 64),
    ([16, 16], [4, 4], 4, 64),
];
/// Tiles for four SIMD groups, each with its block and its depth. None needs over 12 KB.
const MATRIX_TILES: [([i64; 2], [i64; 2], i64); 6] = [
    ([64, 64], [8, 4], 16),
    ([32, 64], [4, 4], 16),
    ([64, 32], [8, 2], 16),
    ([32, 32], [4, 2], 32),
    ([16, 32], [2, 2], 32),
    ([32, 16], [2, 2], 32),
];
/// The numbers of parts that the depth may be split into.
const PARTS: [i64; 15] = [1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512];
/// A product with a side this thin is streamed.
const THIN: i64 = 8;
/// Up to this it may be, unless there are matrices, or a team would have too few terms to share.
const FAIRLY_THIN: i64 = 32;
const LEAST_STREAMED_DEPTH: i64 = 256;
/// About as many threads as keep a large GPU's memory busy.
const ENOUGH_THREADS: i64 = 1 << 16;
/// A product of a vector and packed weights has this many terms for each column of a block.
const TERMS_FOR_EACH_COLUMN: i64 = 1 << 21;

pub struct Defaults<'a> {
    pub product: &'a Product,
    pub target: &'a Target,
    /// The numbers of parts whose totals fit in a buffer, if the dispatch has a binding for one.
    parts: &'static [i64],
}

impl<'a> Defaults<'a> {
    pub fn new(product: &'a Product, target: &'a Target, dispatch: &Dispatch) -> Self {
        let results = product.root.static_size(&product.root.parallel).unwrap_or(1).max(1);
        let most = if dispatch.spare_bindings > 0 { MAX_ELEMENTS as i64 / results } else { 1 };
        Self {
            product,
            target,
            parts: &PARTS[..PARTS.partition_point(|&parts| parts <= most.max(1))],
        }
    }

    /// The method and the number of parts that `knobs` state, with defaults for the rest.
    pub fn choose(&self, sizes: Sizes, knobs: &mut Knobs) -> Result<(Method, i64)> {
        let Self { product, target, .. } = self;
        let uses_matrices = knobs.switch("simdgroup_matrix", self.has_matrices())?;
        let adjust = |shape: TileShape, knobs: &mut Knobs| {
            let usual_for = |tile| self.with_tile(sizes, tile, uses_matrices);
            shape.adjusted(product, target, knobs, usual_for)
        };
        let tiled = self.tiled(sizes, uses_matrices, |it| knobs.allows(|knobs| adjust(it, knobs)));
        let states = |names: &[&str]| names.iter().any(|name| knobs.stated(name).is_some());
        let has_tiles = uses_matrices
            || states(&["tile_m", "tile_n", "tile_k", "slices"])
            || ["block_m", "block_n"].iter().any(|name| knobs.stated_number(name) > Some(8));
        let side = usize::from(sizes.sides[1] >= sizes.sides[0]);
        let has_teams =
            sizes.sides[1 - side] <= FAIRLY_THIN && states(&["team", "threads", "rounds", "run"]);
        let usual = (!has_tiles && (has_teams || self.streams(sizes, side, tiled))).then_some(side);
        let streams: &[i64] = if uses_matrices { &[0] } else { &[0, 1, 2] };
        let method =
            match knobs.one_of("stream", usual.map_or(0, |side| side as i64 + 1), streams)? {
                0 => Method::Tiled(adjust(tiled, knobs)?),
                stream => {
                    let usual = self.streamed(sizes, stream as usize - 1);
                    Method::Streamed(usual.adjusted(product, target, knobs)?)
                }
            };
        let parts = self.best_parts(sizes, method).0;
        Ok((method, knobs.one_of("split", parts, self.parts)?))
    }

    pub fn has_matrices(&self) -> bool {
        self.product.wide.is_f32() && has_matrices(self.target)
    }

    /// Whether even matrices would mostly multiply nothing.
    pub fn is_thin(&self, Sizes { sides: [rows, columns], .. }: Sizes) -> bool {
        let (thin, wide) = (rows.min(columns), rows.max(columns));
        (thin < 4 || thin <= THIN && wide >= 16) && !self.product.root.has_window()
    }

    fn streams(&self, sizes: Sizes, side: usize, tiled: TileShape) -> bool {
        let cost = |method| self.best_parts(sizes, method).1;
        let is_cheaper = || {
            sizes.sides[1 - side] <= FAIRLY_THIN
                && sizes.sides[side] > FAIRLY_THIN
                && sizes.depth >= LEAST_STREAMED_DEPTH
                && self.product.factors[side].has_vectors
                && cost(Method::Streamed(self.streamed(sizes, side))) < cost(Method::Tiled(tiled))
        };
        self.is_thin(sizes) || !self.product.root.has_window() && is_cheaper()
    }

    /// The usual shape in which the factor of `side` is streamed.
    pub fn streamed(&self, sizes: Sizes, side: usize) -> StreamShape {
        let factor = self.product.factors[side];
        if factor.runs_along_depth && factor.in_word[1] > 1 {
            return self.streamed_words(sizes, side);
        }
        let mut block = [if factor.has_vectors || factor.runs_along_depth { 4 } else { 1 }; 2];
        block[1 - side] = power_of_two_above(sizes.sides[1 - side]).min(4);
        // A dynamic depth may be long, and then each total has a second register for its stretches.
        let is_crowded = block[1 - side] == 4 && self.product.has_dynamic_depth();
        if factor.runs_along_depth && (block[1 - side] == 1 || is_crowded) {
            block[side] = 2;
        }
        let to_fill_gpu = power_of_two_above(ENOUGH_THREADS / sizes.tiles(block));
        let turns =
            sizes.depth / if factor.has_vectors || !factor.runs_along_depth { 4 } else { 1 };
        let longest = power_of_two_above(turns / 2);
        if factor.runs_along_depth {
            // A vector's time is that of the loads, which are best all in flight at once.
            let at_once = if block[1 - side] == 1 { power_of_two_above(turns / 4) } else { 1 };
            let team = to_fill_gpu.clamp(32, 128).max(at_once.min(256));
            let team = team.min(longest);
            return StreamShape {
                side,
                block,
                team,
                threads: team.max(128),
                run: 4,
                rounds: if block[1 - side] == 1 { 8 } else { 4 },
            };
        }
        // A thread takes whole words, and several levels for each fetch of their scales.
        let run = if factor.in_word == [1, 1] { 4 } else { 8 };
        block[side] = block[side].max(factor.in_word[0].min(8));
        // The teams of a threadgroup read a stretch of 32 elements or more.
        let threads = if block[1 - side] == 1 && to_fill_gpu > 32 { 512 } else { 256 };
        let team = to_fill_gpu.max(8).min(threads * block[side] / 32).min(longest);
        let teams = power_of_two_above(sizes.sides[side] / block[side]).min(64);
        StreamShape { side, block, team, threads: threads.min(team * teams), run, rounds: 2 }
    }

    /// For a factor that is packed along the depth. Unpacking it takes longer than loading it, so
    /// the runs of a large one are long and share a scale, and a team's last round is full if it can be.
    fn streamed_words(&self, sizes: Sizes, side: usize) -> StreamShape {
        let in_word = self.product.factors[side].in_word[1];
        let thin = power_of_two_above(sizes.sides[1 - side]).min(4);
        let (mut block, mut run) = ([thin; 2], in_word.max(8));
        block[side] = 4;
        if thin == 1 {
            let terms = sizes.results().saturating_mul(sizes.depth);
            block[side] = power_of_two_above(terms / TERMS_FOR_EACH_COLUMN).min(4);
            if block[side] == 4 {
                run = (power_of_two_above(sizes.depth / 64 + 1) / 2).clamp(run, 4 * in_word);
            }
        }
        let run = run.min(self.product.longest_run());
        let turns = (sizes.depth / run).max(1);
        let least = power_of_two_above(ENOUGH_THREADS / sizes.tiles(block)).clamp(8, 32);
        let team = (1 << turns.trailing_zeros()).clamp(least, (256 / thin).min(128));
        let rounds = (64 / run / thin).clamp(1, 4);
        StreamShape {
            side,
            block,
            team: team.min(power_of_two_above(turns)),
            threads: 128,
            run,
            rounds,
        }
    }

    /// The cheapest shape that `suits`, if any does.
    fn tiled(
        &self,
        sizes: Sizes,
        uses_matrices: bool,
        suits: impl Fn(TileShape) -> bool,
    ) -> TileShape {
        let tiles = match uses_matrices {
            true => MATRIX_TILES.map(|(tile, ..)| tile).to_vec(),
            false => TILES.map(|(tile, ..)| tile).to_vec(),
        };
        let shapes = tiles.into_iter().map(|tile| self.with_tile(sizes, tile, uses_matrices));
        // A long, thin tile is for a product that is as thin.
        let is_too_long = |tile: [i64; 2]| {
            (0..2).any(|side| tile[1 - side] >= 4 * tile[side] && sizes.sides[side] > tile[side])
        };
        let shapes = shapes.filter(|it| !is_too_long(it.tile));
        // The largest blocks leave no registers for gathering. Nor has an Apple GPU enough for them,
        // and it runs these tiles for integers.
        let has_registers = self.product.wide.is_float() && self.has_vectors();
        let shapes = shapes.filter(|it| has_registers || it.block != [8, 8]);
        shapes
            .min_by_key(|&shape| (!suits(shape), self.best_parts(sizes, Method::Tiled(shape)).1))
            .expect("there are tiles")
    }

    fn has_vectors(&self) -> bool {
        self.product.factors.iter().all(|factor| factor.has_vectors)
    }

    /// The usual shape that has `tile`.
    fn with_tile(&self, sizes: Sizes, tile: [i64; 2], uses_matrices: bool) -> TileShape {
        let area = tile[0] * tile[1];
        let large = [if area >= 64 * 64 { 8 } else { 4 }, if area >= 64 * 128 { 8 } else { 4 }];
        let known = match uses_matrices {
            true => MATRIX_TILES.iter().find(|it| it.0 == tile).map(|it| (it.1, 1, it.2)),
            false => TILES.iter().find(|it| it.0 == tile).map(|it| (it.1, it.2, it.3)),
        };
        // Slices need deep slabs, of which a thread would gather too many elements.
        let suits = |&(_, slices, depth): &(_, i64, i64)| {
            slices == 1 || self.has_vectors() && sizes.depth >= 4 * depth
        };
        let other = (if uses_matrices { [large[0], 4] } else { large }, 1, 16);
        let (block, slices, depth) = known.filter(suits).unwrap_or(other);
        TileShape {
            uses_matrices,
            tile,
            block,
            slices,
            depth: depth.min(power_of_two_above(sizes.depth)),
        }
    }

    /// The number of parts that costs least, and that cost.
    fn best_parts(&self, sizes: Sizes, method: Method) -> (i64, i64) {
        let costs =
            self.parts.iter().map(|&parts| (parts, cost(self.product, sizes, method, parts)));
        costs.min_by_key(|&(_, cost)| cost).expect("one part is possible")
    }
}
