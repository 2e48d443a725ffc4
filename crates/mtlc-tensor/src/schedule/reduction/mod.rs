//! Folds, alone or in a chain such as softmax's.
//!
//! Call the terms of one result a row. Each thread that shares a row folds every so-manieth term,
//! and each [team](super::teams) then combines what its threads hold. Where a row is split among
//! teams, each reduction of the chain has a stage that leaves their totals, and every later stage
//! combines those again.

mod sweep;

use mtlc_format::target::{MAX_ELEMENTS, Target};
use mtlc_ir::{Result, Type, Value};

use self::sweep::Sweep;
use super::{
    Dispatch, Knobs, Schedule, Variant, Writer,
    dispatch::Output,
    power_of_two_above,
    teams::{PART_THREADS, Rows, Seat, Teams},
    writer::Scratch,
};
use crate::analysis::{Analysis, Fold, Generic, Index};

/// The team for a row of dynamic length that has at most [`SHORT_ROW`] terms.
const SHORT_TEAM: i64 = 8;
const SHORT_ROW: i64 = 128;
/// The largest team that is chosen by default.
const LONG_TEAM: i64 = 512;
/// With fewer terms than this for one threadgroup, further stages cost more than they gain.
const LEAST_SPLIT_TERMS: i64 = 1 << 15;

#[derive(Clone)]
pub struct Reduction {
    teams: Teams,
    /// The number of earlier stages: one for each root, if rows are split.
    earlier: usize,
    /// Whether this stage only leaves the totals of the next root.
    is_partial: bool,
    /// Whether the rows may turn out short at run time, and then get teams of [`SHORT_TEAM`].
    adapts: bool,
    /// A bound on the length of rows whose length is dynamic.
    most_terms: i64,
    variants: Vec<Variant>,
}

impl Reduction {
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let rows = Rows::of(&dispatch.roots[0], analysis);
        let folds: usize = dispatch.roots.iter().map(|root| root.inits().len()).sum();
        let can_split = folds <= dispatch.spare_bindings;
        let parts = match can_split {
            true => rows.parts(LEAST_SPLIT_TERMS, &mut analysis.algebra, knobs)?,
            false => 1.into(),
        };
        let most_threads = if folds > 4 { 128 } else { LONG_TEAM };
        let team = match parts.is(1) {
            true => team_for(&rows).min(most_threads / rows.side_by_side()),
            false => most_threads.min(PART_THREADS) / rows.side_by_side(),
        };
        let team = team.min(knobs.stated_number("threads").unwrap_or(team));
        let team = knobs.power_of_two("team", team, [1, 1024])?;
        let threads = (team * rows.side_by_side()).max(128);
        let threads = knobs.power_of_two("threads", threads, [team.max(32), 1024])?;

