//! Folds, alone or in a chain such as softmax's.
//!
//! Call the terms of one result a row. A team of threads shares each row, from a single thread to a
//! whole threadgroup. Each folds every team-th term, and the team then combines what its threads
//! hold. Teams lie side by side where rows do, and one after another where terms do, so that
//! neighbouring threads always read neighbouring elements.

mod sweep;

use mtlc_format::target::{MAX_ELEMENTS, Target};
use mtlc_ir::{Result, Value, conventions::PARTIAL};

use self::sweep::Sweep;
use super::{
    Dispatch, Knobs, Schedule, Writer, dispatch::Output, power_of_two_above, writer::Scratch,
};
use crate::analysis::{Analysis, Fold, Generic, Index, Place};

/// Fewer threads than this leave a large GPU idle, so rows then get larger teams.
const ENOUGH_THREADS: i64 = 1 << 17;
/// The team for a row of dynamic length that has at most [`SHORT_ROW`] terms.
const SHORT_TEAM: i64 = 8;
const SHORT_ROW: i64 = 128;

#[derive(Clone, Copy)]
pub struct Reduction {
    name: &'static str,
    threads: i64,
    /// The threads that share a row.
    team: i64,
    /// Whether neighbouring threads take neighbouring rows rather than neighbouring terms.
    is_across_rows: bool,
    /// The SIMD width, where a team's threads are neighbours in SIMD groups.
    simd_width: Option<i64>,
    /// Whether the rows may turn out short at run time, and then get teams of [`SHORT_TEAM`].
    adapts: bool,
    /// A bound on the length of rows whose length is dynamic.
    most_terms: i64,
}

/// A thread's place in the work.
struct Seat {
    /// Past the last row, this is the last row.
    row: Place,
    has_row: Option<Value>,
    row_in_group: Index,
    /// The position in the team.
    member: Index,
}

impl Reduction {
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let root = &dispatch.roots[0];
        let (rows, terms) = (root.static_size(&root.parallel), root.static_size(&root.reduced));
        let is_across_rows = runs_across_rows(root, analysis);
        let to_fill_gpu = power_of_two_above(ENOUGH_THREADS / rows.unwrap_or(4096).max(1));
        let most_threads =
            if dispatch.roots.iter().map(|root| root.inits().len()).sum::<usize>() > 4 {
                128
            } else {
                512
            };
        let (team, threads) = if is_across_rows {
            let side_by_side = power_of_two_above(rows.unwrap_or(32)).min(32);
            let team = to_fill_gpu
                .min(power_of_two_above(terms.unwrap_or(1024) / 16))
                .min(most_threads / side_by_side);
            (team, (team * side_by_side).max(128))
        } else {
            let vectors = terms.map_or(256, |terms| if terms % 4 == 0 { terms / 4 } else { terms });
            // A team reads at least 32 bytes at once, and each thread has a few reads in flight.
            let smallest = if terms.is_some_and(|terms| terms % 4 == 0) { 2 } else { 8 };
            let team = power_of_two_above(vectors / 4)
                .clamp(smallest, 256)
                .max(to_fill_gpu)
                .min(power_of_two_above(vectors))
                .min(most_threads);
            (team, team.max(128))
        };
        let team = knobs.power_of_two("team", team, [1, 1024])?;
        let threads = knobs.power_of_two("threads", threads, [team.max(32), 1024])?;

