//! The elements of the dispatch's tensors, computed on demand from those that they depend on.

use std::collections::HashMap;

use mtlc_ir::{
    Builder, Compare, Op, Value,
    shaped::{before_reshapes, is_tensor_reshape},
};

use super::{Key, Writer};
use crate::analysis::{Algebra, Analysis, Fold, Generic, Index, Place, Viewpoint};

/// Gets the loops' values and the carried values, and gives those of the next iteration.
type LoopBody<'a> = dyn FnMut(&mut Writer<'_>, &[Index], &[Value]) -> Vec<Value> + 'a;

/// One iteration of a generic, and the values of its body that are computed so far.
#[derive(Clone)]
pub(super) struct Frame<'a> {
    iteration: Option<(&'a Generic, &'a [Index])>,
    values: HashMap<Value, Value>,
}

impl<'a> Frame<'a> {
    /// The frame of scalars that are in no generic.
    pub(super) fn outside() -> Self {
        Self { iteration: None, values: HashMap::new() }
    }

    fn of(generic: &'a Generic, loops: &'a [Index]) -> Self {
        Self { iteration: Some((generic, loops)), values: HashMap::new() }
    }
}

impl Writer<'_> {
    /// The element of `tensor` at `place`.
    pub fn element_at(&mut self, tensor: Value, place: &Place) -> Value {
        let indices = self.analysis.indices_at(tensor, place);
        self.element(tensor, indices)
    }

    /// The element of `tensor` at `indices`.
    pub fn element(&mut self, tensor: Value, indices: Vec<Index>) -> Value {
        if let Some(&element) = self.held.get(&tensor) {
            let Some((own, partner)) = self.partners.get(&tensor).cloned() else { return element };
            let offset = Algebra::linearize(&indices, &self.analysis.shape(tensor));
            let is_own = (offset != own).then(|| self.is_within(&(offset - own), &1.into()));
            return is_own.map_or(element, |it| self.builder.select(it, element, partner));
        }
        self.once(Key::Element(tensor, indices.clone(), self.lane_for(&indices)), |writer| {
            match tensor.defining_op() {
                _ if let Some(&array) = writer.shared.get(&tensor) => {
                    let offset = Algebra::linearize(&indices, &writer.analysis.shape(tensor));
                    writer.read_shared(tensor, array, &offset)
                }
                None => {
                    let offset = Algebra::linearize(&indices, &writer.analysis.shape(tensor));
                    writer.load(tensor, &offset)
                }
                Some(op) if is_tensor_reshape(op) => {
                    let shape = writer.analysis.shape(tensor);
                    writer.element_at(before_reshapes(tensor), &Place { indices, shape })
                }
                Some(op) => match writer.analysis.generic(op) {
                    Some(generic) => writer.result_element(&generic, tensor.number(), &indices),
                    None => writer.builder.zero(tensor.ty().element()),
                },
            }
        })
    }

    /// Runs `write`, in which each held tensor of `partners` has its other element at any row-major
    /// position but `own`.
    pub fn with_partners(
        &mut self,
        own: Index,
        partners: Vec<(Value, Value)>,
        write: impl FnOnce(&mut Self),
    ) {
        self.partners.extend(partners.into_iter().map(|(tensor, it)| (tensor, (own.clone(), it))));
        self.forgetting(write);
        self.partners.clear();
    }

    /// Values of the body of `generic` in the iteration `loops`. They may not use an accumulator.
    pub fn body_values<const N: usize>(
        &mut self,
        generic: &Generic,
        loops: &[Index],
        values: [Value; N],
    ) -> [Value; N] {
        let mut frame = Frame::of(generic, loops);
        values.map(|value| self.scalar(&mut frame, value))
    }

    /// What the iteration `loops` yields when it is given `accumulators`.
    pub fn iterate(
        &mut self,
        generic: &Generic,
        loops: &[Index],
        accumulators: &[Value],
    ) -> Vec<Value> {
        let mut frame = Frame::of(generic, loops);
        frame.values.extend(generic.accumulators().into_iter().zip(accumulators.iter().copied()));
        generic.yielded().into_iter().map(|value| self.scalar(&mut frame, value)).collect()
    }

    /// The elements of the initial values that the iteration `loops` adds to.
    pub fn initial_values(&mut self, generic: &Generic, loops: &[Index]) -> Vec<Value> {
        let initial = |(result, &init)| {
            let indices = self.analysis.apply_map(generic.result_map(result), loops);
            self.element(init, indices)
        };
        generic.inits().iter().enumerate().map(initial).collect()
    }

    /// Writes the loops `dims` of `generic` inside each other, in their order.
    pub fn loop_nest(
        &mut self,
        generic: &Generic,
        dims: &[usize],
        loops: &mut [Index],
        carried: &[Value],
        body: &mut LoopBody<'_>,
    ) -> Vec<Value> {
        let Some((&dim, inner)) = dims.split_first() else { return body(self, loops, carried) };
        let count = self.analysis.loop_count(generic, &[dim]);
        self.count_loop(&count, carried, |writer, counter, carried| {
            loops[dim] = counter;
            writer.loop_nest(generic, inner, loops, carried, body)
        })
    }

    /// `total` combined with the term of the iteration `loops`, in the fold's wide type.
    pub fn add_term(
        &mut self,
        generic: &Generic,
        fold: Fold,
        loops: &[Index],
        total: Value,
    ) -> Value {
        let (builder, wide) = (self.builder, fold.wide_type());
        if let Some(factors) = fold.factors().filter(|_| wide.is_f32()) {
            let [a, b] = self
                .body_values(generic, loops, factors)
                .map(|factor| builder.convert_float(factor, wide));
            return builder.apply("math.fma", &[a, b, total]);
        }
        let [term] = self.body_values(generic, loops, [fold.term]);
        builder.apply(fold.combiner, &[total, builder.convert_float(term, wide)])
    }

    /// The result of a fold that starts from `initial` and whose terms combine to `total`.
    pub fn finish_fold(&mut self, fold: Fold, initial: Value, total: Value) -> Value {
        let builder = self.builder;
        builder.convert_float(
            builder.apply(fold.combiner, &[builder.convert_float(initial, total.ty()), total]),
            initial.ty(),
        )
    }

    fn result_element(&mut self, generic: &Generic, result: usize, indices: &[Index]) -> Value {
        let mut loops = Analysis::loops_at(generic, result, indices);
        if generic.form == crate::analysis::Form::Map {
            return self.body_values(generic, &loops, [generic.yielded()[result]])[0];
        }
        let initial = self.initial_values(generic, &loops);
        let body: &mut LoopBody<'_> =
            &mut |writer, loops, carried| writer.iterate(generic, loops, carried);
        let yielded = self.loop_nest(generic, &generic.reduced, &mut loops, &initial, body);
        for (other, &value) in generic.op.results().into_iter().zip(&yielded) {
            self.remember(Key::Element(other, indices.to_vec(), self.lane_for(indices)), value);
        }
        yielded[result]
    }

    /// A scalar of the dispatch: in the body of the frame's generic, or outside of all.
    pub(super) fn scalar(&mut self, frame: &mut Frame<'_>, value: Value) -> Value {
        if let Some(&known) = frame.values.get(&value).or(self.arguments.get(&value)) {
            return known;
        }
        let Some(op) = value.defining_op() else {
            let (generic, loops) =
                frame.iteration.expect("a block argument is the dispatch's or the generic's");
            let operand = generic.operands[value.number()];
            let element = match operand.ty().is_tensor() {
                true => {
                    let indices = self.analysis.apply_map(&generic.maps[value.number()], loops);
                    self.element(operand, indices)
                }
                false => self.scalar(frame, operand),
            };
            frame.values.insert(value, element);
            return element;
        };
        let results = match op.name() {
            name if matches!(name, "linalg.index" | "tensor.dim")
                || Analysis::is_part_of_counter(value) =>
            {
                let index = self.polynomial(frame, value);
                vec![self.index(&index)]
            }
            "tensor.extract" => {
                let indices =
                    op.operands()[1..].iter().map(|&index| self.polynomial(frame, index)).collect();
                // The source chooses these indices, so a fault in them is at this op.
                let outer = self.builder.location();
                self.builder = self.builder.located(op.location());
                // What the schedule holds is for the generics. A read outside them is of any element.
                let is_outside = op.parent().is_some_and(|parent| parent.is("func.func"));
                let held = is_outside.then(|| std::mem::take(&mut self.held));
                let element = self.element(op.operand(0), indices);
                self.held.extend(held.into_iter().flatten());
                self.builder = self.builder.located(outer);
                vec![element]
            }
            "scf.if" => self.conditional(frame, op),
            "arith.select" if self.may_discard_check(frame, op) => {
                let condition = self.scalar(frame, op.operand(0));
                self.diverging(|writer| {
                    writer.branch(condition, &op.result_types(), |writer, holds| {
                        vec![
                            writer
                                .scalar(&mut frame.clone(), op.operand(if holds { 1 } else { 2 })),
                        ]
                    })
                })
            }
            _ if op.regions().is_empty() => {
                let operands: Vec<Value> =
                    op.operands().into_iter().map(|operand| self.scalar(frame, operand)).collect();
                let first = self.once(Key::Copy(op, operands.clone()), |writer| {
                    let copy = writer.builder.copy(op);
                    copy.set_operands(&operands);
                    copy.result(0)
                });
                first.defining_op().map(Op::results).unwrap_or_default()
            }
            _ => self.copy_with_regions(frame, op),
        };
        frame.values.extend(op.results().into_iter().zip(results.iter().copied()));
        results[value.number()]
    }

    fn polynomial(&mut self, frame: &mut Frame<'_>, value: Value) -> Index {
        let inside = frame.iteration.map(|(generic, loops)| (generic.op, loops));
        let mut opaque = Vec::new();
        if let Some((generic, _)) = inside {
            Analysis::opaque_parts(value, generic, &mut opaque);
        }
        let atom = |part| {
            let computed = self.scalar(frame, part);
            (part, self.analysis.algebra.data(computed).into())
        };
        let computed: Vec<(Value, Index)> = opaque.into_iter().map(atom).collect();
        self.analysis.polynomial(value, Viewpoint { inside, computed: &computed })
    }

    /// Whether a side of `select` has a lookup that nothing has needed so far. Exporters mask bad
    /// indices in this way, so the lookup must not fail where the other side is chosen.
    fn may_discard_check(&mut self, frame: &mut Frame<'_>, select: Op) -> bool {
        let sides = [1, 2].map(|position| select.operand(position));
        if !sides.iter().any(|side| self.checked.contains(side)) {
            return false;
        }
        self.scalar(frame, select.operand(0));
        sides.iter().any(|side| self.checked.contains(side) && !frame.values.contains_key(side))
    }

    /// An `scf.if`. What only one arm needs is computed in that arm.
    fn conditional(&mut self, frame: &mut Frame<'_>, op: Op) -> Vec<Value> {
        let condition = self.scalar(frame, op.operand(0));
        let arm = |writer: &mut Self, holds: bool| {
            let (arm, mut frame) = (op.blocks()[usize::from(!holds)], frame.clone());
            let yielded = arm.terminator().operands().into_iter();
            yielded.map(|value| writer.scalar(&mut frame, value)).collect()
        };
        self.diverging(|writer| match known_outcome(condition) {
            Some(holds) => arm(writer, holds),
            None => writer.branch(condition, &op.result_types(), arm),
        })
    }

    /// A loop in a body: it is copied whole, and then its reads of tensors are replaced.
    fn copy_with_regions(&mut self, frame: &mut Frame<'_>, op: Op) -> Vec<Value> {
        let used = op.used_values().filter(|value| !value.ty().is_tensor());
        let mut mapping = used.map(|value| (value, self.scalar(frame, value))).collect();
        let copy = self.builder.copy_mapped(op, &mut mapping);
        for inner in copy
            .descendants()
            .into_iter()
            .filter(|op| matches!(op.name(), "linalg.index" | "tensor.extract"))
        {
            let value =
                self.nested(Builder::before(inner), |writer| match inner.is("linalg.index") {
                    true => writer.scalar(&mut frame.clone(), inner.result(0)),
                    false => {
                        let indices = inner.operands()[1..]
                            .iter()
                            .map(|&index| writer.analysis.algebra.data(index).into())
                            .collect();
                        writer.diverging(|writer| writer.element(inner.operand(0), indices))
                    }
                });
            inner.replace(&[value]);
        }
        copy.results()
    }

    /// Runs `write` for code that some lanes may skip.
    fn diverging<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let agreed = std::mem::replace(&mut self.lanes_agree, false);
        let result = write(self);
        self.lanes_agree = agreed;
        result
    }
}

/// Whether `condition` holds, if it compares constants. The lane decides in this way which part of
/// a concatenation along a short axis is read, such as the low or the high half of a byte.
fn known_outcome(condition: Value) -> Option<bool> {
    let op = condition.defining_op()?;
    let predicate = Compare::of(op)?;
    let [a, b] =
        [0, 1].map(|side| op.operand(side).constant_int().filter(|it| (0..1 << 31).contains(it)));
    match predicate {
        Compare::Ult => Some(a? < b?),
        Compare::Eq => Some(a? == b?),
        _ => None,
    }
}
