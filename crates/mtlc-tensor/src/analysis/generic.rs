//! The structure of a `linalg.generic`.

use std::collections::HashSet;

use mtlc_format::target::MAX_ELEMENTS;
use mtlc_ir::{AffineExpr, AtomicKind, Builder, Op, Type, Value, upstream};

use super::Ordering;

/// A `linalg.generic` on tensors.
pub struct Generic {
    pub op: Op,
    /// The inputs and then the initial values.
    pub operands: Vec<Value>,
    pub input_count: usize,
    /// For each operand, its index in terms of the loops.
    pub maps: Vec<Vec<AffineExpr>>,
    pub loop_count: usize,
    /// The loops that index the results, in the order of the first result's axes. With an
    /// [`Ordering`], those that count its rows.
    pub parallel: Vec<usize>,
    /// The other loops.
    pub reduced: Vec<usize>,
    pub form: Form,
}

/// How iterations relate to the elements of the results. The maps decide, not `iterator_types`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// One iteration gives each element.
    Map,
    /// The iterations of the reduced loops give each element.
    Reduction,
    /// Anything else: a diagonal, a stride, results indexed by different loops, an [`Ordering`].
    Irregular,
}

/// A result that is its initial value combined with one term from each iteration, in any order.
#[derive(Clone, Copy)]
pub struct Fold {
    /// The name of the op that combines.
    pub combiner: &'static str,
    /// A value of the body that does not depend on any accumulator.
    pub term: Value,
}

/// The ops that may be regrouped, each with whether repeating a term changes nothing.
const COMBINERS: [(&str, bool); 15] = [
    ("arith.addf", false),
    ("arith.addi", false),
    ("arith.mulf", false),
    ("arith.muli", false),
    ("arith.xori", false),
    ("arith.andi", true),
    ("arith.ori", true),
    ("arith.maximumf", true),
    ("arith.minimumf", true),
    ("arith.maxnumf", true),
    ("arith.minnumf", true),
    ("arith.maxsi", true),
    ("arith.minsi", true),
    ("arith.maxui", true),
    ("arith.minui", true),
];

impl Generic {
    /// Reads `op`, if it is a `linalg.generic` with results.
    pub fn of(op: Op) -> Option<Self> {
        if !op.is("linalg.generic") || op.results().is_empty() {
            return None;
        }
        let (operands, maps) = (op.operands(), upstream::indexing_maps(op)?);
        let (loop_count, input_count) = (maps[0].dim_count(), operands.len() - op.results().len());
        let maps: Vec<Vec<AffineExpr>> = maps.into_iter().map(|map| map.results()).collect();

        let loops_of = |operand: usize| {
            let mut loops = Vec::new();
            for (index, size) in maps[operand].iter().zip(operands[operand].ty().shape()) {
                match index.as_dim() {
                    Some(dim) if !loops.contains(&dim) => loops.push(dim),
                    None if *index == AffineExpr::Constant(0) && size == Some(1) => {}
                    _ => return None,
                }
            }
            Some(loops)
        };
        let ordering = Ordering::of(op).filter(|_| loop_count > 0);
        let parallel = match ordering {
            Some(ordering) if ordering.is_scatter() => vec![0],
            Some(_) => (0..loop_count - 1).collect(),
            None => loops_of(input_count).unwrap_or_default(),
        };
        let is_regular = ordering.is_none()
            && (input_count..operands.len()).all(|operand| {
                loops_of(operand).is_some_and(|loops| {
                    loops.len() == parallel.len() && loops.iter().all(|dim| parallel.contains(dim))
                })
            });
        let reduced = (0..loop_count).filter(|dim| !parallel.contains(dim)).collect();
        let mut generic = Self {
            op,
            operands,
            input_count,
            maps,
            loop_count,
            parallel,
            reduced,
            form: Form::Irregular,
        };
        if is_regular {
            let is_once =
                generic.reduced.iter().all(|&dim| generic.static_loop_size(dim) == Some(1));
            generic.form = if is_once { Form::Map } else { Form::Reduction };
        }
        Some(generic)
    }

    /// The inputs, each with its map.
    pub fn inputs(&self) -> Vec<(Value, Vec<AffineExpr>)> {
        self.operands
            .iter()
            .copied()
            .zip(self.maps.iter().cloned())
            .take(self.input_count)
            .collect()
    }

    /// The initial values.
    pub fn inits(&self) -> &[Value] {
        &self.operands[self.input_count..]
    }

    /// The map of result `result`.
    pub fn result_map(&self, result: usize) -> &[AffineExpr] {
        &self.maps[self.input_count + result]
    }

    /// Whether all results have the same map.
    pub fn has_alike_results(&self) -> bool {
        (1..self.inits().len()).all(|result| self.result_map(result) == self.result_map(0))
    }

    /// Whether an index is computed from loops, as in a convolution.
    pub fn has_window(&self) -> bool {
        self.maps.iter().flatten().any(|index| matches!(index, AffineExpr::Binary(..)))
    }

    /// The arguments of the body that hold the results so far.
    pub fn accumulators(&self) -> Vec<Value> {
        self.op.body().arguments().split_off(self.input_count)
    }

    /// What the body yields.
    pub fn yielded(&self) -> Vec<Value> {
        self.op.body().terminator().operands()
    }

    /// Each operand and axis whose size is that of loop `dim`. MLIR's verifier ensures one.
    pub fn axes_of_loop(&self, dim: usize) -> impl Iterator<Item = (Value, usize)> {
        self.operands.iter().zip(&self.maps).flat_map(move |(&operand, map)| {
            map.iter()
                .enumerate()
                .filter(move |(_, index)| index.as_dim() == Some(dim))
                .map(move |(axis, _)| (operand, axis))
        })
    }

