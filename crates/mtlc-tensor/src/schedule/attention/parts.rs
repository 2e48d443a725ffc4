//! Results for some of the keys, and their way through device memory where the keys are split.

use mtlc_ir::{Builder, Value};

use super::layout::Sizes;
use crate::{
    analysis::{Analysis, Index},
    schedule::Writer,
};

/// A row's softmax so far. All its sums are of `exp(logit - largest)`.
#[derive(Clone, Copy)]
pub struct Row {
    /// It starts as the lowest finite number, so that it can be subtracted from minus infinity.
    pub largest: Value,
    pub sum: Value,
}

impl Row {
    pub fn start(builder: Builder) -> Self {
        let f32 = builder.context().f32();
        Self { largest: builder.float(f32, f32::MIN.into()), sum: builder.zero(f32) }
    }

    /// `exp(logit - largest)`.
    pub fn power(builder: Builder, logit: Value, largest: Value) -> Value {
        builder.apply("math.exp", &[builder.apply("arith.subf", &[logit, largest])])
    }
}

/// For each row of each batch and each part, a record: the row's softmax, and its sums of values.
#[derive(Clone)]
pub struct Parts {
    pub count: Index,
    /// The rounds of keys in each.
    pub rounds: Index,
    columns: Index,
}

/// The numbers of a record that come before the sums.
const HEAD: i64 = 2;

impl Parts {
    /// About `most` parts, or fewer where there are few rounds of `length` keys.
    pub fn new(analysis: &mut Analysis, sizes: &Sizes, most: i64, length: i64) -> Self {
        let algebra = &mut analysis.algebra;
        let all = algebra.divide_up(&sizes.keys, length);
        let rounds = algebra.divide(&all, &(most + 1).into()) + 1;
        let count = algebra.divide(&(all + &rounds - 1), &rounds);
        Self { count, rounds, columns: sizes.columns.clone() }
    }

    /// The numbers in all records.
    pub fn length(&self, sizes: &Sizes) -> Index {
        self.start(&(&sizes.batch * &sizes.rows), &0.into())
    }

    /// Stores a total for each lane of `column`.
    pub fn write(
        &self,
        writer: &mut Writer<'_>,
        [row, part, column]: [&Index; 3],
        softmax: Row,
        totals: &[Value],
    ) {
        let (memory, start, mut lanes) = (writer.scratch[0], self.start(row, part), totals.iter());
        let is_first = writer.is_zero(column);
        writer.when(is_first, |writer| {
            writer.write(memory, &start, softmax.largest);
            writer.write(memory, &(&start + 1), softmax.sum);
        });
        writer.for_lanes(totals.len() as i64, |writer| {
            let total = *lanes.next().expect("a total for each lane");
            writer.write(memory, &(&start + HEAD + column), total);
        });
    }

    pub fn read(&self, writer: &mut Writer<'_>, [row, part, column]: [&Index; 3]) -> (Row, Value) {
        let (memory, start) = (writer.scratch[0], self.start(row, part));
        let [largest, sum, total] =
            [0.into(), 1.into(), column + HEAD].map(|at| writer.read(memory, &(&start + at)));
        (Row { largest, sum }, total)
    }

    fn start(&self, row: &Index, part: &Index) -> Index {
        (row * &self.count + part) * (&self.columns + HEAD)
    }
}
