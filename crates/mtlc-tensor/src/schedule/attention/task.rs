//! What one threadgroup computes, and the elements that it needs for that.

use mtlc_ir::{Builder, Value};

use super::{
    layout::{Layout, Sizes},
    parts::{Parts, Row},
};
use crate::{
    analysis::{Analysis, Attention, Guard, Index, Site, Source},
    schedule::{Dispatch, Writer},
};

/// One of the three matrices, each of which has rows and a depth along which it is summed.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Queries,
    Keys,
    /// Its rows are the columns of the result, and its depth the keys.
    Values,
}

pub struct Problem {
    pub attention: Attention,
    pub layout: Layout,
}

/// Some rows and columns of one batch, for some of the keys.
pub struct Task<'a> {
    pub problem: &'a Problem,
    pub dispatch: &'a Dispatch,
    pub sizes: Sizes,
    pub batch: Index,
    /// The first row and the first column.
    pub corner: [Index; 2],
    /// Where the keys are split: how, and the part that is this task's.
    pub part: Option<(Parts, Index)>,
}

impl Task<'_> {
    /// Writes a loop over the task's rounds of `length` keys.
    pub fn each_round(
        &self,
        writer: &mut Writer<'_>,
        length: i64,
        initial: &[Value],
        body: impl FnOnce(&mut Writer<'_>, Index, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let rounds = writer.analysis.algebra.divide_up(&self.sizes.keys, length);
        let Some((parts, part)) = &self.part else {
            return writer.count_loop(&rounds, initial, body);
        };
        let start = part * &parts.rounds;
        writer.stretch_loop([&start, &rounds], &parts.rounds, 1, initial, body).results()
    }

    /// The rows of `operand`, and its depth.
    pub fn extents(&self, operand: Operand) -> [&Index; 2] {
        match operand {
            Operand::Queries => [&self.sizes.rows, &self.sizes.depth],
            Operand::Keys => [&self.sizes.keys, &self.sizes.depth],
            Operand::Values => [&self.sizes.columns, &self.sizes.keys],
        }
    }

    /// An element of `operand`, in its own type.
    pub fn element(&self, writer: &mut Writer<'_>, operand: Operand, at: [&Index; 2]) -> Value {
        let site = self.site(writer.analysis, operand, at);
        writer.body_values(&site.generic, &site.loops, [site.value])[0]
    }

    /// Starts the loads behind `width` lanes of that element.
    pub fn prefetch(&self, writer: &mut Writer<'_>, operand: Operand, at: [&Index; 2], width: i64) {
        let Site { generic, loops, value, .. } = self.site(writer.analysis, operand, at);
        let reads = writer.analysis.accesses(&generic, &loops, &[value], &Dispatch::is_argument);
        writer.prefetch(&reads, width);
    }

    /// Whether four neighbours along the rows (0) or the depth (1) are an aligned vector in memory.
    /// If not, whether they are neighbours there at all.
    pub fn run_along(&self, analysis: &mut Analysis, operand: Operand, direction: usize) -> Run {
        let mut stride_and_vector = |width: i64| {
            let mut extents = self.extents(operand).map(Index::clone);
            extents[direction] = extents[direction].exactly_over(width)?;
            let mut at = extents.map(|extent| analysis.algebra.below(Source::Unknown, extent));
            let atom = at[direction].as_atom();
            at[direction] = Writer::lane_of(&at[direction], width);
            let site = self.site(analysis, operand, [&at[0], &at[1]]);
            let read = Dispatch::main_read(analysis, &site.generic, &site.loops, &[site.value])?;
            let stride = atom.and_then(|atom| analysis.algebra.stride(&read.offset, atom));
            Some((stride, analysis.algebra.vector_start(&read.offset).is_some()))
        };
        if stride_and_vector(4).is_some_and(|(_, is_vector)| is_vector) {
            return Run::Vectors;
        }
        match stride_and_vector(1) {
            Some((Some(1), _)) => Run::Scalars,
            _ => Run::Apart,
        }
    }

    /// What the softmax takes for a row and a key whose products sum to `total`.
    pub fn logit(&self, writer: &mut Writer<'_>, row: &Index, key: &Index, total: Value) -> Value {
        let (attention, loops) =
            (&self.problem.attention, self.iteration(writer.analysis, row, &0.into(), key));
        let scores = &attention.scores;
        let terms = scores.iteration(writer.analysis, loops.clone());
        let initial = writer.initial_values(&scores.generic, &terms)[0];
        let score = writer.finish_fold(scores.fold, initial, total);
        writer.held.insert(scores.generic.op.result(0), score);
        let logit = at(writer, &attention.logit, loops);
        writer.builder.convert_float(logit, total.ty())
    }

    /// What a value is multiplied by, given the `power` of its logit.
    pub fn weight(&self, writer: &mut Writer<'_>, row: &Index, key: &Index, power: Value) -> Value {
        let start = self.defined(writer.builder, power);
        self.problem.attention.weights.iter().fold(start, |weight, factor| {
            let loops = self.iteration(writer.analysis, row, &0.into(), key);
            let factor = at(writer, factor, loops);
            let factor = writer.builder.convert_float(factor, weight.ty());
            writer.builder.apply("arith.mulf", &[weight, factor])
        })
    }

    /// `power`, or zero for NaN where a guard may give that row zeros. Its sum stays NaN, and its
    /// products tell only whether the values are finite.
    pub fn defined(&self, builder: Builder, power: Value) -> Value {
        match self.problem.attention.guards.iter().all(|guard| matches!(guard, Guard::Masked)) {
            true => power,
            false => builder.apply("arith.maxnumf", &[power, builder.zero(power.ty())]),
        }
    }

    /// Takes the weighted sum of values for each lane of `column`, in a row that is inside.
    pub fn finish(
        &self,
        writer: &mut Writer<'_>,
        [row, column]: [&Index; 2],
        softmax: Row,
        totals: &[Value],
    ) {
        match &self.part {
            Some((parts, part)) => {
                let row = &self.batch * &self.sizes.rows + row;
                parts.write(writer, [&row, part, column], softmax, totals);
            }
            None => self.store(writer, [row, column], softmax.sum, totals),
        }
    }

    fn store(&self, writer: &mut Writer<'_>, at: [&Index; 2], sum: Value, totals: &[Value]) {
        let attention = &self.problem.attention;
        let loops = self.iteration(writer.analysis, at[0], at[1], &0.into());
        let place = writer.analysis.result_place(&attention.root, &loops);
        let is_empty = self.is_empty(writer, &loops, sum);
        let (mut totals, outputs) = (totals.iter(), &self.dispatch.outputs);
        let lanes = writer.for_lanes(totals.len() as i64, |writer| {
            let (builder, total) = (writer.builder, *totals.next().expect("a total for each lane"));
            let mut mean = builder.apply("arith.divf", &[total, sum]);
            if let Some(is_empty) = is_empty {
                // Zero times a value that is not finite is NaN.
                let nothing = builder.apply("arith.mulf", &[total, builder.zero(total.ty())]);
                mean = builder.select(is_empty, nothing, mean);
            }
            let initial = writer.initial_values(&attention.root, &loops)[0];
            let result = writer.finish_fold(attention.fold, initial, mean);
            writer.held.insert(attention.root.op.result(0), result);
            outputs.iter().map(|output| writer.element_at(output.tensor, &place)).collect()
        });
        for (index, &output) in outputs.iter().enumerate() {
            let values: Vec<Value> = lanes.iter().map(|lane: &Vec<Value>| lane[index]).collect();
            writer.store(output, &place.offset(), &values);
        }
    }

    /// Whether the row of the iteration `loops` has no keys, or only weights of zero.
    fn is_empty(&self, writer: &mut Writer<'_>, loops: &[Index], sum: Value) -> Option<Value> {
        let (builder, keys) = (writer.builder, &self.sizes.keys);
        let has_no_keys = keys.as_constant().is_none().then(|| writer.is_less(keys, &1.into()));
        let guards = self.problem.attention.guards.iter().map(|guard| match guard {
            Guard::Masked => builder.compare_floats("oeq", sum, builder.zero(sum.ty())),
            Guard::Undefined => builder.compare_floats("ule", sum, builder.zero(sum.ty())),
            Guard::Chosen { condition, keeps_if } => {
                let condition = at(writer, condition, loops.to_vec());
                let keeps_if = builder.int(condition.ty(), i64::from(*keeps_if));
                builder.apply("arith.xori", &[condition, keeps_if])
            }
        });
        guards.chain(has_no_keys.flatten()).reduce(|a, b| builder.apply("arith.ori", &[a, b]))
    }

    fn iteration(&self, it: &mut Analysis, row: &Index, column: &Index, key: &Index) -> Vec<Index> {
        self.problem.layout.iteration(&self.problem.attention, it, [&self.batch, row, column, key])
    }

    fn site(&self, analysis: &mut Analysis, operand: Operand, [row, level]: [&Index; 2]) -> Site {
        let (attention, zero) = (&self.problem.attention, &Index::from(0));
        let scores = &attention.scores;
        let (loops, factor) = match operand {
            Operand::Queries => (self.iteration(analysis, row, zero, zero), scores.query),
            Operand::Keys => (self.iteration(analysis, zero, zero, row), scores.key),
            Operand::Values => {
                let loops = self.iteration(analysis, zero, row, level);
                return Site::new(&attention.root, loops, attention.value);
            }
        };
        let (mut loops, reduced) = (scores.iteration(analysis, loops), &scores.generic.reduced);
        let level = Analysis::flat_place(level.clone(), self.sizes.depth.clone());
        let terms = analysis.iteration(&scores.generic, &[(reduced, &level)]);
        reduced.iter().for_each(|&dim| loops[dim] = terms[dim].clone());
        Site::new(&scores.generic, loops, factor)
    }
}

