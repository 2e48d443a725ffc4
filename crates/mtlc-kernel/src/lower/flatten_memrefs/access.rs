//! Loads, stores, atomics and copies through a view.

use mtlc_ir::{AtomicKind, Builder, Compare, Op, Result, Type, Value, conventions};

use super::{Flattener, view::View};
use crate::lower::{
    abi, bits,
    memory::{self, Space, VECTOR_LANES},
};

/// One element, or the first of several, in a view.
struct Place {
    view: View,
    scalar: Type,
    /// Counted in scalars from the start of the root.
    index: Value,
    /// Whether the vector that starts here is moved in one access.
    is_aligned: bool,
}

impl Flattener {
    pub(super) fn rewrite_load(&self, op: Op) -> Result {
        let place = self.place_of(op, 0, op.result(0).ty())?;
        op.result(0).replace_with(self.load(Builder::before(op), &place, op.result(0).ty()));
        Ok(())
    }

    pub(super) fn rewrite_store(&self, op: Op) -> Result {
        let place = self.place_of(op, 1, op.operand(0).ty())?;
        self.require_writable(op, &place.view)?;
        self.store(Builder::before(op), &place, op.operand(0));
        Ok(())
    }

    pub(super) fn rewrite_atomic(&self, op: Op) -> Result {
        let (position, ty) = (usize::from(op.is("memref.atomic_rmw")), op.result(0).ty());
        let place = self.place_of(op, position, ty)?;
        self.require_writable(op, &place.view)?;
        let builder = Builder::before(op);
        let old = self.in_root(builder, &place, &[ty], &|builder, memory| {
            vec![match AtomicKind::of(op) {
                Some(kind) => kind.build(builder, op.operand(0), memory, place.index),
                None => builder.update_atomically(memory, place.index, |inner, old| {
                    inner.inline(op.body(), &[old])[0]
                }),
            }]
        });
        op.result(0).replace_with(old[0]);
        Ok(())
    }

    /// Each thread that reaches a copy makes all of it.
    pub(super) fn rewrite_copy(&self, op: Op) -> Result {
        let (from, to) = (self.view(op, op.operand(0))?, self.view(op, op.operand(1))?);
        if from.sizes.len() != to.sizes.len() {
            return Err(op.invalid("the memrefs of this copy differ in rank"));
        }
        self.require_writable(op, &to)?;
        self.copy(Builder::before(op), op.operand(0).ty(), [&from, &to], &[]);
        Ok(())
    }

    /// The sizes of the result of a `memref.reshape`.
    pub(super) fn load_shape(&self, op: Op) -> Result<Vec<Value>> {
        let (builder, ty) = (Builder::before(op), op.operand(1).ty());
        let shape = self.view(op, op.operand(1))?;
        let Some(rank) = ty.element_count() else {
            return Err(op
                .unsupported("the rank of a memref in a kernel must be known when it is compiled")
                .help("give the shape operand a static length"));
        };
        let size = |axis| {
            let place = Place::new(builder, ty, &shape, &[builder.index(axis)]);
            bits::from_integer(
                builder,
                self.load(builder, &place, ty.element()),
                op.context().index(),
            )
        };
        Ok((0..rank).map(size).collect())
    }

    fn copy(&self, builder: Builder, ty: Type, [from, to]: [&View; 2], indices: &[Value]) {
        if let Some(&size) = from.sizes.get(indices.len()) {
            builder.for_loop(
                [builder.index(0), size, builder.index(1)],
                &[],
                |builder, index, _| {
                    self.copy(builder, ty, [from, to], &[indices, &[index]].concat());
                    Vec::new()
                },
            );
            return;
        }
        let [from, to] = [from, to].map(|view| Place::new(builder, ty, view, indices));
        for lane in 0..abi::lanes(ty) {
            let value = self.load(builder, &from.lane(builder, lane), from.scalar);
            self.store(builder, &to.lane(builder, lane), value);
        }
    }