        let simd_width = target.simd_width().filter(|_| team > 1 && !is_across_rows).map(i64::from);
        let name = match simd_width {
            _ if root.op.has_attr(PARTIAL) => "partial_reduction",
            _ if team == 1 => "thread_reduction",
            _ if is_across_rows => "column_reduction",
            Some(width) if team <= width => "simd_reduction",
            _ => "threadgroup_reduction",
        };
        let adapts = terms.is_none()
            && rows.is_none_or(|rows| rows > threads)
            && !is_across_rows
            && team > SHORT_TEAM;
        Ok(Self {
            name,
            threads,
            team,
            is_across_rows,
            simd_width,
            adapts,
            most_terms: MAX_ELEMENTS as i64,
        })
    }

    fn rows_in_group(&self) -> i64 {
        self.threads / self.team
    }

    fn seat(&self, root: &Generic, writer: &mut Writer<'_>) -> Seat {
        let (thread, rows) =
            (writer.thread.clone(), writer.analysis.loop_count(root, &root.parallel));
        let [row_in_group, member] = if self.is_across_rows {
            let [member, row] =
                writer.coordinates(&thread, [self.team.into(), self.rows_in_group().into()]);
            [row, member]
        } else {
            writer.coordinates(&thread, [self.rows_in_group().into(), self.team.into()])
        };
        let row = &writer.group * self.rows_in_group() + &row_in_group;
        let (row, has_row) = match rows.exactly_over(self.rows_in_group()) {
            Some(_) => (writer.bounded(&row, &rows), None),
            None => (writer.clamp(&row, &rows), writer.is_less(&row, &rows)),
        };
        Seat { row: Analysis::flat_place(row, rows), has_row, row_in_group, member }
    }

    /// Writes the rows, with a version for when `sizes` allow vectors.
    fn write_for(&self, dispatch: &Dispatch, writer: &mut Writer<'_>, sizes: &[Index]) {
        // Each fold has memory of its own, which spares a barrier before the next one writes.
        let count = self.exchanged() * self.rows_in_group();
        let mut exchange = |fold: Fold| {
            (self.exchanged() > 1).then(|| writer.threadgroup_array(fold.wide_type(), count))
        };
        let exchanges: Vec<Vec<_>> = dispatch
            .roots
            .iter()
            .map(|root| root.folds().unwrap_or_default().into_iter().map(&mut exchange).collect())
            .collect();
        writer.specialize(sizes, |writer| self.write_rows(dispatch, writer, &exchanges));
    }

    fn write_rows(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        exchanges: &[Vec<Option<Scratch>>],
    ) {
        let first = &*dispatch.roots[0];
        let seat = self.seat(first, writer);
        let (per_term, per_row): (Vec<Output>, Vec<Output>) =
            dispatch.outputs.iter().partition(|output| output.is_per_term);
        let sweep = Sweep::new(
            self,
            first,
            &seat,
            dispatch.roots.len() > 1 || !per_term.is_empty(),
            writer,
        );

        for (root, exchanges) in dispatch.roots.iter().zip(exchanges) {
            let folds = root.folds().unwrap_or_default();
            let first_loops = writer.analysis.iteration(root, &[(&root.parallel, &seat.row)]);
            let initial = writer.initial_values(root, &first_loops);
            let start = |(fold, &initial): (&Fold, &Value)| {
                if fold.is_idempotent() { initial } else { fold.identity(writer.builder) }
            };
            let start: Vec<Value> = folds.iter().zip(&initial).map(start).collect();
            let totals = sweep.fold(writer, &folds, &start, |writer, column, is_valid, before| {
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
            });
            for (index, &fold) in folds.iter().enumerate() {
                let total = self.combine(writer, &seat, fold, totals[index], exchanges[index]);
                let result = if fold.is_idempotent() {
                    total
                } else {
                    writer.finish_fold(fold, initial[index], total)
                };
                writer.held.insert(root.op.result(index), result);
            }
        }

        if !per_row.is_empty() {
            let conditions = [seat.has_row, writer.is_zero(&seat.member)];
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

    /// The number of values that each team exchanges through threadgroup memory.
    fn exchanged(&self) -> i64 {
        self.team / self.simd_width.unwrap_or(1).min(self.team)
    }

    /// Combines `own` over the team. Every thread gets the same bits.
    fn combine(
        &self,
        writer: &mut Writer<'_>,
        seat: &Seat,
        fold: Fold,
        mut own: Value,
        exchange: Option<Scratch>,
    ) -> Value {
        if let Some(width) = self.simd_width {
            writer.require_simd_width(width);
            own = combine_in_simd_group(writer, fold, own, self.team.min(width), width);
        }
        let Some(exchange) = exchange else { return own };
        let (mut count, thread) = (self.exchanged(), seat.member.clone());
        let [part, within] =
            writer.coordinates(&thread, [count.into(), (self.team / count).into()]);
        let slot = |part: &Index| match self.is_across_rows {
            true => part * self.rows_in_group() + &seat.row_in_group,
            false => &seat.row_in_group * self.exchanged() + part,
        };
        let fold_slots = |writer: &mut Writer<'_>, parts: Vec<Index>| {
            let values: Vec<Value> =
                parts.iter().map(|part| writer.read(exchange, &slot(part))).collect();
            values
                .into_iter()
                .reduce(|a, b| writer.builder.apply(fold.combiner, &[a, b]))
                .unwrap_or(own)
        };
        let is_first = writer.is_zero(&within);
        writer.when(is_first, |writer| writer.write(exchange, &slot(&part), own));
        writer.builder.barrier();
        // Each step leaves an eighth of the values, until every thread can afford to read them all.
        while count > 16 {
            count /= 8;
            let conditions = [is_first, writer.is_less(&part, &count.into())];
            let takes_part = writer.all(&conditions);
            writer.when(takes_part, |writer| {
                let total = fold_slots(writer, (0..8).map(|step| &part + step * count).collect());
                writer.write(exchange, &slot(&part), total);
            });
            writer.builder.barrier();
        }
        fold_slots(writer, (0..count).map(Index::from).collect())
    }
}

