//! The parameters of a product's schedules, and their limits.

use mtlc_format::target::{GpuFamily, Platform, Target};
use mtlc_ir::{
    Result, Type,
    conventions::{MATRIX_SIZE, element_type},
};

use super::product::Product;
use crate::schedule::Knobs;

/// A SIMD group's part of a tile is this many of a thread's blocks high and wide.
pub const BLOCKS_IN_SIMD_GROUP: [i64; 2] = [4, 8];
pub const SIMD_WIDTH: i64 = 32;

/// Each pair is for rows and then for columns.
#[derive(Clone, Copy)]
pub struct TileShape {
    /// Whether SIMD groups multiply, rather than threads.
    pub uses_matrices: bool,
    /// A threadgroup's part of the result.
    pub tile: [i64; 2],
    /// A thread's part of that.
    pub block: [i64; 2],
    /// The sets of threads that each cover the tile, and share the terms of a step.
    pub slices: i64,
    /// The terms in one step.
    pub depth: i64,
}

/// Each pair is for rows and then for columns.
#[derive(Clone, Copy)]
pub struct StreamShape {
    /// The side of the larger factor, along which teams lie.
    pub side: usize,
    /// A team's part of the result.
    pub block: [i64; 2],
    /// The threads in a team, and in a threadgroup.
    pub team: i64,
    pub threads: i64,
    /// The levels of the depth that a thread takes in its turn, if it can read them together.
    pub run: i64,
    /// The turns whose loads are in flight together.
    pub rounds: i64,
}

impl TileShape {
    /// The shape that `knobs` state. The tile is by default that of `self`, and the rest as in the
    /// usual shape for the tile.
    pub fn adjusted(
        self,
        product: &Product,
        target: &Target,
        knobs: &mut Knobs,
        usual_for: impl FnOnce([i64; 2]) -> Self,
    ) -> Result<Self> {
        let (least_block, blocks) = match self.uses_matrices {
            true => (2, BLOCKS_IN_SIMD_GROUP),
            false => (4, [1, 1]),
        };
        let mut side = |name, side: usize| {
            knobs.power_of_two(name, self.tile[side], [(least_block * blocks[side]).max(8), 256])
        };
        let tile = [side("tile_m", 0)?, side("tile_n", 1)?];
        let usual = usual_for(tile);
        let mut side = |name, side: usize| {
            knobs.power_of_two(
                name,
                usual.block[side],
                [least_block, (tile[side] / blocks[side]).min(16)],
            )
        };
        let mut shape =
            Self { block: [side("block_m", 0)?, side("block_n", 1)?], slices: 1, ..usual };

        let room = i64::from(target.max_threadgroup_memory());
        let most_slices = match self.uses_matrices {
            true => 1,
            false => (room / (tile[0] * tile[1] * size_of(product.wide)))
                .clamp(1, shape.block[0] * shape.block[1] / 4),
        };
        let least = if self.uses_matrices { MATRIX_SIZE } else { 4 };
        let least = (shape.threads() / tile[0].min(tile[1])).max(least);
        let in_step = knobs.stated_number("tile_k").map_or(most_slices, |depth| depth / least);
        shape.slices = knobs.power_of_two("slices", usual.slices.min(in_step), [1, most_slices])?;
        let shallowest = least * shape.slices;
        // A long sum needs the matrices' exchange and the slabs at the same time.
        let exchange = shape.exchange_size().filter(|_| self.uses_matrices).unwrap_or(0);
        let fits = |depth| {
            let slab = |side| {
                Self { depth, ..shape }.slab_size(product, side)
                    * size_of(shape.slab_type(product, side))
            };
            slab(0) + slab(1) + exchange * size_of(product.wide) <= room
        };
        let depths = std::iter::successors(Some(shallowest), |depth| Some(depth * 2));
        let Some(deepest) = depths.take_while(|&depth| fits(depth)).last() else {
            return Err(knobs.error("the tile is too large for threadgroup memory".to_owned()));
        };
        let depth = knobs.power_of_two("tile_k", usual.depth, [shallowest, deepest])?;
        Ok(Self { depth, ..shape })
    }

    pub fn threads_along(&self, side: usize) -> i64 {
        self.tile[side] / self.block[side]
    }

