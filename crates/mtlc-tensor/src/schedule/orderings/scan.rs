//! Running totals.
//!
//! A team passes along its row in tiles, in which each thread has a few consecutive terms. Where a row
//! is split, an earlier stage leaves the total of each part, so that no threadgroup waits for another.
//! A body that is no fold runs in order, with a thread for each row.

use mtlc_format::target::Target;
use mtlc_ir::{Result, Type, Value};

use crate::{
    analysis::{Algebra, Analysis, Fold, Generic, Index},
    schedule::{
        Dispatch, Knobs, Schedule, Variant, Writer, power_of_two_above,
        teams::{PART_THREADS, Rows, Seat, Teams},
        writer::Scratch,
    },
};

/// A thread's terms in a tile.
const TERMS: i64 = 8;
/// The most values that a team exchanges through threadgroup memory. Every thread reads them all.
const MOST_EXCHANGED: i64 = 32;
/// With fewer terms than this for one threadgroup, a further stage costs more than it gains.
const LEAST_SPLIT_TERMS: i64 = 12 << 10;

#[derive(Clone)]
pub struct Scan {
    teams: Teams,
    fold: Option<Fold>,
    /// Whether this stage only leaves the total of each part.
    is_partial: bool,
    variants: Vec<Variant>,
}

/// A thread's work on a fold.
struct Pass<'a> {
    root: &'a Generic,
    fold: Fold,
    seat: &'a Seat,
    /// The terms that it reads at once: four where they may be a vector in memory.
    width: i64,
    /// The number of such reads in a row.
    steps: Index,
}

impl Scan {
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let root = &dispatch.roots[0];
        let (rows, fold) = (Rows::of(root, analysis), root.fold(0));
        let fold = fold.filter(|fold| root.operand_of(fold.term) == Some(0));
        let can_split = fold.is_some() && dispatch.spare_bindings > 0;
        let parts = match can_split {
            true => rows.parts(LEAST_SPLIT_TERMS, &mut analysis.algebra, knobs)?,
            false => 1.into(),
        };
        let lanes = target.simd_width().filter(|_| !rows.are_interleaved).unwrap_or(1);
        let most = (MOST_EXCHANGED * i64::from(lanes)).min(PART_THREADS / rows.side_by_side());
        let team = match rows.length.as_constant().map(|terms| power_of_two_above(terms / TERMS)) {
            _ if !parts.is(1) => most,
            team if rows.are_interleaved => team.unwrap_or(most).min(rows.team_to_fill_gpu()),
            team => team.unwrap_or(32),
        };
        let team = if fold.is_some() { knobs.power_of_two("team", team, [1, most])? } else { 1 };
        let mut variants = Vec::new();
        if can_split && !rows.are_fixed() && !knobs.has_stated() {
            variants.push(rows.split_variant(LEAST_SPLIT_TERMS));
            let may_be_long = rows.length.as_constant().is_none() && !rows.are_interleaved;
            variants.extend((may_be_long && team < most).then(|| rows.long_variant(most)));
        }
        let teams = Teams::new(&rows, [(team * rows.side_by_side()).max(64), team], parts, target);
        Ok(Self { teams, fold, is_partial: false, variants })
    }

    fn write_fold(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        pass: &Pass<'_>,
        exchange: Option<Scratch>,
    ) {
        let (teams, fold, seat) = (&self.teams, pass.fold, pass.seat);
        let neutral = match fold.is_idempotent() {
            true => pass.terms(writer, &0.into())[0],
            false => fold.identity(writer.builder),
        };
        let own_steps = TERMS / pass.width;
        let algebra = &mut writer.analysis.algebra;
        let tiles = algebra.divide_up(&pass.steps, teams.size * own_steps);
        let tiles = algebra.divide(&(tiles + &teams.parts - 1), &teams.parts);
        // The steps of the thread in a tile. Those past the row's end repeat its last, and reach only
        // totals that nothing needs.
        let steps = |tile: &Index| {
            let first = ((&seat.part * &tiles + tile) * teams.size + &seat.member) * own_steps;
            Vec::from_iter((0..own_steps).map(|step| &first + step))
        };
        let running = |writer: &mut Writer<'_>, tile: &Index| {
            let mut totals: Vec<Value> =
                steps(tile).iter().flat_map(|step| pass.terms(writer, step)).collect();
            (1..totals.len())
                .for_each(|it| totals[it] = pass.add(writer, totals[it - 1], totals[it]));
            totals
        };
        let last = TERMS as usize - 1;
        if self.is_partial {
            let share = writer.count_loop(&tiles, &[neutral], |writer, tile, before| {
                let own = running(writer, &tile)[last];
                vec![pass.add(writer, before[0], own)]
            });
            let total = teams.combine(writer, seat, fold, share[0], exchange);
            return teams.hand_on(writer, seat, writer.scratch[0], total);
        }

        let mut start = neutral;
        if !teams.parts.is(1) {
            let share =
                teams.take_over(writer, seat, (writer.scratch[0], &seat.part), fold, neutral);
            start = teams.prefix(writer, seat, fold, [share, neutral], exchange)[1];
        }
        writer.count_loop(&tiles, &[start], |writer, tile, carried| {
            let totals = running(writer, &tile);
            let [before, total] =
                teams.prefix(writer, seat, fold, [totals[last], neutral], exchange);
            let before = pass.add(writer, carried[0], before);
            for (step, totals) in steps(&tile).iter().zip(totals.chunks(pass.width as usize)) {
                let finish = |&total: &Value| {
                    writer.builder.convert_float(pass.add(writer, before, total), fold.term.ty())
                };
                let values = Vec::from_iter(totals.iter().map(finish));
                let conditions = [seat.has_row, writer.is_less(step, &pass.steps)];
                let stores = writer.all(&conditions);
                writer.when(stores, |writer| {
                    let step = writer.bounded(step, &pass.steps);
                    let loops = pass.iteration(writer, &step);
                    store(dispatch, writer, &loops, &values);
                });
            }
            vec![pass.add(writer, carried[0], total)]
        });
    }
}

