//! Copying and filling memory: assignments of structs, initializers, `vload`, `vstore` and the
//! copies of a whole work-group.

use std::slice;

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id, Query},
    llvm::{Access, Scalar, Space, Type},
};

/// Longer copies are loops. Only the variables of shorter ones can become values.
const MAX_UNROLLED_BYTES: u64 = 256;

/// The scalars in which memory is moved.
enum Pieces {
    Each(Vec<(u64, Scalar)>),
    /// A number of them that is known at run time.
    Repeated(Scalar, Id),
}

impl Inliner<'_> {
    /// `memcpy`. One of a short and constant size also serves for `memmove`; it says if it was.
    pub(super) fn copy(&mut self, to: Id, from: Id, size: Id, how: Access) -> bool {
        match self.pieces(&[to, from], size, how.alignment) {
            Pieces::Each(pieces) => {
                let (mut values, runs) = (Vec::new(), vectors(&pieces, how));
                for &(offset, lanes) in &runs {
                    let from = self.advance(from, offset);
                    values.push(self.load(from, lanes, at_offset(how, offset)));
                }
                for ((offset, _), value) in runs.into_iter().zip(values) {
                    let to = self.advance(to, offset);
                    self.store(to, &value, at_offset(how, offset));
                }
                true
            }
            Pieces::Repeated(ty, count) => {
                let bounds = [self.word(0), count, self.word(1)];
                self.repeat(bounds, |this, index| {
                    let [to, from] = [to, from].map(|start| this.index(start, index, ty.size()));
                    let value = this.load(from, (ty, 1), how);
                    this.store(to, &value, how);
                });
                false
            }
        }
    }

    /// `memset`.
    pub(super) fn set(&mut self, to: Id, byte: Id, size: Id, how: Access) {
        let pattern = |this: &mut Self, ty: Scalar| match this.body.bits(byte) {
            Some(byte) => this.body.constant(ty, u64::from_le_bytes([byte as u8; 8])),
            None => this.extract(&[byte; 16], 0, ty),
        };
        match self.pieces(&[to], size, how.alignment) {
            Pieces::Each(pieces) => {
                for (offset, ty) in pieces {
                    let (to, value) = (self.advance(to, offset), pattern(self, ty));
                    self.store(to, &[value], at_offset(how, offset));
                }
            }
            Pieces::Repeated(ty, count) => {
                let (bounds, value) = ([self.word(0), count, self.word(1)], pattern(self, ty));
                self.repeat(bounds, |this, index| {
                    let to = this.index(to, index, ty.size());
                    this.store(to, &[value], how);
                });
            }
        }
    }

    /// Follows the type of what is copied where that is known, so that each piece is a member.
    fn pieces(&mut self, pointers: &[Id], size: Id, alignment: u64) -> Pieces {
        let Some(size) = self.body.bits(size) else {
            return Pieces::Repeated(Scalar::Int(8), self.reinterpret(size, Scalar::WORD));
        };
        let mut types = pointers.iter().filter_map(|pointer| self.pointees.get(pointer));
        let is_short = size <= MAX_UNROLLED_BYTES;
        if is_short && let Some(ty) = types.clone().find(|ty| ty.size() == size) {
            // Behind a cast, which the IR does not show, what is padding here may be a member. But
            // `--check` would report a read of local memory's padding, which nobody writes.
            let is_plain = matches!(*pointers, [_, from]
                if self.body.ty(from) == Scalar::Pointer(Space::Local)
                    && types.clone().filter(|other| *other == ty).count() == 2);
            return Pieces::Each(if is_plain { ty.leaves() } else { with_padding(ty) });
        }
        let fits = |ty: &Scalar| ty.size() <= alignment && size.is_multiple_of(ty.size());
        let element = types.find_map(Type::innermost).filter(|ty| !ty.is_pointer());
        let candidates = element.into_iter().chain([Scalar::WORD, Scalar::Int(16)]);
        let ty = candidates.into_iter().find(fits).unwrap_or(Scalar::Int(8));
        if is_short {
            Pieces::Each((0..size).step_by(ty.size() as usize).map(|at| (at, ty)).collect())
        } else {
            Pieces::Repeated(ty, self.word(size / ty.size()))
        }
    }

    /// `vloadn`, `vload_halfn` and `vloada_halfn`; `form` is what follows `vload`.
    pub(super) fn vector_load(&mut self, form: &str, place: [Id; 2], ty: (Scalar, usize)) -> Lanes {
        let stored = (if form.contains("half") { Scalar::Half } else { ty.0 }, ty.1);
        let pointer = self.vector_address(form, place, stored);
        let lanes = self.load(pointer, stored, Access::aligned(stored.0.size()));
        if stored == ty {
            return lanes;
        }
        let widen = |lane| self.compute(Action::Plain("arith.extf"), &[lane], ty.0);
        lanes.into_iter().map(widen).collect()
    }

    /// Likewise for `vstore`, whose forms for halves may end in a rounding mode.
    pub(super) fn vector_store(&mut self, form: &str, place: [Id; 2], mut lanes: Lanes) {
        if form.contains("half") {
            let mode = form.rsplit_once("_rt").map_or("e", |(_, mode)| mode);
            let (name, ty) = (format!("convert_half_rt{mode}"), (Scalar::Half, lanes.len()));
            lanes = self.built_in(&name, slice::from_ref(&lanes), vec![false], vec![ty]);
        }
        let ty = self.body.ty(lanes[0]);
        let pointer = self.vector_address(form, place, (ty, lanes.len()));
        self.store(pointer, &lanes, Access::aligned(ty.size()));
    }

    fn vector_address(&mut self, form: &str, [index, start]: [Id; 2], ty: (Scalar, usize)) -> Id {
        let lanes = if form.starts_with('a') { ty.1.next_power_of_two() } else { ty.1 };
        self.index(start, index, ty.0.size() * lanes as u64)
    }

    /// `async_work_group_copy`, with a stride on its side in global memory. The work-items share
    /// the elements and copy them at once; waiting for the event is then a barrier.
    pub(super) fn group_copy(&mut self, [to, from]: [Id; 2], count: Id, stride: Id, ty: &Type) {
        self.has_group_copies = true;
        let Some((scalar, lanes)) = ty.lanes() else { return };
        let first = self.linear_id(Query::LocalId, Query::LocalSize, Scalar::WORD);
        let [x, y, z] = [0, 1, 2].map(|axis| self.query(Query::LocalSize, axis));
        let plane = self.apply("arith.muli", &[x, y]);
        let step = self.apply("arith.muli", &[plane, z]);
        let [count, stride] = [count, stride].map(|size| self.reinterpret(size, Scalar::WORD));
        self.repeat([first, count, step], |this, index| {
            let strided = this.apply("arith.muli", &[index, stride]);
            let [to, from] = [to, from].map(|start| {
                let is_local = this.body.ty(start) == Scalar::Pointer(Space::Local);
                this.index(start, if is_local { index } else { strided }, ty.size())
            });
            // Vectors of three are copied as vectors of four.
            let how = Access::aligned(ty.alignment());
            let value = this.load(from, (scalar, lanes.next_power_of_two()), how);
            this.store(to, &value, how);
        });
    }
}