    /// Where `op`, whose memref is operand `position`, accesses a value of type `ty`.
    fn place_of(&self, op: Op, position: usize, ty: Type) -> Result<Place> {
        let (builder, operands) = (Builder::before(op), op.operands());
        let memref = operands[position].ty();
        let view = self.view(op, operands[position])?;
        let mut place = Place::new(builder, memref, &view, &operands[position + 1..]);
        if ty == memref.element() {
            place.is_aligned = view.base.constant_int() == Some(0);
        } else if ty.rank() > 1 {
            return Err(
                op.unsupported(format!("`{}` of a `{ty}` must be scalarized first", op.name()))
            );
        } else {
            let alignment = op.int("alignment");
            place.is_aligned = alignment >= Some(vector_size(ty));
        }
        let is_private = |&root: &usize| Space::of_root(self.roots[root]) == Space::Private;
        place.is_aligned &= matches!(ty.shape()[..], [Some(2 | VECTOR_LANES)])
            && !view.roots.iter().any(is_private);
        Ok(place)
    }

    fn load(&self, builder: Builder, place: &Place, ty: Type) -> Value {
        if ty.is_vector() && place.is_aligned {
            let alignment = ty.context().int_attr(vector_size(ty));
            return self.in_root(builder, place, &[ty], &|builder, memory| {
                let load = builder.op("vector.load").operands(&[memory, place.index]);
                vec![load.attr("alignment", alignment).value(ty)]
            })[0];
        }
        let count = ty.element_count().unwrap_or(1);
        let types = vec![place.scalar; count as usize];
        let lanes = self.in_root(builder, place, &types, &|builder, memory| {
            let load = |lane| memory::load(builder, memory, place.lane(builder, lane).index);
            (0..count).map(load).collect()
        });
        builder.join_lanes(&lanes, ty)
    }

    fn store(&self, builder: Builder, place: &Place, value: Value) {
        let ty = value.ty();
        self.in_root(builder, place, &[], &|builder, memory| {
            if !ty.is_vector() {
                memory::store(builder, value, memory, place.index);
            } else if place.is_aligned {
                let store = builder.op("vector.store").operands(&[value, memory, place.index]);
                store.attr("alignment", ty.context().int_attr(vector_size(ty))).build();
            } else {
                for (lane, value) in (0..).zip(memory::lanes_of(builder, value)) {
                    memory::store(builder, value, memory, place.lane(builder, lane).index);
                }
            }
            Vec::new()
        });
    }

    /// Runs `access` on the root that the view selects. Logical SPIR-V cannot choose
    /// between pointers, so each root gets a branch.
    fn in_root(
        &self,
        builder: Builder,
        place: &Place,
        results: &[Type],
        access: &dyn Fn(Builder, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        let arm = |builder, root: usize| {
            access(builder, memory::typed_view(builder, self.roots[root], place.scalar))
        };
        builder.bisect((place.view.selector, Compare::Ult), &place.view.roots, results, &arm)
    }

    /// Refuses a write that can only go to a constant.
    fn require_writable(&self, op: Op, view: &View) -> Result {
        let is_table = |&root: &usize| {
            self.roots[root].defining_op().is_some_and(|op| op.has_attr(conventions::TABLE))
        };
        if !view.roots.is_empty() && view.roots.iter().all(is_table) {
            return Err(op.invalid(format!("`{}` writes to a constant global", op.name())));
        }
        Ok(())
    }
}

impl Place {
    fn new(builder: Builder, memref: Type, view: &View, indices: &[Value]) -> Self {
        let scalars =
            builder.mul(view.element_offset(builder, indices), builder.index(abi::lanes(memref)));
        let index = builder.add(view.base, scalars);
        Self { view: view.clone(), scalar: memref.element().element(), index, is_aligned: false }
    }

    /// The place `lane` scalars further on.
    fn lane(&self, builder: Builder, lane: i64) -> Self {
        let index = builder.add(self.index, builder.index(lane));
        Self { view: self.view.clone(), scalar: self.scalar, index, is_aligned: false }
    }
}

fn vector_size(ty: Type) -> i64 {
    ty.element_count().unwrap_or(1) * i64::from(bits::stored_width(ty.element()) / 8)
}
