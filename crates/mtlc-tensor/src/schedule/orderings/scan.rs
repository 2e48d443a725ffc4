//! Running totals.
//!
//! A team passes along its row in tiles, in which each thread has a few consecutive terms. Where a row
//! is split, no threadgroup waits for another: an earlier stage leaves the total of each part, or in a
//! shorter row each team reads all that comes before its part. A body that is no fold runs in order,
//! with a thread for each row.

use mtlc_format::target::Target;
use mtlc_ir::{Compare, Result, Type, Value};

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
/// With up to this many in all, reading them again costs less too.
const MOST_REREAD_TERMS: i64 = 1 << 16;
/// The team that does so, and the terms that each of its threads has in flight.
const REREADING_TEAM: i64 = 512;
const REREAD_TERMS: i64 = 48;

#[derive(Clone)]
pub struct Scan {
    teams: Teams,
    fold: Option<Fold>,
    /// Whether a team totals the parts before its own itself.
    rereads: bool,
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
    /// The steps at which the team's part starts and ends, and the tiles in between.
    part: [Index; 2],
    tiles: Index,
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
        let mut parts = match can_split {
            true => rows.parts(LEAST_SPLIT_TERMS, &mut analysis.algebra, knobs)?,
            false => 1.into(),
        };
        let lanes = i64::from(target.simd_width().filter(|_| !rows.are_interleaved).unwrap_or(1));
        let (terms, can_reread) = (&rows.count * &rows.length, lanes > 1);
        let is_short = terms.as_constant().is_some_and(|terms| terms <= MOST_REREAD_TERMS);
        let rereads =
            can_reread && !parts.is(1) && knobs.one_of("reread", is_short.into(), &[0, 1])? == 1;
        let most = if rereads { REREADING_TEAM } else { PART_THREADS / rows.side_by_side() };
        let most = most.min(MOST_EXCHANGED * lanes);
        if rereads {
            let length = rows.length.as_constant().unwrap_or(i64::MAX).min(MOST_REREAD_TERMS);
            parts = analysis.algebra.divide_up(&length.into(), REREADING_TEAM * TERMS);
        }
        let team = match rows.length.as_constant().map(|terms| power_of_two_above(terms / TERMS)) {
            _ if !parts.is(1) => most,
            team if rows.are_interleaved => team.unwrap_or(most).min(rows.team_to_fill_gpu()),
            team => team.unwrap_or(32),
        };
        let team = if fold.is_some() { knobs.power_of_two("team", team, [1, most])? } else { 1 };
        let mut variants = Vec::new();
        if can_split && !rows.are_fixed() && !knobs.has_stated() {
            let split = rows.split_variant(LEAST_SPLIT_TERMS);
            let mut rereading = Variant { name: "reread".into(), ..split.clone() };
            rereading.parameters.push(("reread".into(), 1));
            variants.extend(can_reread.then(|| rereading.when_at_most(terms, MOST_REREAD_TERMS)));
            variants.push(split);
            let may_be_long = rows.length.as_constant().is_none() && !rows.are_interleaved;
            variants.extend((may_be_long && team < most).then(|| rows.long_variant(most)));
        }
        let teams = Teams::new(&rows, [(team * rows.side_by_side()).max(64), team], parts, target);
        Ok(Self { teams, fold, rereads, is_partial: false, variants })
    }

    fn write_fold(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        pass: &Pass<'_>,
        exchanges: [Option<Scratch>; 2],
    ) {
        let (teams, fold, seat) = (&self.teams, pass.fold, pass.seat);
        let neutral = match fold.is_idempotent() {
            true => pass.terms(writer, &0.into())[0],
            false => fold.identity(writer.builder),
        };
        let (own_steps, Pass { tiles, part: [start, end], .. }) = (TERMS / pass.width, pass);
        if self.is_partial {
            let share = pass.share(writer, [start, end], [teams.size, TERMS], neutral);
            let total = teams.combine(writer, seat, fold, share, exchanges[0]);
            return teams.hand_on(writer, seat, writer.scratch[0], total);
        }

        let steps = |tile: &Index| {
            let first = start + (tile * teams.size + &seat.member) * own_steps;
            Vec::from_iter((0..own_steps).map(|step| &first + step))
        };
        let terms = |writer: &mut Writer<'_>, tile: &Index| {
            Vec::from_iter(steps(tile).iter().flat_map(|step| pass.terms(writer, step)))
        };
        // A tile's terms are read while the total of all before it is found.
        let mut carried = [vec![neutral], terms(writer, &0.into())].concat();
        if !teams.parts.is(1) {
            let share = match self.rereads {
                true => pass.share(writer, [&0.into(), start], [teams.size, REREAD_TERMS], neutral),
                false => {
                    teams.take_over(writer, seat, (writer.scratch[0], &seat.part), fold, neutral)
                }
            };
            carried[0] = teams.combine(writer, seat, fold, share, exchanges[0]);
        }
        writer.count_loop(tiles, &carried, |writer, tile, carried| {
            let (mut totals, following) = (carried[1..].to_vec(), &tile + 1);
            let mut next = totals.clone();
            if !tiles.is(1) {
                let [number, count] = [&following, tiles].map(|index| writer.index(index));
                let has_next = writer.builder.compare(Compare::Ult, number, count);
                let types = [neutral.ty(); TERMS as usize];
                next = writer.branch(has_next, &types, |writer, has_next| {
                    if has_next { terms(writer, &following) } else { totals.clone() }
                });
            }
            (1..totals.len())
                .for_each(|it| totals[it] = pass.add(writer, totals[it - 1], totals[it]));
            let own = totals[totals.len() - 1];
            let [before, total] = teams.prefix(writer, seat, fold, [own, neutral], exchanges[1]);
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
            if exchanges[1].is_some() && !tiles.is(1) {
                writer.builder.barrier();
            }
            [vec![pass.add(writer, carried[0], total)], next].concat()
        });
    }
}