        let (count, length) = (rows.count.as_constant(), rows.length.as_constant());
        let mut variants = Vec::new();
        if !rows.are_fixed() && !knobs.has_stated() {
            variants.extend(can_split.then(|| rows.split_variant(LEAST_SPLIT_TERMS)));
            let may_be_long = length.is_none_or(|length| length > 32 * team);
            let is_small = !rows.are_interleaved && team < most_threads / 2;
            variants.extend((may_be_long && is_small).then(|| rows.long_variant(most_threads)));
        }
        let adapts = length.is_none()
            && count.is_none_or(|rows| rows > threads)
            && !rows.are_interleaved
            && parts.is(1)
            && (SHORT_TEAM + 1..LONG_TEAM).contains(&team);
        Ok(Self {
            earlier: if parts.is(1) { 0 } else { dispatch.roots.len() },
            teams: Teams::new(&rows, [threads, team], parts, target),
            is_partial: false,
            adapts,
            most_terms: MAX_ELEMENTS as i64,
            variants,
        })
    }

    /// The teams of this kernel. One is enough for a row that it does not pass over.
    fn working_teams(&self, dispatch: &Dispatch) -> Teams {
        let passes = self.is_partial || dispatch.outputs.iter().any(|output| output.is_per_term);
        Teams { parts: if passes { self.teams.parts.clone() } else { 1.into() }, ..self.teams }
    }

    /// Writes the rows, with a version for when `sizes` allow vectors.
    fn write_for(&self, dispatch: &Dispatch, writer: &mut Writer<'_>, sizes: &[Index]) {
        // Each fold has memory of its own, which spares a barrier before the next one writes.
        let folds = dispatch.roots.iter().flat_map(|root| root.folds().unwrap_or_default());
        let exchanges: Vec<_> = folds.map(|fold| self.teams.exchange(writer, fold)).collect();
        writer.specialize(sizes, |writer| self.write_rows(dispatch, writer, &exchanges));
    }

    fn write_rows(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        exchanges: &[Option<Scratch>],
    ) {
        let (first, teams) = (&*dispatch.roots[0], &self.teams);
        let rows = writer.analysis.loop_count(first, &first.parallel);
        let seat = self.working_teams(dispatch).seat(&rows, writer);
        let (per_term, per_row): (Vec<Output>, Vec<Output>) =
            dispatch.outputs.iter().partition(|output| output.is_per_term);
        let has_several_passes = dispatch.roots.len() > 1 || !per_term.is_empty();
        let sweep = Sweep::new(self, first, &seat, has_several_passes, writer);

        // The folds of all roots are numbered through, as their exchanges and totals are.
        let mut number = 0;
        for (stage, root) in dispatch.roots.iter().enumerate() {
            let folds = root.folds().unwrap_or_default();
            let first_loops = writer.analysis.iteration(root, &[(&root.parallel, &seat.row)]);
            let initial = writer.initial_values(root, &first_loops);
            let start = |(fold, &initial): (&Fold, &Value)| {
                if fold.is_idempotent() { initial } else { fold.identity(writer.builder) }
            };
            let mut shares: Vec<Value> = folds.iter().zip(&initial).map(start).collect();
            if stage >= self.earlier {
                shares = fold_terms(writer, root, &sweep, &seat, &shares);
            }
            for (index, (&fold, mut share)) in folds.iter().zip(shares).enumerate() {
                if stage < self.earlier {
                    let totals = (writer.scratch[number], &teams.parts);
                    share = teams.take_over(writer, &seat, totals, fold, share);
                }
                let mut total = teams.combine(writer, &seat, fold, share, exchanges[number]);
                if self.is_partial && stage == self.earlier {
                    teams.hand_on(writer, &seat, writer.scratch[number], total);
                } else if !fold.is_idempotent() {
                    total = writer.finish_fold(fold, initial[index], total);
                }
                writer.held.insert(root.op.result(index), total);
                number += 1;
            }
            if self.is_partial && stage == self.earlier {
                return;
            }
        }

        if !per_row.is_empty() {
            let conditions = [seat.is_leader(writer), writer.is_zero(&seat.part)];
            let stores = writer.all(&conditions);
            writer.when(stores, |writer| writer.store_outputs(&per_row, &seat.row, 1, None));
        }
        if !per_term.is_empty() {
            sweep.run(writer, &[], |writer, column, is_valid, _| {
                let loops = writer.analysis.reduction_iteration(first, &seat.row, column);
                let (place, stores) = (
                    writer.analysis.iteration_place(first, loops),
                    writer.all(&[seat.has_row, is_valid]),
                );
                writer.store_outputs(&per_term, &place, sweep.width, stores);
                Vec::new()
            });
        }
    }
}