impl Pass<'_> {
    fn iteration(&self, writer: &mut Writer<'_>, step: &Index) -> Vec<Index> {
        let column =
            Analysis::flat_place(Writer::lane_of(step, self.width), &self.steps * self.width);
        writer.analysis.reduction_iteration(self.root, &self.seat.row, &column)
    }

    /// The terms of a step, in the fold's wide type.
    fn terms(&self, writer: &mut Writer<'_>, step: &Index) -> Vec<Value> {
        let step = writer.clamp(step, &self.steps);
        let loops = self.iteration(writer, &step);
        writer.for_lanes(self.width, |writer| {
            let [term] = writer.body_values(self.root, &loops, [self.fold.term]);
            writer.builder.convert_float(term, self.fold.wide_type())
        })
    }

    fn add(&self, writer: &Writer<'_>, earlier: Value, later: Value) -> Value {
        writer.builder.apply(self.fold.combiner, &[earlier, later])
    }
}

impl Schedule for Scan {
    fn name(&self) -> &'static str {
        match self.fold {
            None => "general_scan",
            Some(_) if self.is_partial => "partial_scan",
            Some(_) => "scan",
        }
    }

    fn threads(&self) -> i64 {
        self.teams.threads
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let rows = analysis.loop_count(&dispatch.roots[0], &dispatch.roots[0].parallel);
        self.teams.threadgroups(&rows, &mut analysis.algebra)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &*dispatch.roots[0];
        let [rows, length] =
            [&root.parallel, &root.reduced].map(|it| writer.analysis.loop_count(root, it));
        let (seat, has_terms) =
            (self.teams.seat(&rows, writer), writer.is_less(&0.into(), &length));
        let Some(fold) = self.fold else {
            let runs = writer.all(&[seat.has_row, has_terms]);
            return writer.when(runs, |writer| write_in_order(dispatch, writer, &seat, &length));
        };
        let exchange = self.teams.exchange(writer, fold);
        let sizes = if self.teams.is_across_rows { Vec::new() } else { vec![length] };
        writer.when(has_terms, |writer| {
            writer.specialize(&sizes, |writer| {
                let length = writer.analysis.loop_count(root, &root.reduced);
                let vectors = length.exactly_over(4).filter(|_| !self.teams.is_across_rows);
                let (width, steps) = vectors.map_or((1, length), |vectors| (4, vectors));
                self.write_fold(
                    dispatch,
                    writer,
                    &Pass { root, fold, seat: &seat, width, steps },
                    exchange,
                );
            });
        });
    }

    fn variants(&self, _: &Dispatch, _: &mut Analysis) -> Vec<Variant> {
        self.variants.clone()
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        let stage = || Box::new(Self { is_partial: true, ..self.clone() }) as _;
        Vec::from_iter((!self.teams.parts.is(1)).then(stage))
    }

    fn scratch(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Vec<(Type, Index)> {
        let rows = analysis.loop_count(&dispatch.roots[0], &dispatch.roots[0].parallel);
        let fold = self.fold.filter(|_| self.is_partial);
        Vec::from_iter(fold.map(|fold| (fold.wide_type(), rows * &self.teams.parts)))
    }
}

fn write_in_order(dispatch: &Dispatch, writer: &mut Writer<'_>, seat: &Seat, length: &Index) {
    let root = &*dispatch.roots[0];
    let iteration = |writer: &mut Writer<'_>, position: Index| {
        let column = Analysis::flat_place(position, length.clone());
        writer.analysis.reduction_iteration(root, &seat.row, &column)
    };
    let loops = iteration(writer, 0.into());
    let first = writer.body_values(root, &loops, [root.op.body().argument(0)]);
    store(dispatch, writer, &loops, &first);
    writer.stride_loop([&1.into(), length], 1, &first, |writer, position, before| {
        let loops = iteration(writer, position);
        let total = writer.iterate(root, &loops, before);
        store(dispatch, writer, &loops, &total);
        total
    });
}

/// Stores a value for each lane of the iteration `loops`.
fn store(dispatch: &Dispatch, writer: &mut Writer<'_>, loops: &[Index], values: &[Value]) {
    let output = dispatch.outputs[0];
    let indices = writer.analysis.apply_map(dispatch.roots[0].result_map(0), loops);
    let offset = Algebra::linearize(&indices, &writer.analysis.shape(output.tensor));
    writer.store(output, &offset, values);
}