/// How neighbouring elements of an operand lie in memory.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Run {
    Apart,
    Scalars,
    Vectors,
}

impl Run {
    /// The elements to read at once.
    pub fn width(self) -> i64 {
        if self == Self::Vectors { 4 } else { 1 }
    }
}

/// The value of `site` behind the iteration `loops` of the last product.
fn at(writer: &mut Writer<'_>, site: &Site, loops: Vec<Index>) -> Value {
    let site = writer.analysis.retrace(site, loops);
    writer.body_values(&site.generic, &site.loops, [site.value])[0]
}

/// A position along an axis that a thread may be past the end of.
#[derive(Clone)]
pub struct Clamped {
    /// Past the end, the last one. It has a lane, if the width is four.
    pub index: Index,
    pub exists: Option<Value>,
}

impl Clamped {
    /// The run of `width` elements with the number `run`, along an axis of `extent`.
    pub fn new(writer: &mut Writer<'_>, run: &Index, width: i64, extent: &Index) -> Self {
        let runs = writer.analysis.algebra.divide(extent, &width.into());
        let index = Writer::lane_of(&writer.clamp(run, &runs), width);
        Self { index, exists: writer.is_less(run, &runs) }
    }

    /// `value` as an `f32`, or `otherwise` past the end.
    pub fn or(&self, builder: Builder, value: Value, otherwise: f64) -> Value {
        let value = builder.convert_float(value, builder.context().f32());
        let choose = |exists| builder.select(exists, value, builder.float(value.ty(), otherwise));
        self.exists.map_or(value, choose)
    }
}
