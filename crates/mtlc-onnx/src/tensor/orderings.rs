//! Scans, sorts and scatters, as the `tm_tensor` ops that the tensor pipeline has schedules for, and
//! the search that turns a scan into a list of places.

use mtlc_ir::{Builder, Compare, Op, OpState, Type, Value};

use super::{Tensor, build};
use crate::{element::Element, known::Number, size::Size};

impl Tensor {
    /// The running totals along `axis`. With a `start`, each leaves out its own element.
    pub fn scan(
        &self,
        at: Builder,
        (axis, start): (usize, Option<f64>),
        combine: impl FnOnce(Builder, Value, Value) -> Value,
    ) -> Self {
        let others = [&self.sizes[..axis], &self.sizes[axis + 1..]].concat();
        let starts = Self::splat(at, self.element, &others, start.unwrap_or(0.0));
        let outputs = [Self::empty(at, self.element, &self.sizes).value, starts.value];
        let op = at
            .op("tm_tensor.scan")
            .attr("dimension", at.context().int_attr(axis as i64))
            .attr("inclusive", Element::Bool.ty(at).int_attr(start.is_none().into()));
        let op = finish(op, [&[self.value], &outputs], self.element.ty(at), combine);
        Self { value: op.result(0), ..self.clone() }
    }

    /// The `count` greatest or least elements along `axis` in order, and their positions. Of equal
    /// ones the earlier comes first, and NaN is greater than any number.
    pub fn top(&self, at: Builder, axis: usize, count: Size, are_greatest: bool) -> [Self; 2] {
        let (element, mut sizes) = (self.element, self.sizes.clone());
        sizes[axis] = count;
        let worst = match are_greatest {
            true => f64::NEG_INFINITY,
            false => element.choose(f64::NAN, f64::INFINITY, f64::INFINITY),
        };
        let outputs = [(element, worst), (Element::I32, f64::INFINITY)]
            .map(|(element, number)| Self::splat(at, element, &sizes, number));
        let op = at.op("tm_tensor.topk").attr("dimension", at.context().int_attr(axis as i64));
        let operands: [&[Value]; 2] = [&[self.value], &[outputs[0].value, outputs[1].value]];
        let op = finish(op, operands, element.ty(at), |at, a, b| match are_greatest {
            true => element.less(at, b, a),
            false => element.less(at, a, b),
        });
        [0, 1].map(|number| Self { value: op.result(number), ..outputs[number].clone() })
    }

    /// After `updates`, whose first axis lists them, in order. Each row of `places` has the indices
    /// of one along the first axes. `combine` gets the element so far, and then the update.
    pub fn scatter(
        &self,
        at: Builder,
        (places, updates): (&Self, &Self),
        combine: impl FnOnce(Builder, Value, Value) -> Value,
    ) -> Self {
        let indexed = Vec::from_iter(0..(self.rank() + 1 - updates.rank()) as i64);
        let places = places.reshape(at, &[updates.sizes[0], (indexed.len() as i64).into()]);
        let op =
            at.op("tm_tensor.scatter").attr("dimension_map", at.context().i64_array_attr(&indexed));
        let operands: [&[Value]; 2] = [&[updates.value, places.value], &[self.value]];
        let op =
            finish(op, operands, self.element.ty(at), |at, update, old| combine(at, old, update));
        Self { value: op.result(0), ..self.clone() }
    }

    /// The positions in this vector of truths that hold, as `I32`. The host waits for their number.
    pub fn true_positions(&self, at: Builder) -> Self {
        if let Some(truths) = self.constant_ints() {
            let found = truths.into_iter().zip(0..).filter(|&(truth, _)| truth != 0);
            let found =
                Vec::from_iter(found.map(|(_, position)| Number::Int(Size::from(position))));
            return Self::of_numbers(at, Element::I32, &[(found.len() as i64).into()], &found);
        }
        // The zero at the end gives even an empty vector a last total.
        let (length, word) = (self.sizes[0], Element::I32);
        let ones =
            self.cast(at, word).padded(at, &[[Size::ZERO, Size::ONE]], |at| word.constant(at, 0.0));
        let totals = ones.scan(at, (0, None), |at, a, b| at.add(a, b));
        let count = totals.narrow(at, 0, length, Size::ONE).read(at, &[at.index(0)]);
        Self::generate(at, word, &[Size::of_count(at, count)], |at, indices| {
            let earlier = word.of_index(at, indices[0]);
            let found = first_where(at, length, |at, position| {
                at.compare(Compare::Sgt, build::extract(at, totals.value, &[position]), earlier)
            });
            word.of_index(at, found)
        })
    }
}

/// In the body of an op, the first index below `end` at which `holds`, or else `end`. It must hold
/// at all later ones too.
pub fn first_where(at: Builder, end: Size, holds: impl FnOnce(Builder, Value) -> Value) -> Value {
    let is_open = |at: Builder, range: &[Value]| at.compare(Compare::Ult, range[0], range[1]);
    let halve = |at: Builder, range: &[Value]| {
        let half = at.apply("arith.shrui", &[at.sub(range[1], range[0]), at.index(1)]);
        let middle = at.add(range[0], half);
        let holds = holds(at, middle);
        vec![
            at.select(holds, range[0], at.add(middle, at.index(1))),
            at.select(holds, middle, range[1]),
        ]
    };
    at.while_loop(&[at.index(0), end.value(at)], is_open, halve).result(0)
}

/// Builds an op with inputs and outputs, whose region takes two elements.
fn finish(
    op: OpState,
    operands: [&[Value]; 2],
    element: Type,
    body: impl FnOnce(Builder, Value, Value) -> Value,
) -> Op {
    let types = Vec::from_iter(operands[1].iter().map(|output| output.ty()));
    let op = op.segments(&operands).results(&types).regions(1).build();
    let block = op.region(0).add_block(&[element; 2], op.location());
    let at = Builder::at_end(block, op.location());
    let result = body(at, block.argument(0), block.argument(1));
    at.op("tm_tensor.yield").operands(&[result]).build();
    op
}
