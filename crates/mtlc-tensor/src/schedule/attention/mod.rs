//! Attention in one pass over the keys, with an online softmax: each row keeps its largest logit so
//! far, and rescales its sums when that grows. No score reaches device memory.
//!
//! Where the rows alone would leave the GPU idle, the keys are split over threadgroups, and a
//! second kernel joins their results.

mod few_rows;
mod layout;
mod merge;
mod parts;
mod product;
mod skipping;
mod task;
mod tiled;

use std::rc::Rc;

use mtlc_format::target::Target;
use mtlc_ir::{Result, Type};

use self::{
    few_rows::FewRows,
    layout::{Layout, Sizes},
    merge::Merge,
    parts::Parts,
    task::{Problem, Task},
    tiled::Tiled,
};
use super::{
    Dispatch, Knobs, Schedule, Variant, Writer, contraction::has_matrices, power_of_two_above,
};
use crate::analysis::{Analysis, Attention, Generic, Index};

/// Up to this many rows with the same keys, tiles would hold mostly nothing.
const FEW_ROWS: i64 = 16;
/// With this many threadgroups already, a second kernel costs more than it gains.
const ENOUGH_THREADGROUPS: i64 = 512;
const ENOUGH_TILES: i64 = 192;
const MOST_PARTS: i64 = 128;
/// The parts, where the number of threadgroups is known only at run time.
const TYPICAL_PARTS: i64 = 32;

#[derive(Clone)]
pub struct OnePass {
    problem: Rc<Problem>,
    kernel: Kernel,
    /// About the most parts of the keys; one for no split.
    split: i64,
    /// Whether this is the kernel that joins the parts.
    merges: bool,
    /// The parameters that the source leaves to variants.
    offers_few_rows: bool,
    offers_matrices: bool,
}

#[derive(Clone, Copy)]
enum Kernel {
    FewRows(FewRows),
    Tiled(Tiled),
}

