//! The sizes of a contraction's tiles.

use mtlc_format::target::Target;
use mtlc_ir::Result;

use crate::schedule::{Knobs, power_of_two_above};

/// With fewer threadgroups than this, smaller tiles gain more in parallelism than they lose in reuse.
const ENOUGH_TILES: i64 = 128;
/// What an unknown size is taken to be.
const TYPICAL_SIZE: i64 = 512;

/// Each pair is for rows and then for columns.
pub struct TileShape {
    /// A threadgroup's part of the result.
    pub tile: [i64; 2],
    /// A thread's part of that.
    pub block: [i64; 2],
    /// The terms in one step.
    pub depth: i64,
}

impl TileShape {
    /// The largest tile that the product fills and that still gives every core work.
    pub fn new(
        [batch, rows, columns, depth]: [Option<i64>; 4],
        element_size: i64,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let extents = [rows, columns].map(|size| size.unwrap_or(TYPICAL_SIZE));
        let count = |tile: [i64; 2]| {
            (0..2).fold(batch.unwrap_or(1), |count, side| {
                count.saturating_mul((extents[side] + tile[side] - 1) / tile[side])
            })
        };
        let room = i64::from(target.max_threadgroup_memory());
        let largest = if element_size == 4 && room >= 32 << 10 { 128 } else { 64 };
        let mut tile = extents.map(|extent| power_of_two_above(extent).clamp(16, largest));
        while count(tile) < ENOUGH_TILES && tile[0] * tile[1] > 32 * 32 {
            tile[usize::from(tile[1] > tile[0])] /= 2;
        }
        if tile == [16, 16] {
            tile[1] = 32;
        }
        let tile = [
            knobs.power_of_two("tile_m", tile[0], [16, 256])?,
            knobs.power_of_two("tile_n", tile[1], [16, 256])?,
        ];
        let area = tile[0] * tile[1];
        let block = [if area >= 64 * 64 { 8 } else { 4 }, if area >= 64 * 128 { 8 } else { 4 }];
        let block = [
            knobs.power_of_two("block_m", block[0], [4, 16])?,
            knobs.power_of_two("block_n", block[1], [4, 16])?,
        ];
        let mut shape = Self { tile, block, depth: 1 };
        let deepest =
            1 << (room / (element_size * (shape.slab_size(0) + shape.slab_size(1)))).ilog2();
        let shallowest = (shape.threads() / tile[0].min(tile[1])).max(4);
        if shallowest > deepest {
            return Err(knobs.error(
                "the tile is too large for threadgroup memory with these blocks".to_owned(),
            ));
        }
        shape.depth = knobs.power_of_two(
            "tile_k",
            power_of_two_above(depth.unwrap_or(TYPICAL_SIZE)).min(16),
            [shallowest, deepest],
        )?;
        Ok(shape)
    }

    pub fn threads_along(&self, side: usize) -> i64 {
        self.tile[side] / self.block[side]
    }

    pub fn threads(&self) -> i64 {
        self.threads_along(0) * self.threads_along(1)
    }

    /// The distance between the levels of a slab. The padding spreads them over the memory's banks.
    pub fn pitch(&self, side: usize) -> i64 {
        self.tile[side] + 4
    }

    /// The elements of threadgroup memory for one slab.
    pub fn slab_size(&self, side: usize) -> i64 {
        self.depth * self.pitch(side)
    }
}
