//! A global that grows by concatenation is kept with that axis outermost. New rows then go behind the
//! old ones, which stay where they are, and no stride depends on the length. Readers see it through
//! a transpose, which fuses into them.

use std::collections::HashMap;

use mtlc_ir::{Builder, Compare, Op, Type, Value};

use super::{LOAD, STORE, name_of};
use crate::tensor::build::{self, dims};

pub(super) struct Layouts {
    /// For each global that grows, the axis along which it does.
    axes: HashMap<&'static str, usize>,
    /// For each tensor that is known to exist with an axis outermost, that axis and that form.
    kept: HashMap<Value, (usize, Value)>,
}

impl Layouts {
    /// Finds the globals that `accesses` store with something behind what they held.
    pub fn choose(accesses: impl Iterator<Item = Op>) -> Self {
        let growth = |store: Op| {
            let mut source = before_casts(store.operand(0)).defined_by("tensor.concat")?;
            let axis = axis_of(source);
            while source.is("tensor.concat") && axis_of(source) == axis {
                source = before_casts(source.operand(0)).defining_op()?;
            }
            let is_own = source.is(LOAD) && name_of(source) == name_of(store);
            (is_own && source.result(0).ty().shape()[axis].is_none())
                .then(|| (name_of(store), axis))
        };
        let axes = accesses.filter(|op| op.is(STORE)).filter_map(growth).collect();
        Self { axes, kept: HashMap::new() }
    }

    /// The axis that the global `name` keeps as the first.
    pub fn outermost(&self, name: &str) -> usize {
        self.axes.get(name).copied().unwrap_or(0)
    }

    /// The global `name` as the source sees it, when it is kept as `kept`.
    pub fn loaded(&mut self, builder: Builder, name: &str, kept: Value) -> Value {
        self.axes.get(name).copied().map_or(kept, |axis| self.restore(builder, kept, axis))
    }

    /// `value` as the global `name` keeps it.
    pub fn stored(&self, builder: Builder, name: &str, value: Value) -> Value {
        let Some(&axis) = self.axes.get(name) else { return value };
        let kept = self.with_outermost(builder, value, axis);
        builder.cast("tensor.cast", kept, permuted(value.ty(), &axis_first(value.ty(), axis)))
    }

    /// Zeros of type `ty` and of `sizes`, as the global `name` keeps them.
    pub fn blank(&self, builder: Builder, name: &str, ty: Type, sizes: &[Value]) -> Value {
        let order = axis_first(ty, self.outermost(name));
        build::empty(builder, permuted(ty, &order), &pick(sizes, &order))
    }

    /// If `concat` appends to what a global keeps, has it do so in that form.
    pub fn concatenate(&mut self, concat: Op) {
        let (builder, axis, ty) = (Builder::before(concat), axis_of(concat), concat.result(0).ty());
        let first = self.kept.get(&before_casts(concat.operand(0)));
        if first.is_none_or(|&(outermost, _)| outermost != axis) {
            return;
        }
        let parts = concat.operands().into_iter();
        let mut parts = Vec::from_iter(parts.map(|part| self.with_outermost(builder, part, axis)));
        if let [old, new, ..] = &mut parts[..] {
            *old = fitted(builder, *old, *new);
        }
        let grown = build::joined(builder, permuted(ty, &axis_first(ty, axis)), 0, &parts);
        concat.replace(&[self.restore(builder, grown, axis)]);
    }

    fn with_outermost(&self, builder: Builder, value: Value, axis: usize) -> Value {
        match self.kept.get(&before_casts(value)) {
            Some(&(outermost, kept)) if outermost == axis => kept,
            _ => transposed(builder, value, &axis_first(value.ty(), axis)),
        }
    }

    /// `kept` with its outermost axis back at `axis`.
    fn restore(&mut self, builder: Builder, kept: Value, axis: usize) -> Value {
        let order = (1..=axis).chain([0]).chain(axis + 1..kept.ty().rank());
        let value = transposed(builder, kept, &Vec::from_iter(order));
        self.kept.insert(value, (axis, kept));
        value
    }
}

/// `old`, with the inner sizes of `new` if it has no rows yet. So the first call chooses a dynamic
/// size such as the batch.
fn fitted(builder: Builder, old: Value, new: Value) -> Value {
    if !old.ty().shape()[1..].contains(&None) {
        return old;
    }
    let mut sizes = builder.sizes(old);
    let is_empty = builder.compare(Compare::Eq, sizes[0], builder.index(0));
    for (axis, size) in sizes.iter_mut().enumerate().skip(1) {
        *size = builder.select(is_empty, builder.size(new, axis), *size);
    }
    build::reshape(builder, old, old.ty(), &sizes)
}

fn axis_of(concat: Op) -> usize {
    concat.int("dim").unwrap_or(0) as usize
}

fn before_casts(mut value: Value) -> Value {
    while let Some(cast) = value.defined_by("tensor.cast") {
        value = cast.operand(0);
    }
    value
}

/// The axes of `ty`, with `axis` moved to the front.
fn axis_first(ty: Type, axis: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..ty.rank());
    order.sort_by_key(|&other| other != axis);
    order
}

fn pick<T: Copy>(all: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&axis| all[axis]).collect()
}

fn permuted(ty: Type, order: &[usize]) -> Type {
    ty.element().tensor(&pick(&ty.shape(), order))
}

/// The tensor whose axes are those of `value` in `order`.
fn transposed(builder: Builder, value: Value, order: &[usize]) -> Value {
    if order.is_sorted() {
        return value;
    }
    let mut loops = Vec::from_iter(0..order.len());
    loops.sort_by_key(|&dim| order[dim]);
    let (ty, sizes) = (permuted(value.ty(), order), pick(&builder.sizes(value), order));
    build::map(builder, ty, &sizes, &[(value, dims(loops))], |_, elements| elements[0])
}
