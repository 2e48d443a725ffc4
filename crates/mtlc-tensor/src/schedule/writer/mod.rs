//! Writes a kernel: its control flow here, and its values in the files beside this one.
//!
//! Code is scalar, as GPUs are; only memory is accessed in vectors. A schedule puts
//! [`Algebra::LANE`] into an index and asks for the element once for each lane. Where an offset
//! turns out to be `4 * x + LANE`, the four loads are one.

mod elements;
mod indices;
mod matrices;
mod memory;
mod prefetch;
mod shared;
mod words;

use std::collections::{HashMap, HashSet};

pub use memory::Scratch;
use mtlc_ir::{Builder, Compare, Op, Type, Value, conventions::UNROLL};
use mtlc_kernel::faults;

use crate::analysis::{Algebra, Analysis, Atom, Index, Source};

/// The state of writing one kernel.
pub struct Writer<'a> {
    pub analysis: &'a mut Analysis,
    /// Where the next op goes.
    pub builder: Builder,
    /// The thread's position in its group.
    pub thread: Index,
    /// The group's position.
    pub group: Index,
    /// Tensors of which the schedule holds the one element that will be asked for.
    pub held: HashMap<Value, Value>,
    /// For held tensors of which one other element may be asked for: the position of the held one,
    /// and the other.
    partners: HashMap<Value, (Index, Value)>,
    /// The arrays that the stages up to this one hand on.
    pub scratch: Vec<Scratch>,
    /// Tensors that the threadgroup has in its memory.
    shared: HashMap<Value, Scratch>,
    kernel: Op,
    /// For each argument of the dispatch, that of the kernel.
    arguments: HashMap<Value, Value>,
    vector_arrays: Vec<Value>,
    /// The values of the dispatch behind which there is a check.
    checked: HashSet<Value>,
    /// The value of [`Algebra::LANE`].
    lane: i64,
    /// Whether the other three lanes run the same code, so that a vector load is safe and useful.
    lanes_agree: bool,
    /// What has been computed at places that dominate the builder's, and in what order.
    known: HashMap<Key, Value>,
    known_order: Vec<Key>,
}

/// A value that need not be computed twice. A number beside an index is the lane, if that matters.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Index(Index, i64),
    Element(Value, Vec<Index>, i64),
    /// A tensor's buffer in one dimension.
    Flat(Value),
    /// The element at an offset of an argument.
    Scalar(Value, Index, i64),
    /// The four elements from an offset on.
    Vector(Value, Index),
    /// One of the parts of so many bytes that a tensor is made of.
    Words(Value, Index, i64),
    /// The first result of an op of the dispatch on these operands.
    Copy(Op, Vec<Value>),
}

impl<'a> Writer<'a> {
    /// `kernel` takes these `arguments` of `dispatch`, and then the arrays that stages hand on.
    pub fn new(
        analysis: &'a mut Analysis,
        dispatch: Op,
        arguments: &[Value],
        kernel: Op,
        threads: i64,
    ) -> Self {
        let mut own = kernel.body().arguments();
        let scratch = own.split_off(arguments.len()).into_iter().map(Scratch).collect();
        let builder = Builder::at_end(kernel.body(), kernel.location());
        let [thread, group] = ["gpu.thread_id", "gpu.block_id"]
            .map(|name| Source::Position(builder.position(name, 0)));
        let group = analysis.algebra.atom(group);
        analysis.algebra.assume_non_negative(group);
        Self {
            thread: analysis.algebra.below(thread, threads),
            group: group.into(),
            analysis,
            builder,
            held: HashMap::new(),
            partners: HashMap::new(),
            shared: HashMap::new(),
            kernel,
            scratch,
            arguments: arguments.iter().copied().zip(own).collect(),
            vector_arrays: Vec::new(),
            checked: faults::checked_values(dispatch),
            lane: 0,
            lanes_agree: true,
            known: HashMap::new(),
            known_order: Vec::new(),
        }
    }

    /// Calls `write` for each of `width` lanes, which is one or four.
    pub fn for_lanes<T>(&mut self, width: i64, mut write: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let lanes = (0..width).map(|lane| {
            self.lane = lane;
            write(self)
        });
        let results = lanes.collect();
        self.lane = 0;
        results
    }

    /// The index of a lane of vector number `vector`.
    pub fn lane_of(vector: &Index, width: i64) -> Index {
        if width == 1 { vector.clone() } else { vector * 4 + Algebra::LANE }
    }

    /// The index of a lane of each vector in run number `run`. A run has one element, or a
    /// multiple of four.
    pub fn lanes_in_run(run: &Index, width: i64) -> Vec<Index> {
        let vectors = (width / 4).max(1);
        (0..vectors).map(|vector| Self::lane_of(&(run * vectors + vector), width)).collect()
    }

    /// Writes code that runs if `condition` holds; `None` always does.
    pub fn when(&mut self, condition: Option<Value>, write: impl FnOnce(&mut Self)) {
        match condition {
            Some(condition) => {
                self.builder.if_then(condition, |inner| self.nested(inner, write));
            }
            None => write(self),
        }
    }

    /// Writes both arms of a branch, which give values of `types`.
    pub fn branch(
        &mut self,
        condition: Value,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        self.builder
            .if_else(condition, types, |inner, holds| {
                self.nested(inner, |writer| arm(writer, holds))
            })
            .results()
    }

