//! How threads share rows, in the schedules that work along them.
//!
//! A team of threads shares each row, from a single thread to a whole threadgroup. Teams lie side by
//! side where rows do, and one after another where terms do, so that neighbouring threads always
//! read neighbouring elements. Where rows are few and long, each is split among several teams. Those
//! cannot wait for each other, so what one needs of the others comes from an earlier kernel.

use mtlc_format::target::Target;
use mtlc_ir::{Builder, Compare, Result, Value};

use super::{Dispatch, Knobs, Variant, Writer, power_of_two_above, writer::Scratch};
use crate::analysis::{Algebra, Analysis, Fold, Generic, Index, Place};

/// Fewer threads than this leave a large GPU idle, so rows then get larger teams.
const ENOUGH_THREADS: i64 = 1 << 17;
/// About as many threadgroups as keep a large GPU's memory busy.
const WANTED_THREADGROUPS: i64 = 1024;
/// With this many threadgroups already, a second kernel costs more than it gains.
const ENOUGH_THREADGROUPS: i64 = 128;
/// The fewest terms that are worth a threadgroup of their own.
const PART_TERMS: i64 = 2048;
/// The threads that work on those.
pub const PART_THREADS: i64 = 256;

/// The rows of an op.
#[derive(Clone)]
pub struct Rows {
    pub count: Index,
    /// The terms in each.
    pub length: Index,
    /// Whether neighbouring rows lie closer together in memory than neighbouring terms do.
    pub are_interleaved: bool,
}

#[derive(Clone)]
pub struct Teams {
    pub threads: i64,
    /// The threads of a team.
    pub size: i64,
    /// The teams that share a row.
    pub parts: Index,
    /// Whether neighbouring threads take neighbouring rows rather than neighbouring terms.
    pub is_across_rows: bool,
    /// The SIMD width, where a team's threads are neighbours in SIMD groups.
    pub simd_width: Option<i64>,
}

/// A thread's place in the work.
pub struct Seat {
    /// Past the last row, this is the last row.
    pub row: Place,
    pub has_row: Option<Value>,
    /// Which of the row's teams it is in.
    pub part: Index,
    /// The position in the team.
    pub member: Index,
    row_in_group: Index,
}

impl Rows {
    /// The parallel loops of `root` count the rows, and the others their terms.
    pub fn of(root: &Generic, analysis: &mut Analysis) -> Self {
        Self {
            count: analysis.loop_count(root, &root.parallel),
            length: analysis.loop_count(root, &root.reduced),
            are_interleaved: are_interleaved(root, analysis),
        }
    }

    /// The rows that one threadgroup should read at once.
    pub fn side_by_side(&self) -> i64 {
        let rows = self.count.as_constant().unwrap_or(32);
        if self.are_interleaved { power_of_two_above(rows).min(32) } else { 1 }
    }

    /// The team with which the rows keep a large GPU busy.
    pub fn team_to_fill_gpu(&self) -> i64 {
        power_of_two_above(ENOUGH_THREADS / self.count.as_constant().unwrap_or(4096).max(1))
    }

    /// The number of parts of each row. By default there are several if the rows are few, and one
    /// threadgroup would get `least` terms or more. The parameter `split` is that number, or with
    /// dynamic sizes about the most threadgroups.
    pub fn parts(&self, least: i64, algebra: &mut Algebra, knobs: &mut Knobs) -> Result<Index> {
        let side_by_side = self.side_by_side();
        let groups = algebra.divide_up(&self.count, side_by_side);
        let most = algebra.divide_up(&self.length, PART_TERMS / side_by_side);
        let fixed = groups.as_constant().zip(self.length.as_constant()).zip(most.as_constant());
        let default = match fixed {
            _ if most.as_constant().is_some_and(|most| most < 2) => return Ok(1.into()),
            Some(((groups @ 1..ENOUGH_THREADGROUPS, length), most))
                if length * side_by_side >= least =>
            {
                power_of_two_above(most).min(1 << (WANTED_THREADGROUPS / groups).ilog2())
            }
            _ => 1,
        };
        let split = knobs.power_of_two("split", default, [1, WANTED_THREADGROUPS])?;
        if split == 1 || fixed.is_some() {
            return Ok(split.into());
        }
        let merged = algebra.divide(&(&most * groups), &split.into()) + 1;
        Ok(algebra.divide(&most, &merged) + 1)
    }

    /// For dynamic sizes, the variant with the [`parts`](Self::parts) that fixed ones would get.
    pub fn split_variant(&self, least: i64) -> Variant {
        Variant::new("split", &[("split", WANTED_THREADGROUPS)])
            .when_at_most(&self.count, (ENOUGH_THREADGROUPS - 1) * self.side_by_side())
            .when_at_most(least / self.side_by_side(), &self.length)
    }