/// The scalars of `ty`, and more that fill its gaps. Those have the type before them where it fits.
fn with_padding(ty: &Type) -> Vec<(u64, Scalar)> {
    let (mut pieces, mut end) = (Vec::<(u64, Scalar)>::new(), 0);
    let leaves = ty.leaves().into_iter().map(|(offset, scalar)| (offset, Some(scalar)));
    for (offset, leaf) in leaves.chain([(ty.size(), None)]) {
        while end < offset {
            let last = pieces.last().map(|&(_, last)| last).filter(|last| !last.is_pointer());
            let fits = |it: &Scalar| end.is_multiple_of(it.size()) && end + it.size() <= offset;
            let filler = last.filter(|last| last.bits() >= 32).into_iter();
            let filler = filler.chain([Scalar::WORD, Scalar::Int(16)]).find(fits);
            let filler = filler.unwrap_or(Scalar::Int(8));
            pieces.push((end, filler));
            end += filler.size();
        }
        pieces.extend(leaf.map(|scalar| (offset, scalar)));
        end = offset + leaf.map_or(0, Scalar::size);
    }
    pieces
}

/// `pieces`, with each aligned run of two or four numbers of one type as one.
fn vectors(mut pieces: &[(u64, Scalar)], how: Access) -> Vec<(u64, (Scalar, usize))> {
    let mut runs = Vec::new();
    while let Some(&(start, ty)) = pieces.first() {
        let fits = |&count: &usize| {
            let run = (0..count as u64).map(|lane| (start + lane * ty.size(), ty));
            !ty.is_pointer()
                && at_offset(how, start).alignment >= count as u64 * ty.size()
                && pieces.iter().copied().take(count).eq(run)
        };
        let count = [4, 2].into_iter().find(fits).unwrap_or(1);
        runs.push((start, (ty, count)));
        pieces = &pieces[count..];
    }
    runs
}

fn at_offset(how: Access, offset: u64) -> Access {
    Access { alignment: 1 << (how.alignment | offset).trailing_zeros(), ..how }
}