    /// Writes a loop over `start`, `start + step` and so on below `end`. `body` gets the counter and
    /// the carried values, and gives those of the next round.
    pub fn stride_loop(
        &mut self,
        [start, end]: [&Index; 2],
        step: impl Into<Index>,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Index, &[Value]) -> Vec<Value>,
    ) -> Op {
        let bounds = [self.index(start), self.index(end), self.index(&step.into())];
        self.builder.for_loop(bounds, initial, |inner, counter, carried| {
            let counter = self.analysis.algebra.below(Source::Position(counter), end);
            self.nested(inner, |writer| body(writer, counter, carried))
        })
    }

    /// Like [`stride_loop`](Self::stride_loop), for only the first `length` numbers from `start` on.
    pub fn stretch_loop(
        &mut self,
        [start, end]: [&Index; 2],
        length: impl Into<Index>,
        step: impl Into<Index>,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Index, &[Value]) -> Vec<Value>,
    ) -> Op {
        let ends = [self.index(&(start + length)), self.index(end)];
        let stop = self.builder.apply("arith.minui", &ends);
        let op = self.stride_loop([start, end], step, initial, body);
        op.set_operand(1, stop);
        op
    }

    /// Writes a loop of `count` rounds, or just the body where there is one.
    pub fn count_loop(
        &mut self,
        count: &Index,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Index, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if count.is(1) {
            return body(self, 0.into(), initial);
        }
        self.stride_loop([&0.into(), count], 1, initial, body).results()
    }

    /// Like [`count_loop`](Self::count_loop), for a loop that the GPU's compiler is to unroll. That
    /// is quicker than writing each round and having every later stage read it.
    pub fn unrolled_loop(
        &mut self,
        count: i64,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Index, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if count == 1 {
            return body(self, 0.into(), initial);
        }
        let op = self.stride_loop([&0.into(), &count.into()], 1, initial, body);
        op.set_attr(UNROLL, op.context().unit_attr());
        op.results()
    }

    /// Writes the code twice, if some of `sizes` are dynamic: for when all of those are multiples of
    /// four, which lets rows be read as vectors, and for when they are not.
    pub fn specialize(&mut self, sizes: &[Index], mut write: impl FnMut(&mut Self)) {
        let mut atoms: Vec<Atom> = sizes.iter().filter_map(Index::as_atom).collect();
        atoms.sort_unstable();
        atoms.dedup();
        let values: Vec<Value> = atoms.iter().map(|&atom| self.index(&atom.into())).collect();
        let builder = self.builder;
        let Some(bits) = values.into_iter().reduce(|a, b| builder.apply("arith.ori", &[a, b]))
        else {
            return write(self);
        };
        let low_bits = builder.apply("arith.andi", &[bits, builder.index(3)]);
        self.branch(
            builder.compare(Compare::Eq, low_bits, builder.index(0)),
            &[],
            |writer, are_multiples| {
                let before = writer.analysis.assume_multiples_of_four(if are_multiples {
                    &atoms
                } else {
                    &[]
                });
                write(writer);
                writer.analysis.forget_assumptions(before);
                Vec::new()
            },
        );
    }

    /// The sizes of the innermost axes of the dispatch's tensors: what vector accesses depend on.
    pub fn row_lengths(&mut self) -> Vec<Index> {
        let mut tensors: Vec<Value> =
            self.arguments.keys().copied().filter(|argument| argument.is_used()).collect();
        tensors.sort_by_key(|tensor| tensor.number());
        tensors
            .into_iter()
            .filter(|tensor| tensor.ty().is_tensor())
            .filter_map(|tensor| self.analysis.shape(tensor).into_iter().rfind(|size| !size.is(1)))
            .collect()
    }

    /// Marks the kernel as right only with SIMD groups of `width`.
    pub fn require_simd_width(&mut self, width: i64) {
        self.kernel
            .set_attr(mtlc_ir::conventions::SIMD_WIDTH, self.kernel.context().int_attr(width));
    }

    /// Whether all of `conditions` hold; `None` where they always do.
    pub fn all(&mut self, conditions: &[Option<Value>]) -> Option<Value> {
        conditions
            .iter()
            .flatten()
            .copied()
            .reduce(|a, b| self.builder.apply("arith.andi", &[a, b]))
    }

    /// Runs `write`, and forgets what it computed and held.
    pub fn forgetting<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(self.builder, write)
    }

    /// Runs `write` in an inner block. What it computes is forgotten afterwards.
    fn nested<T>(&mut self, inner: Builder, write: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, depth, held, shared) = (
            std::mem::replace(&mut self.builder, inner),
            self.known_order.len(),
            self.held.clone(),
            self.shared.clone(),
        );
        let result = write(self);
        for key in self.known_order.drain(depth..) {
            self.known.remove(&key);
        }
        (self.builder, self.held, self.shared) = (outer, held, shared);
        result
    }

    /// The value for `key`, which `compute` writes unless it is known.
    fn once(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = compute(self);
        self.remember(key, value);
        value
    }

    fn remember(&mut self, key: Key, value: Value) {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.known.entry(key) {
            self.known_order.push(entry.key().clone());
            entry.insert(value);
        }
    }

    /// The current lane, or zero if none of `indices` depends on it.
    fn lane_for(&self, indices: &[Index]) -> i64 {
        let matters = self.lane != 0
            && indices.iter().any(|index| self.analysis.algebra.depends_on(index, Algebra::LANE));
        if matters { self.lane } else { 0 }
    }
}