    /// For dynamic sizes, the variant with large teams, which suit rows that are long or few.
    pub fn long_variant(&self, team: i64) -> Variant {
        Variant::new("long", &[("team", team)]).when_at_most(&self.count * 4 + 512, &self.length)
    }

    pub fn are_fixed(&self) -> bool {
        self.count.as_constant().and(self.length.as_constant()).is_some()
    }
}

impl Teams {
    pub fn new(rows: &Rows, [threads, size]: [i64; 2], parts: Index, target: &Target) -> Self {
        let is_across_rows = rows.are_interleaved;
        let simd_width = target.simd_width().filter(|_| size > 1 && !is_across_rows).map(i64::from);
        Self { threads, size, parts, is_across_rows, simd_width }
    }

    pub fn rows_in_group(&self) -> i64 {
        self.threads / self.size
    }

    /// The number of threadgroups for `rows` rows.
    pub fn threadgroups(&self, rows: &Index, algebra: &mut Algebra) -> Index {
        algebra.divide_up(rows, self.rows_in_group()) * &self.parts
    }

    pub fn seat(&self, rows: &Index, writer: &mut Writer<'_>) -> Seat {
        let (thread, mut group, mut part) = (writer.thread.clone(), writer.group.clone(), 0.into());
        let [row_in_group, member] = if self.is_across_rows {
            let [member, row] =
                writer.coordinates(&thread, [self.size.into(), self.rows_in_group().into()]);
            [row, member]
        } else {
            writer.coordinates(&thread, [self.rows_in_group().into(), self.size.into()])
        };
        if !self.parts.is(1) {
            let groups = writer.analysis.algebra.divide_up(rows, self.rows_in_group());
            match self.is_across_rows {
                true => [part, group] = writer.coordinates(&group, [self.parts.clone(), groups]),
                false => [group, part] = writer.coordinates(&group, [groups, self.parts.clone()]),
            }
        }
        let row = group * self.rows_in_group() + &row_in_group;
        let (row, has_row) = match rows.exactly_over(self.rows_in_group()) {
            Some(_) => (writer.bounded(&row, rows), None),
            None => (writer.clamp(&row, rows), writer.is_less(&row, rows)),
        };
        Seat { row: Analysis::flat_place(row, rows.clone()), has_row, part, member, row_in_group }
    }

    /// Has the team leave the `total` of its part in `totals`, which has room for all rows.
    pub fn hand_on(&self, writer: &mut Writer<'_>, seat: &Seat, totals: Scratch, total: Value) {
        let stores = seat.is_leader(writer);
        writer.when(stores, |writer| writer.write(totals, &self.total_of(seat, &seat.part), total));
    }

