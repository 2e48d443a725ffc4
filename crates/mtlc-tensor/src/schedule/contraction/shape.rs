//! The sizes of a contraction's tiles.

use mtlc_format::target::{GpuFamily, MslVersion, Platform, Target};
use mtlc_ir::{Result, Type, conventions::MATRIX_SIZE};

use super::matrices::BLOCKS_IN_SIMD_GROUP;
use crate::schedule::{Knobs, power_of_two_above};

/// With fewer threadgroups than this, smaller tiles gain more in parallelism than they lose in reuse.
const ENOUGH_TILES: i64 = 384;
/// The largest tile: 128 threads with 64 accumulators each. An Apple GPU's thread has no room for 128.
const LARGEST_TILE: i64 = 64 * 128;
/// What an unknown size is taken to be.
const TYPICAL_SIZE: i64 = 1536;

/// Each pair is for rows and then for columns.
pub struct TileShape {
    /// A threadgroup's part of the result.
    pub tile: [i64; 2],
    /// A thread's part of that.
    pub block: [i64; 2],
    /// The terms in one step.
    pub depth: i64,
    /// Whether SIMD groups multiply, rather than threads. The tile then ends in threadgroup memory.
    pub uses_matrices: bool,
}

impl TileShape {
    /// The largest tile that the product fills and that still gives every core work.
    pub fn new(
        [batch, rows, columns, depth]: [Option<i64>; 4],
        element: Type,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let uses_matrices =
            knobs.switch("simdgroup_matrix", element.is_f32() && has_matrices(target))?;
        let element_size = element.integer_width().map_or(4, |width| i64::from(width) / 8);
        let room = i64::from(target.max_threadgroup_memory()) / element_size;
        let extents = [rows, columns].map(|size| size.unwrap_or(TYPICAL_SIZE));
        let count = |tile: [i64; 2]| {
            (0..2).fold(batch.unwrap_or(1), |count, side| {
                count.saturating_mul((extents[side] + tile[side] - 1) / tile[side])
            })
        };

        let largest = if room >= 8 << 10 && !uses_matrices { 128 } else { 64 };
        let mut tile = extents.map(|extent| power_of_two_above(extent).clamp(16, largest));
        while tile[0] * tile[1] > if count(tile) < ENOUGH_TILES { 32 * 32 } else { LARGEST_TILE } {
            tile[usize::from(tile[1] > tile[0])] /= 2;
        }
        if tile == [16, 16] {
            tile[1] = 32;
        }
        let blocks = if uses_matrices { BLOCKS_IN_SIMD_GROUP } else { [1, 1] };
        let mut side = |name, side: usize| {
            knobs.power_of_two(name, tile[side], [(4 * blocks[side]).max(16), 256])
        };
        let tile = [side("tile_m", 0)?, side("tile_n", 1)?];
        let area = tile[0] * tile[1];
        let block = [if area >= 64 * 64 { 8 } else { 4 }, if area >= 64 * 128 { 8 } else { 4 }];
        let mut side = |name, side: usize| {
            knobs.power_of_two(name, block[side], [4, (tile[side] / blocks[side]).min(16)])
        };
        let block = [side("block_m", 0)?, side("block_n", 1)?];

        let mut shape = Self { tile, block, depth: 1, uses_matrices };
        let levels = (room - if uses_matrices { area } else { 0 })
            / (shape.slab_size(0) + shape.slab_size(1));
        let shallowest = (shape.threads() / tile[0].min(tile[1])).max(if uses_matrices {
            MATRIX_SIZE
        } else {
            4
        });
        if shallowest > levels {
            return Err(knobs.error("the tile is too large for threadgroup memory".to_owned()));
        }
        let depth = power_of_two_above(depth.unwrap_or(TYPICAL_SIZE)).min(16);
        shape.depth = knobs.power_of_two("tile_k", depth, [shallowest, 1 << levels.ilog2()])?;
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

/// SPIRV-Cross writes `simdgroup_matrix` from MSL 3.1 on. The simulator is not an Apple7 GPU.
fn has_matrices(target: &Target) -> bool {
    target.msl_version >= MslVersion::V3_1
        && target.gpu_family == GpuFamily::Apple7
        && target.platform != Platform::IosSimulator
}