    pub fn threads(&self) -> i64 {
        self.threads_along(0) * self.threads_along(1) * self.slices
    }

    /// Matrices multiply `f16` as it is. Threads would have to convert it at every use, while
    /// extending an integer costs them little.
    pub fn slab_type(&self, product: &Product, side: usize) -> Type {
        let ty = product.factors[side].ty;
        let is_narrow = matches!(ty.integer_width(), Some(8 | 16));
        if is_narrow || self.uses_matrices && ty.is_f16() { ty } else { product.wide }
    }

    /// Whether a slab lies in lines along the depth, as its factor does, rather than level by level.
    pub fn keeps_depth_inside(&self, product: &Product, side: usize) -> bool {
        self.uses_matrices && product.factors[side].runs_along_depth
    }

    /// The distance between the lines of a slab. The padding spreads them over the memory's banks.
    pub fn pitch(&self, product: &Product, side: usize) -> i64 {
        let line =
            if self.keeps_depth_inside(product, side) { self.depth } else { self.tile[side] };
        line + (16 / size_of(self.slab_type(product, side))).max(4)
    }

    /// The elements of threadgroup memory for one slab.
    pub fn slab_size(&self, product: &Product, side: usize) -> i64 {
        let lines =
            if self.keeps_depth_inside(product, side) { self.tile[side] } else { self.depth };
        lines * self.pitch(product, side)
    }

    /// The elements of threadgroup memory through which totals go to other threads, if any do.
    pub fn exchange_size(&self) -> Option<i64> {
        match self.uses_matrices {
            true => Some(4 * self.threads()),
            false => (self.slices > 1).then(|| self.slices * self.tile[0] * self.tile[1]),
        }
    }
}

impl StreamShape {
    /// The shape that `knobs` state. What they leave open is as in `self`.
    pub fn adjusted(self, product: &Product, target: &Target, knobs: &mut Knobs) -> Result<Self> {
        let room = i64::from(target.max_threadgroup_memory()) / size_of(product.wide);
        let most_for = |block: [i64; 2]| {
            (1 << (room / (block[0] * block[1] + 1)).ilog2()).clamp(32, target.max_threads().into())
        };
        let threads = knobs.stated_number("threads");
        let is_crowded = threads.or(knobs.stated_number("team")) > Some(most_for(self.block));
        let usual = if is_crowded { [1, 1] } else { self.block };
        let mut side = |name, side: usize| knobs.power_of_two(name, usual[side], [1, 8]);
        let block = [side("block_m", 0)?, side("block_n", 1)?];
        let most = most_for(block);
        let team = knobs.power_of_two("team", self.team.min(threads.unwrap_or(most)), [1, most])?;
        let threads = knobs.power_of_two("threads", self.threads, [team.max(32), most])?;
        let run = match product.longest_run() {
            4 => 4,
            longest => knobs.power_of_two("run", self.run, [4, longest])?,
        };
        let rounds = knobs.power_of_two("rounds", self.rounds, [1, 16])?;
        let shape = Self { block, team, threads, run, rounds, ..self };
        if shape.exchange_size() > room {
            return Err(knobs.error("the blocks are too large for threadgroup memory".to_owned()));
        }
        Ok(shape)
    }

    pub fn teams(&self) -> i64 {
        self.threads / self.team
    }

    /// A threadgroup's part of the result.
    pub fn tile(&self) -> [i64; 2] {
        let mut tile = self.block;
        tile[self.side] *= self.teams();
        tile
    }

    /// The distance between the totals of two members of a team. It is odd, for the memory's banks.
    pub fn exchange_pitch(&self) -> i64 {
        self.tile().iter().product::<i64>() | 1
    }

    /// The elements of threadgroup memory in which teams sum their totals.
    pub fn exchange_size(&self) -> i64 {
        self.team * self.exchange_pitch()
    }
}

/// The bytes of an element.
pub fn size_of(ty: Type) -> i64 {
    element_type(ty).map_or(4, |element| element.size() as i64)
}

/// Whether some GPU of the target has `simdgroup_matrix`. The simulator is not an Apple7 GPU.
pub fn has_matrices(target: &Target) -> bool {
    target.gpu_family == GpuFamily::Apple7 && target.platform != Platform::IosSimulator
}