    /// The thread's share of the `totals` of the first `count` parts of its row, folded from `start`.
    pub fn take_over(
        &self,
        writer: &mut Writer<'_>,
        seat: &Seat,
        (totals, count): (Scratch, &Index),
        fold: Fold,
        start: Value,
    ) -> Value {
        let add = |writer: &mut Writer<'_>, part: Index, before: &[Value]| {
            let total = writer.read(totals, &self.total_of(seat, &part));
            vec![writer.builder.apply(fold.combiner, &[before[0], total])]
        };
        writer.stride_loop([&seat.member, count], self.size, &[start], add).result(0)
    }

    fn total_of(&self, seat: &Seat, part: &Index) -> Index {
        match self.is_across_rows {
            true => part * seat.row.count() + seat.row.offset(),
            false => seat.row.offset() * &self.parts + part,
        }
    }

    /// The threadgroup memory that [`combine`](Self::combine) or [`prefix`](Self::prefix) needs.
    pub fn exchange(&self, writer: &mut Writer<'_>, fold: Fold) -> Option<Scratch> {
        let count = self.exchanged() * self.rows_in_group();
        (self.exchanged() > 1).then(|| writer.threadgroup_array(fold.wide_type(), count))
    }

    /// The number of values that each team exchanges through threadgroup memory.
    fn exchanged(&self) -> i64 {
        self.size / self.lanes()
    }

    /// The threads of a team that are in one SIMD group, as far as that is known.
    fn lanes(&self) -> i64 {
        self.simd_width.unwrap_or(1).min(self.size)
    }

    fn slot(&self, seat: &Seat, number: &Index) -> Index {
        match self.is_across_rows {
            true => number * self.rows_in_group() + &seat.row_in_group,
            false => &seat.row_in_group * self.exchanged() + number,
        }
    }

    /// Combines `own` over the team. Every thread gets the same bits.
    pub fn combine(
        &self,
        writer: &mut Writer<'_>,
        seat: &Seat,
        fold: Fold,
        mut own: Value,
        exchange: Option<Scratch>,
    ) -> Value {
        if let Some(width) = self.simd_width {
            writer.require_simd_width(width);
            own = combine_in_simd_group(writer.builder, fold, own, self.lanes(), width);
        }
        let Some(exchange) = exchange else { return own };
        let mut count = self.exchanged();
        let [number, lane] = writer.coordinates(&seat.member, [count.into(), self.lanes().into()]);
        let slot = |number: &Index| self.slot(seat, number);
        let fold_slots = |writer: &mut Writer<'_>, numbers: Vec<Index>| {
            let values: Vec<Value> =
                numbers.iter().map(|number| writer.read(exchange, &slot(number))).collect();
            values
                .into_iter()
                .reduce(|a, b| writer.builder.apply(fold.combiner, &[a, b]))
                .unwrap_or(own)
        };
        let is_first = writer.is_zero(&lane);
        writer.when(is_first, |writer| writer.write(exchange, &slot(&number), own));
        writer.builder.barrier();
        // Each step leaves an eighth of the values, until every thread can afford to read them all.
        while count > 16 {
            count /= 8;
            let conditions = [is_first, writer.is_less(&number, &count.into())];
            let takes_part = writer.all(&conditions);
            writer.when(takes_part, |writer| {
                let total = fold_slots(writer, (0..8).map(|step| &number + step * count).collect());
                writer.write(exchange, &slot(&number), total);
            });
            writer.builder.barrier();
        }
        fold_slots(writer, (0..count).map(Index::from).collect())
    }

    /// Combines `own` over the earlier threads of the team, and over all. `neutral` changes nothing.
    pub fn prefix(
        &self,
        writer: &mut Writer<'_>,
        seat: &Seat,
        fold: Fold,
        [own, neutral]: [Value; 2],
        exchange: Option<Scratch>,
    ) -> [Value; 2] {
        let builder = writer.builder;
        let add = |a: Value, b: Value| builder.apply(fold.combiner, &[a, b]);
        let sizes = [self.exchanged().into(), self.lanes().into()];
        let [number, lane] = writer.coordinates(&seat.member, sizes);
        let (mut before, mut total) = (neutral, own);
        if let Some(width) = self.simd_width {
            writer.require_simd_width(width);
            for half in (0..self.lanes().ilog2()).map(|bit| 1 << bit) {
                let other = from_other_lane(builder, total, half, width);
                let bit = builder.apply("arith.andi", &[writer.index(&lane), builder.index(half)]);
                let is_later = builder.compare(Compare::Ne, bit, builder.index(0));
                before = builder.select(is_later, add(other, before), before);
                total = add(total, other);
            }
        }
        let Some(exchange) = exchange else { return [before, total] };
        let is_first = writer.is_zero(&lane);
        writer.when(is_first, |writer| writer.write(exchange, &self.slot(seat, &number), total));
        builder.barrier();
        let (mut earlier, mut total, number) = (neutral, neutral, writer.index(&number));
        for other in 0..self.exchanged() {
            let is_own = builder.compare(Compare::Eq, number, builder.index(other));
            earlier = builder.select(is_own, total, earlier);
            total = add(total, writer.read(exchange, &self.slot(seat, &other.into())));
        }
        [add(earlier, before), total]
    }
}

impl Seat {
    /// Whether the thread is the first of a team that has a row.
    pub fn is_leader(&self, writer: &mut Writer<'_>) -> Option<Value> {
        let conditions = [self.has_row, writer.is_zero(&self.member)];
        writer.all(&conditions)
    }
}

fn are_interleaved(root: &Generic, analysis: &mut Analysis) -> bool {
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
pub fn combine_in_simd_group(
    builder: Builder,
    fold: Fold,
    own: Value,
    count: i64,
    width: i64,
) -> Value {
    let context = builder.context();
    if count == width && fold.combiner == "arith.addf" {
        let sum = builder
            .op("gpu.subgroup_reduce")
            .operands(&[own])
            .attr("op", context.parse_attr("#gpu<all_reduce_op add>"));
        return sum.attr("uniform", context.unit_attr()).value(own.ty());
    }
    (0..count.ilog2()).fold(own, |own, bit| {
        builder.apply(fold.combiner, &[own, from_other_lane(builder, own, 1 << bit, width)])
    })
}

/// `own` of the lane whose number differs in the bits of `mask`.
fn from_other_lane(builder: Builder, own: Value, mask: i64, width: i64) -> Value {
    let (context, ty) = (builder.context(), own.ty());
    // `gpu.shuffle` takes no `index`.
    let cast = |value: Value, to| {
        if ty.is_index() { builder.value("arith.index_cast", &[value], to) } else { value }
    };
    let word = context.integer(32);
    let operands = [cast(own, word), builder.int(word, mask), builder.int(word, width)];
    let shuffle = builder
        .op("gpu.shuffle")
        .operands(&operands)
        .attr("mode", context.parse_attr("#gpu<shuffle_mode xor>"))
        .results(&[operands[0].ty(), context.integer(1)]);
    cast(shuffle.build().result(0), ty)
}