impl Schedule for Reduction {
    fn name(&self) -> &'static str {
        match self.teams.simd_width {
            _ if self.is_partial => "partial_reduction",
            _ if self.teams.size == 1 => "thread_reduction",
            _ if self.teams.is_across_rows => "column_reduction",
            Some(width) if self.teams.size <= width => "simd_reduction",
            _ => "threadgroup_reduction",
        }
    }

    fn threads(&self) -> i64 {
        self.teams.threads
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let root = &dispatch.roots[0];
        let rows = analysis.loop_count(root, &root.parallel);
        let count = self.working_teams(dispatch).threadgroups(&rows, &mut analysis.algebra);
        if !self.adapts {
            return count;
        }
        let for_short_rows = analysis.algebra.divide_up(&rows, self.teams.threads / SHORT_TEAM);
        &count + (for_short_rows - &count) * is_short(root, analysis)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &dispatch.roots[0];
        let has_vectors = writer.analysis.loop_count(root, &root.reduced).exactly_over(4).is_some();
        let is_scalar = self.teams.is_across_rows;
        let sizes = if is_scalar || has_vectors { Vec::new() } else { writer.row_lengths() };
        let is_short = self.adapts.then(|| is_short(root, writer.analysis));
        let Some(is_long) = is_short.and_then(|is_short| writer.is_zero(&is_short)) else {
            return self.write_for(dispatch, writer, &sizes);
        };
        let teams = Teams { size: SHORT_TEAM, ..self.teams.clone() };
        let short = Self { teams, most_terms: SHORT_ROW, ..self.clone() };
        writer.branch(is_long, &[], |writer, is_long| {
            match is_long {
                true => self.write_for(dispatch, writer, &sizes),
                false => short.write_for(dispatch, writer, &[]),
            }
            Vec::new()
        });
    }

    fn variants(&self, _: &Dispatch, _: &mut Analysis) -> Vec<Variant> {
        self.variants.clone()
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        let stage = |earlier| Box::new(Self { earlier, is_partial: true, ..self.clone() }) as _;
        (0..self.earlier).map(stage).collect()
    }

    fn scratch(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Vec<(Type, Index)> {
        let Some(root) = dispatch.roots.get(self.earlier).filter(|_| self.is_partial) else {
            return Vec::new();
        };
        let count = analysis.loop_count(root, &root.parallel) * &self.teams.parts;
        let folds = root.folds().unwrap_or_default();
        folds.into_iter().map(|fold| (fold.wide_type(), count.clone())).collect()
    }
}

/// The team for a row that is not split.
fn team_for(rows: &Rows) -> i64 {
    let terms = rows.length.as_constant();
    if rows.are_interleaved {
        return rows.team_to_fill_gpu().min(power_of_two_above(terms.unwrap_or(1024) / 16));
    }
    let vectors = terms.map_or(256, |terms| if terms % 4 == 0 { terms / 4 } else { terms });
    // A team reads at least 32 bytes at once, and each thread has a few reads in flight.
    let smallest = if terms.is_some_and(|terms| terms % 4 == 0) { 2 } else { 8 };
    let team = power_of_two_above(vectors / 4).clamp(smallest, 256);
    team.max(rows.team_to_fill_gpu()).min(power_of_two_above(vectors))
}

/// Folds the thread's share of the terms of `root` onto `start`.
fn fold_terms(
    writer: &mut Writer<'_>,
    root: &Generic,
    sweep: &Sweep,
    seat: &Seat,
    start: &[Value],
) -> Vec<Value> {
    let folds = root.folds().unwrap_or_default();
    sweep.fold(writer, &folds, start, |writer, column, is_valid, before| {
        let loops = writer.analysis.reduction_iteration(root, &seat.row, column);
        let add_lanes = |(&fold, &before): (&Fold, &Value)| {
            let mut total = before;
            writer.for_lanes(sweep.width, |writer| {
                total = writer.add_term(root, fold, &loops, total)
            });
            is_valid
                .filter(|_| !fold.is_idempotent())
                .map_or(total, |is_valid| writer.builder.select(is_valid, total, before))
        };
        folds.iter().zip(before).map(add_lanes).collect()
    })
}

/// One if the rows have at most [`SHORT_ROW`] terms, and else zero. It is a quotient so that the
/// grid can depend on it.
fn is_short(root: &Generic, analysis: &mut Analysis) -> Index {
    let terms = analysis.loop_count(root, &root.reduced);
    analysis.algebra.divide(&(2 * SHORT_ROW + 1).into(), &(terms + (SHORT_ROW + 1)))
}
