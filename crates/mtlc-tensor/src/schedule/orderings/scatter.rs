//! Writes a list of rows into a tensor that is in the result's memory already.
//!
//! A team has each row. Where several may replace the same row of the result, only the last does. In
//! a short list, a team looks for a later one itself. For a long list, an earlier stage leaves the
//! last one's number in a table, of which it touches only the entries that are named.

use mtlc_format::target::Target;
use mtlc_ir::{AtomicKind, Compare, Result, Type, Value};

use crate::{
    analysis::{Algebra, Analysis, Fold, Generic, Index, Ordering},
    schedule::{
        Dispatch, Knobs, Schedule, Variant, Writer, power_of_two_above,
        teams::{Rows, Seat, Teams},
    },
};

const THREADS: i64 = 256;
/// The elements of a row that one thread writes.
const ELEMENTS: i64 = 16;
/// The longest list in which teams search.
const MOST_SEARCHED: i64 = 1024;

pub struct Scatter {
    teams: Teams,
    repeats: Repeats,
    variants: Vec<Variant>,
}

/// What is done about updates of the same row.
#[derive(Clone, Copy)]
enum Repeats {
    Never,
    /// Their order does not matter.
    Atomic(AtomicKind, Fold),
    Search,
    Table,
}

/// The stage that fills the table. Nothing clears that: each update takes its row's entry, and puts
/// back what it found there if that is a later update of the same row.
struct Claim;

impl Scatter {
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let root = &dispatch.roots[0];
        let [count, length] =
            [&root.parallel, &root.reduced].map(|it| analysis.loop_count(root, it));
        let mut variants = Vec::new();
        let searches: &[i64] =
            if count.as_constant() <= Some(MOST_SEARCHED) { &[0, 1] } else { &[0] };
        let repeats = match root.atomic_fold() {
            _ if Ordering::of(root.op) == Some(Ordering::DistinctScatter) => Repeats::Never,
            Some((kind, fold)) => Repeats::Atomic(kind, fold),
            None if dispatch.spare_bindings == 0 => Repeats::Search,
            None if knobs.one_of("search", 1, searches)? == 0 => Repeats::Table,
            None => {
                variants.push(
                    Variant::new("many", &[("search", 0)]).when_at_most(MOST_SEARCHED + 1, &count),
                );
                Repeats::Search
            }
        };
        let vectors = length.as_constant().map_or(32, |it| if it % 4 == 0 { it / 4 } else { it });
        let least = match repeats {
            Repeats::Search => power_of_two_above(count.as_constant().unwrap_or(MOST_SEARCHED) / 8),
            _ => 1,
        };
        let team =
            knobs.power_of_two("team", power_of_two_above(vectors).max(least), [1, THREADS])?;
        let parts = analysis.algebra.divide_up(&length, team * ELEMENTS);
        let rows = Rows { count, length, are_interleaved: false };
        Ok(Self { teams: Teams::new(&rows, [THREADS, team], parts, target), repeats, variants })
    }

    /// Whether no later update has the row `number`.
    fn is_last(
        &self,
        root: &Generic,
        writer: &mut Writer<'_>,
        seat: &Seat,
        number: Value,
    ) -> Value {
        let (builder, word) = (writer.builder, number.ty());
        let later = [&(seat.row.offset() + &seat.member + 1), &seat.row.count()];
        let found = writer.stride_loop(
            later,
            self.teams.size,
            &[builder.zero(word)],
            |writer, update, found| {
                let (at, other) = (writer.builder, row_number(root, writer, &update));
                vec![at.select(at.compare(Compare::Eq, other, number), at.int(word, 1), found[0])]
            },
        );
        let fold = Fold { combiner: "arith.ori", term: number };
        let exchange = self.teams.exchange(writer, fold);
        let found = self.teams.combine(writer, seat, fold, found.result(0), exchange);
        builder.compare(Compare::Eq, found, builder.zero(word))
    }

    fn write_row(&self, dispatch: &Dispatch, writer: &mut Writer<'_>, seat: &Seat, row: &Index) {
        let (root, output) = (&*dispatch.roots[0], dispatch.outputs[0]);
        let (length, shape) =
            (writer.analysis.loop_count(root, &root.reduced), writer.analysis.shape(output.tensor));
        let row_shape = &shape[shape.len() - root.reduced.len()..];
        let is_combined = root.accumulators()[0].is_used();
        let vectors = length.exactly_over(4).filter(|_| !is_combined);
        let (width, steps) = vectors.map_or((1, length.clone()), |vectors| (4, vectors));
        // The update is read whether it is stored or not, so that both reads overlap.
        let is_last = matches!(self.repeats, Repeats::Table).then(|| {
            let (last, own) =
                (writer.read(writer.scratch[0], row), word(writer, &seat.row.offset()));
            writer.builder.compare(Compare::Eq, last, own)
        });
        let (first, stride) =
            (&seat.part * self.teams.size + &seat.member, &self.teams.parts * self.teams.size);
        writer.stride_loop([&first, &steps], stride, &[], |writer, step, _| {
            let column = Analysis::flat_place(Writer::lane_of(&step, width), length);
            let loops = writer.analysis.reduction_iteration(root, &seat.row, &column);
            let offset = row * row_shape.iter().product::<Index>()
                + Algebra::linearize(&loops[1..], row_shape);
            if let Repeats::Atomic(kind, fold) = self.repeats {
                let ([term], memory) = (
                    writer.body_values(root, &loops, [fold.term]),
                    writer.flat_array(output.destination),
                );
                writer.update_atomically(memory, &offset, kind, term);
                return Vec::new();
            }
            let old =
                Vec::from_iter(is_combined.then(|| writer.load_again(output.destination, &offset)));
            let values = writer.for_lanes(width, |writer| writer.iterate(root, &loops, &old)[0]);
            writer.when(is_last, |writer| writer.store(output, &offset, &values));
            Vec::new()
        });
    }
}