impl Pass<'_> {
    fn iteration(&self, writer: &mut Writer<'_>, step: &Index) -> Vec<Index> {
        let column =
            Analysis::flat_place(Writer::lane_of(step, self.width), &self.steps * self.width);
        writer.analysis.reduction_iteration(self.root, &self.seat.row, &column)
    }

    /// The thread's share of the total from one step up to another, in a `team` whose threads each
    /// read so many `terms` at once.
    fn share(
        &self,
        writer: &mut Writer<'_>,
        [start, end]: [&Index; 2],
        [team, terms]: [i64; 2],
        neutral: Value,
    ) -> Value {
        let reads = terms / self.width;
        let add = |writer: &mut Writer<'_>, first: Index, before: &[Value]| {
            let mut sum = neutral;
            for step in (0..reads).map(|read| &first + read * team) {
                let more =
                    self.terms(writer, &step).into_iter().fold(sum, |a, b| self.add(writer, a, b));
                let counts = writer.is_less(&step, end);
                sum = counts.map_or(more, |counts| writer.builder.select(counts, more, sum));
            }
            vec![self.add(writer, before[0], sum)]
        };
        writer
            .stride_loop([&(start + &self.seat.member), end], team * reads, &[neutral], add)
            .result(0)
    }

    /// The terms of a step, in the fold's wide type. Steps past the row's end repeat its last, and
    /// reach only totals that nothing needs.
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
        let (teams, seat) = (&self.teams, self.teams.seat(&rows, writer));
        let Some(fold) = self.fold else {
            let conditions = [seat.has_row, writer.is_less(&0.into(), &length)];
            let runs = writer.all(&conditions);
            return writer.when(runs, |writer| write_in_order(dispatch, writer, &seat, &length));
        };
        let exchanges = [(); 2].map(|()| teams.exchange(writer, fold));
        let tiles = writer.analysis.algebra.divide_up(&length, teams.size * TERMS);
        let tiles = writer.analysis.algebra.divide(&(tiles + &teams.parts - 1), &teams.parts);
        let has_terms = writer.is_less(&(&seat.part * &tiles * (teams.size * TERMS)), &length);
        let sizes = if teams.is_across_rows { Vec::new() } else { vec![length] };
        writer.when(has_terms, |writer| {
            writer.specialize(&sizes, |writer| {
                let length = writer.analysis.loop_count(root, &root.reduced);
                let vectors = length.exactly_over(4).filter(|_| !teams.is_across_rows);
                let (width, steps) = vectors.map_or((1, length), |vectors| (4, vectors));
                let part =
                    [0, 1].map(|next| (&seat.part + next) * &tiles * (teams.size * TERMS / width));
                let pass =
                    Pass { root, fold, seat: &seat, width, steps, part, tiles: tiles.clone() };
                self.write_fold(dispatch, writer, &pass, exchanges);
            });
        });
    }

    fn variants(&self, _: &Dispatch, _: &mut Analysis) -> Vec<Variant> {
        self.variants.clone()
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        let stage = || Box::new(Self { is_partial: true, ..self.clone() }) as _;
        Vec::from_iter((!self.teams.parts.is(1) && !self.rereads).then(stage))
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
