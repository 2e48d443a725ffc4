//! Proves that a threadgroup overwrites a whole array, by computing the index of every store for
//! every thread.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Op, Value, conventions};

use crate::lower::{
    bits,
    memory::{self, Access, Space},
};

/// The most values that are computed for one kernel. What is not proved by then counts as untrue.
const BUDGET: u32 = 4_000_000;

pub(super) struct Prover {
    threads: [u32; 3],
    thread: [u32; 3],
    /// The counters of the loops around the present store.
    counters: HashMap<Value, i64>,
    budget: u32,
}

impl Prover {
    pub fn new(threads: [u32; 3]) -> Self {
        Self { threads, thread: [0; 3], counters: HashMap::new(), budget: BUDGET }
    }

    /// The threadgroup arrays in which `stretch`, ops of one block that all threads run, stores
    /// every element without reading any.
    pub fn overwritten(&mut self, stretch: &[Op]) -> Vec<Value> {
        let (mut roots, mut read) = (Vec::new(), HashSet::new());
        let mut stores: HashMap<Value, Vec<(Op, Access)>> = HashMap::new();
        for &outer in stretch {
            for access in std::iter::once(outer).chain(outer.descendants()).filter_map(Access::of) {
                let root = access.memory();
                if access.reads() {
                    read.insert(memory::root_of(root));
                } else if Space::of_root(root) == Space::Threadgroup {
                    roots.extend((!stores.contains_key(&root)).then_some(root));
                    stores.entry(root).or_default().push((outer, access));
                }
            }
        }
        roots.retain(|root| !read.contains(root) && self.covers(*root, &stores[root]));
        roots
    }

    /// Each of `stores` comes with the outermost op around it.
    fn covers(&mut self, root: Value, stores: &[(Op, Access)]) -> bool {
        let (mut stored, [x, y, z]) = (HashSet::new(), self.threads);
        for &(outer, store) in stores {
            let mut path: Vec<Op> = store.op.ancestors().take_while(|&op| op != outer).collect();
            path.push(outer);
            path.reverse();
            for number in 0..x.saturating_mul(y).saturating_mul(z) {
                self.thread = [number % x, number / x % y, number / x / y];
                if self.run(&path, store, &mut stored).is_none() {
                    break;
                }
            }
        }
        root.ty().element_count().is_some_and(|count| (0..count).all(|at| stored.contains(&at)))
    }

    /// Adds the elements that the present thread is sure to store by following `path`, the ops from
    /// the outermost one to `store`.
    fn run(&mut self, path: &[Op], store: Access, stored: &mut HashSet<i64>) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        let &[op, inner, ..] = path else {
            let first = self.evaluate(store.index())?;
            stored.extend(first..first + store.lanes());
            return Some(());
        };
        match op.name() {
            "scf.if" => {
                let is_taken = (self.evaluate(op.operand(0))? != 0) == (inner.block() == op.body());
                if is_taken { self.run(&path[1..], store, stored) } else { Some(()) }
            }
            "scf.for" => {
                let [lower, upper, step] = [0, 1, 2].map(|bound| self.evaluate(op.operand(bound)));
                let step = step.filter(|&step| step > 0)? as usize;
                let counter = op.body().argument(0);
                let outcome = (lower?..upper?).step_by(step).try_for_each(|value| {
                    self.counters.insert(counter, value);
                    self.run(&path[1..], store, stored)
                });
                self.counters.remove(&counter);
                outcome
            }
            _ => None,
        }
    }

    /// An integer that depends only on constants, the thread and counters. It must have 32 bits or
    /// more and stay in `0..=i32::MAX`, so that neither sign nor width matters; or be a comparison.
    fn evaluate(&mut self, value: Value) -> Option<i64> {
        self.budget = self.budget.checked_sub(1)?;
        let Some(op) = value.defining_op() else { return self.counters.get(&value).copied() };
        if bits::width(value.ty())? < 32 && !op.is("arith.cmpi") {
            return None;
        }
        let result = match (op.name(), &op.operands()[..]) {
            ("arith.constant", _) => value.constant_int()?,
            ("gpu.thread_id", _) => self.thread[conventions::dimension(op)].into(),
            ("arith.index_cast" | "arith.index_castui", &[source])
                if bits::width(source.ty())? >= 32 =>
            {
                self.evaluate(source)?
            }
            (name, &[lhs, rhs]) if op.dialect() == "arith" && bits::width(lhs.ty())? >= 32 => {
                let (lhs, rhs) = (self.evaluate(lhs)?, self.evaluate(rhs)?);
                match name {
                    "arith.addi" => lhs + rhs,
                    "arith.subi" => lhs - rhs,
                    "arith.muli" => lhs * rhs,
                    "arith.divui" | "arith.divsi" => lhs.checked_div(rhs)?,
                    "arith.remui" | "arith.remsi" => lhs.checked_rem(rhs)?,
                    "arith.shli" if rhs < 32 => lhs << rhs,
                    "arith.shrui" | "arith.shrsi" if rhs < 32 => lhs >> rhs,
                    "arith.andi" => lhs & rhs,
                    "arith.ori" => lhs | rhs,
                    "arith.xori" => lhs ^ rhs,
                    "arith.cmpi" => compare(op.int("predicate")?, lhs, rhs).into(),
                    _ => return None,
                }
            }
            _ => return None,
        };
        (0..=i32::MAX.into()).contains(&result).then_some(result)
    }
}

/// `arith.cmpi` on numbers that are not negative.
fn compare(predicate: i64, lhs: i64, rhs: i64) -> bool {
    match predicate {
        0 => lhs == rhs,
        1 => lhs != rhs,
        2 | 6 => lhs < rhs,
        3 | 7 => lhs <= rhs,
        4 | 8 => lhs > rhs,
        _ => lhs >= rhs,
    }
}