impl OnePass {
    /// The schedule, if `root` is the last product of an attention.
    pub fn new(
        root: &Rc<Generic>,
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Option<Self>> {
        let Some(attention) = Attention::of(analysis, root) else { return Ok(None) };
        let layout = Layout::of(&attention, analysis);
        let sizes = layout.sizes(&attention, analysis);
        let is_open = !knobs.has_stated();
        let is_few = sizes.rows.as_constant().is_some_and(|rows| rows <= FEW_ROWS);
        let kernel = match knobs.one_of("few_rows", is_few.into(), &[0, 1])? == 1 {
            true => {
                let value = analysis.narrowest_type(root, attention.value);
                Kernel::FewRows(FewRows::new(&sizes, value, target, knobs)?)
            }
            false => {
                let uses_matrices = knobs.switch("simdgroup_matrix", has_matrices(target))?;
                Kernel::Tiled(Tiled::new(&sizes, uses_matrices, target, knobs)?)
            }
        };
        let is_tiled = matches!(kernel, Kernel::Tiled(_));
        let mut schedule = Self {
            problem: Rc::new(Problem { attention, layout }),
            kernel,
            split: 1,
            merges: false,
            offers_few_rows: is_open && is_tiled,
            offers_matrices: is_open && is_tiled && has_matrices(target),
        };

        let [rows, columns, length] = schedule.tile();
        let groups = schedule.grid(analysis, &sizes, [rows, columns]).iter().product::<Index>();
        // A tile's round takes so long that a part needs two, and fewer tiles fill the GPU.
        let (enough, least_rounds) =
            if is_tiled { (ENOUGH_TILES, 2) } else { (ENOUGH_THREADGROUPS, 1) };
        let rounds = sizes.keys.as_constant().map_or(i64::MAX, |keys| keys / length);
        let wanted = match groups.as_constant() {
            _ if rounds < 3 * least_rounds => 1,
            Some(groups) if groups >= enough => 1,
            Some(groups) => {
                power_of_two_above(2 * enough / groups).min(rounds / least_rounds).min(64)
            }
            None if is_tiled => 1,
            None => TYPICAL_PARTS,
        };
        let most = if dispatch.spare_bindings > 0 { MOST_PARTS } else { 1 };
        schedule.split = knobs.power_of_two("split", wanted, [1, most])?;
        schedule.merges = schedule.split > 1;
        Ok(Some(schedule))
    }

    /// The rows and columns of a threadgroup that passes over keys, and the keys of one round.
    fn tile(&self) -> [i64; 3] {
        match self.kernel {
            Kernel::FewRows(kernel) => [kernel.rows, kernel.columns, kernel.keys],
            Kernel::Tiled(Tiled { shape, .. }) => [shape.tile[0], shape.tile[1], shape.tile[1]],
        }
    }

    /// The rows and columns of a threadgroup of this kernel.
    fn own_tile(&self) -> [i64; 2] {
        if self.merges { Merge::new(self.split).tile } else { [self.tile()[0], self.tile()[1]] }
    }

    fn sizes(&self, analysis: &mut Analysis) -> Sizes {
        self.problem.layout.sizes(&self.problem.attention, analysis)
    }

    fn parts(&self, analysis: &mut Analysis, sizes: &Sizes) -> Option<Parts> {
        (self.split > 1).then(|| Parts::new(analysis, sizes, self.split, self.tile()[2]))
    }

    /// Parts of the keys, tiles of rows, batches, and tiles of columns.
    fn grid(&self, analysis: &mut Analysis, sizes: &Sizes, tile: [i64; 2]) -> [Index; 4] {
        let parts = self.parts(analysis, sizes).filter(|_| !self.merges);
        let rows = analysis.algebra.divide_up(&sizes.rows, tile[0]);
        let columns = analysis.algebra.divide_up(&sizes.columns, tile[1]);
        [parts.map_or(1.into(), |parts| parts.count), rows, sizes.batch.clone(), columns]
    }

    fn write_task(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let (sizes, tile, group) =
            (self.sizes(writer.analysis), self.own_tile(), writer.group.clone());
        let (grid, parts) =
            (self.grid(writer.analysis, &sizes, tile), self.parts(writer.analysis, &sizes));
        let tiles = grid[1].clone();
        let [part, from_last, batch, column] = writer.coordinates(&group, grid);
        // Under a causal mask the last rows have the most keys, so they start first.
        let row = writer.bounded(&(&tiles - from_last - 1), &tiles);
        let corner = [row * tile[0], column * tile[1]];
        let own = parts.clone().filter(|_| !self.merges).map(|parts| (parts, part));
        let task = Task { problem: &self.problem, dispatch, sizes, batch, corner, part: own };
        match (parts.filter(|_| self.merges), self.kernel) {
            (Some(parts), _) => Merge::new(self.split).write(&task, &parts, writer),
            (None, Kernel::FewRows(kernel)) => kernel.write(&task, writer),
            (None, Kernel::Tiled(kernel)) => kernel.write(&task, writer),
        }
    }
}

impl Schedule for OnePass {
    fn name(&self) -> &'static str {
        match self.kernel {
            _ if self.merges => "attention_merge",
            Kernel::FewRows(_) => "few_row_attention",
            Kernel::Tiled(_) => "attention",
        }
    }

    fn threads(&self) -> i64 {
        match self.kernel {
            _ if self.merges => merge::THREADS,
            Kernel::FewRows(kernel) => kernel.threads,
            Kernel::Tiled(kernel) => kernel.shape.threads(),
        }
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        let sizes = self.sizes(analysis);
        self.grid(analysis, &sizes, self.own_tile()).iter().product()
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let Sizes { depth, columns, .. } = self.sizes(writer.analysis);
        let lengths = if self.merges { Vec::new() } else { vec![depth, columns] };
        writer.specialize(&lengths, |writer| self.write_task(dispatch, writer));
    }

    fn uses_matrices(&self) -> bool {
        !self.merges && matches!(self.kernel, Kernel::Tiled(it) if it.shape.uses_matrices)
    }

    fn variants(&self, _: &Dispatch, analysis: &mut Analysis) -> Vec<Variant> {
        let (sizes, mut variants) = (self.sizes(analysis), Vec::new());
        if self.offers_few_rows {
            let few = Variant::new("few_rows", &[("few_rows", 1)]);
            variants.push(few.when_at_most(&sizes.rows, FEW_ROWS));
        }
        if self.offers_matrices {
            variants.push(Variant::new("matrices", &[("simdgroup_matrix", 1)]));
        }
        variants
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        let first = || Box::new(Self { merges: false, ..self.clone() }) as Box<dyn Schedule>;
        self.merges.then(first).into_iter().collect()
    }

    fn scratch(&self, _: &Dispatch, analysis: &mut Analysis) -> Vec<(Type, Index)> {
        let (sizes, f32) = (self.sizes(analysis), self.problem.attention.fold.wide_type());
        let parts = self.parts(analysis, &sizes).filter(|_| !self.merges);
        parts.map(|parts| (f32, parts.length(&sizes))).into_iter().collect()
    }
}