impl Schedule for Scatter {
    fn name(&self) -> &'static str {
        "scatter"
    }

    fn threads(&self) -> i64 {
        THREADS
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let count = analysis.loop_count(&dispatch.roots[0], &[0]);
        self.teams.threadgroups(&count, &mut analysis.algebra)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &*dispatch.roots[0];
        let seat = self.teams.seat(&writer.analysis.loop_count(root, &[0]), writer);
        let number = row_number(root, writer, &seat.row.offset());
        let is_last = matches!(self.repeats, Repeats::Search)
            .then(|| self.is_last(root, writer, &seat, number));
        let takes_part = writer.all(&[seat.has_row, is_last]);
        with_row(writer, takes_part, number, |writer, row| {
            let is_combined = root.accumulators()[0].is_used();
            let sizes = if is_combined {
                Vec::new()
            } else {
                writer.analysis.loop_sizes(root, &root.reduced)
            };
            writer.specialize(&sizes[sizes.len().saturating_sub(1)..], |writer| {
                self.write_row(dispatch, writer, &seat, row)
            });
        });
    }

    fn variants(&self, _: &Dispatch, _: &mut Analysis) -> Vec<Variant> {
        self.variants.clone()
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        Vec::from_iter(matches!(self.repeats, Repeats::Table).then(|| Box::new(Claim) as _))
    }
}

impl Schedule for Claim {
    fn name(&self) -> &'static str {
        "scatter_claim"
    }

    fn threads(&self) -> i64 {
        THREADS
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let count = analysis.loop_count(&dispatch.roots[0], &[0]);
        analysis.algebra.divide_up(&count, THREADS)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let root = &*dispatch.roots[0];
        let (update, count) =
            (&writer.group * THREADS + &writer.thread, writer.analysis.loop_count(root, &[0]));
        let (takes_part, update) = (writer.is_less(&update, &count), writer.clamp(&update, &count));
        let number = row_number(root, writer, &update);
        with_row(writer, takes_part, number, |writer, row| {
            let (at, table, own) = (writer.builder, writer.scratch[0], word(writer, &update));
            let found = writer.update_atomically(table, row, AtomicKind::Assign, own);
            let other: Index = writer.analysis.algebra.data(at.as_index(found)).into();
            let conditions =
                [Some(at.compare(Compare::Ugt, found, own)), writer.is_less(&other, &count)];
            let is_later = writer.all(&conditions);
            writer.when(is_later, |writer| {
                let other = row_number(root, writer, &other);
                let is_rival = writer.builder.compare(Compare::Eq, other, number);
                writer.when(Some(is_rival), |writer| {
                    _ = writer.update_atomically(table, row, AtomicKind::MaxU, found)
                });
            });
        });
    }

    fn scratch(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Vec<(Type, Index)> {
        let (root, shape) = (&dispatch.roots[0], analysis.shape(dispatch.outputs[0].tensor));
        let rows = shape[..shape.len() - root.reduced.len()].iter().product();
        vec![(root.op.context().integer(32), rows)]
    }
}

/// The row of the result that an update changes, or -1.
fn row_number(root: &Generic, writer: &mut Writer<'_>, update: &Index) -> Value {
    let mut loops = vec![Index::from(0); root.loop_count];
    loops[0] = update.clone();
    writer.body_values(root, &loops, [root.op.body().argument(0)])[0]
}

/// Writes code for where the thread `takes_part` and `number` is that of a row.
fn with_row(
    writer: &mut Writer<'_>,
    takes_part: Option<Value>,
    number: Value,
    write: impl FnOnce(&mut Writer<'_>, &Index),
) {
    let builder = writer.builder;
    let is_row = builder.compare(Compare::Sge, number, builder.zero(number.ty()));
    let (runs, row) = (
        writer.all(&[takes_part, Some(is_row)]),
        writer.analysis.algebra.data(builder.as_index(number)),
    );
    writer.when(runs, |writer| write(writer, &row.into()));
}

fn word(writer: &mut Writer<'_>, index: &Index) -> Value {
    let value = writer.index(index);
    writer.builder.value("arith.index_cast", &[value], value.ty().context().integer(32))
}
