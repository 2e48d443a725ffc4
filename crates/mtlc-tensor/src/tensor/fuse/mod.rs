//! Decides which generics of a block are computed together.
//!
//! A generic is either *inlined*, which means that each consumer computes the elements it needs, or
//! a *member* of one group, which becomes a dispatch. An op joins a group if the thread that holds
//! an element of each member holds all that the op needs of them for one element of its own.

mod groups;
mod inlining;
mod pairs;
mod siblings;
mod unpacking;

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Op, Value,
    conventions::{INLINE, NORM, STORE},
    shaped::is_tensor_reshape,
};

pub use self::groups::Group;
use self::inlining::{Effort, work};
use super::limits;
use crate::analysis::{Analysis, Form};

/// The most stored tensors behind an inlined op.
const MOST_INLINED_SOURCES: usize = 6;
/// The most ops, counted with repeats, behind an inlined op.
const MOST_INLINED_OPS: usize = 64;
/// The decision for one block.
#[derive(Default)]
pub struct Fusion {
    pub groups: Vec<Group>,
    pub inlined: HashSet<Op>,
    /// The results of members that something outside their group needs.
    pub stored: HashSet<Value>,
}

/// What the products of a block whose number of rows is dynamic are fused for.
#[derive(Clone, Copy, PartialEq)]
pub enum DynamicRows {
    Few,
    Many,
}

/// Fuses the generics of `block`. A round that takes back its inlining of some ops only serves to
/// find them all, and the next starts over without inlining those.
pub fn fuse(block: Block, rows: DynamicRows) -> Fusion {
    if rows == DynamicRows::Few {
        siblings::mark_norms(block);
    }
    let mut never_inlined = HashSet::new();
    loop {
        let known = never_inlined.len();
        let mut fuser = Fuser {
            block,
            analysis: Analysis::new(block),
            fusion: Fusion::default(),
            efforts: HashMap::new(),
            group_of: HashMap::new(),
            never_inlined: &mut never_inlined,
            dynamic_rows: rows,
            products: HashMap::new(),
            followers: HashMap::new(),
        };
        block.ops().into_iter().for_each(|op| fuser.place(op));
        if fuser.never_inlined.len() == known {
            return fuser.fusion;
        }
    }
}

struct Fuser<'a> {
    block: Block,
    analysis: Analysis,
    fusion: Fusion,
    /// For each inlined op.
    efforts: HashMap<Op, Effort>,
    group_of: HashMap<Op, usize>,
    /// The ops that gave a consumer more tensors than a dispatch can bind, when they were inlined.
    never_inlined: &'a mut HashSet<Op>,
    dynamic_rows: DynamicRows,
    /// The latest group of products of some rows.
    products: HashMap<siblings::Rows, usize>,
    /// For a group of sibling products, the latest group of maps that read its results.
    followers: HashMap<usize, usize>,
}

/// Whether `op` is inlined whatever that costs.
fn must_inline(op: Op) -> bool {
    op.has_attr(INLINE) || op.has_attr(NORM)
}

impl Fuser<'_> {
    fn place(&mut self, op: Op) {
        let Some(generic) = self.analysis.generic(op) else {
            if !is_tensor_reshape(op) {
                let tensors = op.used_values().filter(|value| value.ty().is_tensor());
                let sources = self.effort(&tensors.collect::<Vec<_>>()).sources;
                self.store(&sources, None);
            }
            return;
        };
        let tensors = generic.tensors();
        let mut effort = self.effort(&tensors);
        effort.work += work(op);
        effort.ops += 1;
        if !limits::can_bind(effort.sources.iter().copied().chain(op.results()))
            && let Some(widest) = self.widest_inlined(&tensors)
        {
            self.never_inlined.insert(widest);
            self.fusion.inlined.remove(&widest);
            self.efforts.remove(&widest);
            self.place(widest);
            self.update_efforts(&tensors, &mut HashSet::new());
            return self.place(op);
        }

        let is_small =
            effort.sources.len() <= MOST_INLINED_SOURCES && effort.ops <= MOST_INLINED_OPS;
        let reads = (generic.form == Form::Map
            && generic.has_alike_results()
            && is_small
            && !op.has_attr(STORE)
            && !self.never_inlined.contains(&op))
        .then(|| self.reads_per_element(op))
        .flatten();
        let only_moves = reads.is_some() && effort.work == 0;
        if !must_inline(op) && !only_moves {
            let is_cheap = self.is_cheap(op, &effort) || unpacking::unpacks(op, &effort);
            let group = self.group_to_join(&generic, &effort.sources);
            if group.is_some() || !reads.is_some_and(|reads| reads <= 1 || is_cheap) {
                let group =
                    group.unwrap_or_else(|| self.group_of_siblings(&generic, &effort.sources));
                self.add_member(group, op, &effort.sources);
                return;
            }
        }
        self.fusion.inlined.insert(op);
        self.efforts.insert(op, effort);
    }
}