impl Schedule for Reduction {
    fn name(&self) -> &'static str {
        self.name
    }

    fn threads(&self) -> i64 {
        self.threads
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let root = &dispatch.roots[0];
        let rows = analysis.loop_count(root, &root.parallel);
        let count = analysis.algebra.divide_up(&rows, self.rows_in_group());
        if !self.adapts {
            return count;
        }
        let for_short_rows = analysis.algebra.divide_up(&rows, self.threads / SHORT_TEAM);
        &count + (for_short_rows - &count) * is_short(root, analysis)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &dispatch.roots[0];
        let has_vectors = writer.analysis.loop_count(root, &root.reduced).exactly_over(4).is_some();
        let sizes =
            if self.is_across_rows || has_vectors { Vec::new() } else { writer.row_lengths() };
        let is_short = self.adapts.then(|| is_short(root, writer.analysis));
        let Some(is_long) = is_short.and_then(|is_short| writer.is_zero(&is_short)) else {
            return self.write_for(dispatch, writer, &sizes);
        };
        writer.branch(is_long, &[], |writer, is_long| {
            match is_long {
                true => self.write_for(dispatch, writer, &sizes),
                false => Self { team: SHORT_TEAM, most_terms: SHORT_ROW, ..*self }.write_for(
                    dispatch,
                    writer,
                    &[],
                ),
            }
            Vec::new()
        });
    }
}

/// One if the rows have at most [`SHORT_ROW`] terms, and else zero. It is a quotient so that the
/// grid can depend on it.
fn is_short(root: &Generic, analysis: &mut Analysis) -> Index {
    let terms = analysis.loop_count(root, &root.reduced);
    analysis.algebra.divide(&(2 * SHORT_ROW + 1).into(), &(terms + (SHORT_ROW + 1)))
}

/// Whether neighbouring rows lie closer together in memory than neighbouring terms do.
fn runs_across_rows(root: &Generic, analysis: &mut Analysis) -> bool {
    let innermost =
        |loops: &[usize]| loops.iter().copied().rfind(|&dim| root.static_loop_size(dim) != Some(1));
    let (Some(row_loop), Some(term_loop)) = (innermost(&root.parallel), innermost(&root.reduced))
    else {
        return false;
    };
    let sizes = analysis.all_loop_sizes(root);
    let loops = analysis.any_place(sizes).indices;
    let Some(read) = Dispatch::main_read(analysis, root, &loops, &root.yielded()) else {
        return false;
    };
    let stride = |dim: usize| {
        loops[dim].as_atom().and_then(|atom| analysis.algebra.stride(&read.offset, atom))
    };
    let is_short = root.static_loop_size(term_loop).is_some_and(|size| size < 16);
    match stride(row_loop) {
        Some(1..=4) => is_short || stride(term_loop) != Some(1),
        Some(5..16) => is_short,
        _ => false,
    }
}

/// Combines `own` over each run of `count` lanes.
fn combine_in_simd_group(
    writer: &mut Writer<'_>,
    fold: Fold,
    own: Value,
    count: i64,
    width: i64,
) -> Value {
    let (builder, ty) = (writer.builder, own.ty());
    let context = builder.context();
    if count == width && fold.combiner == "arith.addf" {
        let sum = builder
            .op("gpu.subgroup_reduce")
            .operands(&[own])
            .attr("op", context.parse_attr("#gpu<all_reduce_op add>"));
        return sum.attr("uniform", context.unit_attr()).value(ty);
    }
    // `gpu.shuffle` takes no `index`.
    let cast = |value: Value, to| {
        if ty.is_index() { builder.value("arith.index_cast", &[value], to) } else { value }
    };
    let (i32, mode) = (context.integer(32), context.parse_attr("#gpu<shuffle_mode xor>"));
    (0..count.ilog2()).fold(own, |own, bit| {
        let operands = [cast(own, i32), builder.int(i32, 1 << bit), builder.int(i32, width)];
        let shuffle = builder
            .op("gpu.shuffle")
            .operands(&operands)
            .attr("mode", mode)
            .results(&[operands[0].ty(), context.integer(1)]);
        builder.apply(fold.combiner, &[own, cast(shuffle.build().result(0), ty)])
    })
}