    /// The size of loop `dim`, if a type states it.
    pub fn static_loop_size(&self, dim: usize) -> Option<i64> {
        self.axes_of_loop(dim).find_map(|(operand, axis)| operand.ty().shape()[axis])
    }

    /// The product of the sizes of `loops`, if types state them.
    pub fn static_size(&self, loops: &[usize]) -> Option<i64> {
        loops
            .iter()
            .try_fold(1i64, |size, &dim| Some(size.saturating_mul(self.static_loop_size(dim)?)))
    }

    /// Whether a word can count the terms of one result: they are few, or an operand has as many
    /// elements.
    pub fn has_countable_terms(&self) -> bool {
        let covers = |map: &Vec<AffineExpr>| {
            self.reduced.iter().all(|&dim| {
                self.static_loop_size(dim) == Some(1) || map.contains(&AffineExpr::Dim(dim))
            })
        };
        match self.static_size(&self.reduced) {
            Some(terms) => terms as u64 <= MAX_ELEMENTS,
            None => self.maps.iter().any(covers),
        }
    }

    /// Each result as a fold, if all are and the schedules for folds can count their terms.
    pub fn folds(&self) -> Option<Vec<Fold>> {
        self.any_folds().filter(|_| self.has_countable_terms())
    }

    /// Each result as a fold, if all are.
    pub fn any_folds(&self) -> Option<Vec<Fold>> {
        let folds = || (0..self.inits().len()).map(|result| self.fold(result)).collect();
        (self.form == Form::Reduction).then(folds)?
    }

    /// One result of a reduction as a fold, if it is one.
    pub fn fold(&self, result: usize) -> Option<Fold> {
        let body = self.op.body();
        let yielded = body.terminator().operand(result);
        let [(op, position)] = body.argument(self.input_count + result).uses()[..] else {
            return None;
        };
        let &(combiner, _) = COMBINERS.iter().find(|(name, _)| op.is(name))?;
        (op.result(0) == yielded && yielded.uses().len() == 1)
            .then(|| Fold { combiner, term: op.operand(1 - position) })
    }

    /// The first result as a fold that atomic updates compute exactly, in whatever order.
    pub fn atomic_fold(&self) -> Option<(AtomicKind, Fold)> {
        let fold = self.fold(0).filter(|fold| fold.term.ty().integer_width() == Some(32))?;
        Some((AtomicKind::with_combiner(fold.combiner)?, fold))
    }

    /// The values of the body from which `roots` are computed, and those themselves.
    pub fn dependencies(&self, roots: &[Value]) -> Vec<Value> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), roots.to_vec());
        while let Some(value) = pending.pop() {
            if value.is_defined_inside(self.op) && seen.insert(value) {
                found.push(value);
                let ops = value
                    .defining_op()
                    .into_iter()
                    .flat_map(|op| op.descendants().into_iter().chain([op]));
                pending.extend(ops.flat_map(Op::operands));
            }
        }
        found
    }

    /// The tensors that the body reads for `value`.
    pub fn tensors_behind(&self, value: Value) -> Vec<Value> {
        let tensor = |value: Value| match self.operand_of(value) {
            Some(operand) => Some(self.operands[operand]),
            None => value.defined_by("tensor.extract").map(|read| read.operand(0)),
        };
        let read = self.dependencies(&[value]).into_iter().filter_map(tensor);
        read.filter(|tensor| tensor.ty().is_tensor()).collect()
    }

    /// The operand for which `value` stands, if it is an argument of the body.
    pub fn operand_of(&self, value: Value) -> Option<usize> {
        (value.defining_op().is_none() && value.block() == self.op.body()).then(|| value.number())
    }

    /// Whether `value` of the body changes with loop `dim`.
    pub fn varies_with(&self, value: Value, dim: usize) -> bool {
        self.dependencies(&[value]).into_iter().any(|source| match self.operand_of(source) {
            Some(operand) => self.maps[operand].iter().any(|index| index.uses_dim(dim)),
            None => Self::loop_of(source) == Some(dim),
        })
    }

    /// The loop whose counter `value` is.
    pub fn loop_of(value: Value) -> Option<usize> {
        Some(value.defined_by("linalg.index")?.attr("dim")?.as_int()? as usize)
    }

    /// The tensors that the op takes as operands or reads in its body.
    pub fn tensors(&self) -> Vec<Value> {
        self.operands
            .iter()
            .copied()
            .chain(self.op.captured_values())
            .filter(|value| value.ty().is_tensor())
            .collect()
    }
}

impl Fold {
    /// Whether repeating a term changes nothing, so that every part may start from the initial value.
    pub fn is_idempotent(self) -> bool {
        COMBINERS.contains(&(self.combiner, true))
    }

    /// The type in which to accumulate: long sums of 16-bit floats would lose most of their terms.
    pub fn wide_type(self) -> Type {
        let ty = self.term.ty();
        if self.combiner == "arith.addf" && ty.float_width() == Some(16) {
            ty.context().f32()
        } else {
            ty
        }
    }

    /// The value that changes nothing, for a fold that is not idempotent.
    pub fn identity(self, builder: Builder) -> Value {
        let ty = self.wide_type();
        match self.combiner {
            "arith.addf" => builder.float(ty, -0.0),
            "arith.mulf" => builder.float(ty, 1.0),
            "arith.muli" => builder.int(ty, 1),
            _ => builder.int(ty, 0),
        }
    }

    /// The two factors, if this is a sum of products.
    pub fn factors(self) -> Option<[Value; 2]> {
        let product = match self.combiner {
            "arith.addf" => self.term.defined_by("arith.mulf")?,
            "arith.addi" => self.term.defined_by("arith.muli")?,
            _ => return None,
        };
        Some([product.operand(0), product.operand(1)])
    }
}
