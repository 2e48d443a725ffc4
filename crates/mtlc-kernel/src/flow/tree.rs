//! The statements.

use std::collections::HashMap;

use mtlc_ir::{Op, Value};

use crate::{
    integers::Evaluator,
    lower::memory::{Access, VECTOR_LANES, split_vectors},
};

/// An `index` has 32 bits by now.
pub(super) const EVALUATOR: Evaluator = Evaluator { index_width: 32 };

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Value(Value),
    /// An integer constant.
    Bits(u64),
}

pub(crate) struct Sequence {
    pub nodes: Vec<Node>,
    pub end: Jump,
}

pub(crate) enum Node {
    Op(Op),
    Choice(Box<Choice>),
    Loop(Box<Loop>),
    /// A `memref.generic_atomic_rmw`, and what computes its new value.
    Exchange(Op, Box<Sequence>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// All paths have jumped before they get here.
    Nowhere,
    Return,
    /// These two are about the innermost loop.
    Break,
    Continue,
    /// What follows the node that holds the sequence.
    Next,
}

#[derive(Clone)]
pub(crate) struct Jump {
    pub target: Target,
    /// The results or carried values of the target, and what they become, all at once.
    pub copies: Vec<(Value, Source)>,
}

/// An `scf.if` or `scf.index_switch` with an arm for each region, or an `scf.condition` as an `if`.
pub(crate) struct Choice {
    pub op: Op,
    pub arms: Vec<Sequence>,
    pub results: Vec<Value>,
}

/// An `scf.while`, or an `scf.for`, which has clauses of its own.
pub(crate) struct Loop {
    pub op: Op,
    /// The carried values, and what they start as.
    pub initial: Vec<(Value, Source)>,
    /// A condition before each turn, and its value if the loop goes on.
    pub test: Option<(Formula, bool)>,
    /// The carried value that the test is about, and what it becomes after each turn.
    pub step: Option<(Value, Formula)>,
    pub body: Sequence,
    pub results: Vec<Value>,
    /// What results are if the loop ends by its test: a carried value, or what no turn changes.
    pub at_end: Vec<(Value, Source)>,
}

/// Ops that are written once more in a clause, where they must be one expression.
pub(crate) struct Formula {
    pub ops: Vec<Op>,
    pub inputs: Vec<Value>,
    pub value: Value,
}

/// The values that others stand for.
#[derive(Default)]
pub(crate) struct Aliases(HashMap<Value, Source>);

impl Aliases {
    pub fn resolve(&self, value: Value) -> Source {
        let constant = || EVALUATOR.constant(value).map_or(Source::Value(value), Source::Bits);
        self.0.get(&value).copied().unwrap_or_else(constant)
    }

    pub(super) fn resolve_all(&self, values: &[Value]) -> Vec<Source> {
        values.iter().map(|&value| self.resolve(value)).collect()
    }

    pub(super) fn add(&mut self, values: impl IntoIterator<Item = Value>, sources: &[Source]) {
        self.0.extend(values.into_iter().zip(sources.iter().copied()));
    }

    /// What the emitter may read where it writes `op`.
    pub(super) fn inputs(&self, op: Op) -> impl Iterator<Item = Value> {
        let split =
            |access: Access| [2, VECTOR_LANES].map(|lanes| split_vectors(access.index(), lanes));
        let parts = Access::of(op).into_iter().flat_map(split);
        let parts = parts.flat_map(|(vectors, rest)| vectors.into_iter().chain(rest));
        op.operands().into_iter().chain(parts).flat_map(|value| self.resolve(value).value())
    }
}

impl Source {
    pub fn value(self) -> Option<Value> {
        let Self::Value(value) = self else { return None };
        Some(value)
    }

    pub fn bits(self) -> Option<u64> {
        let Self::Bits(bits) = self else { return None };
        Some(bits)
    }
}

impl Jump {
    pub(super) fn bare(target: Target) -> Self {
        Self { target, copies: Vec::new() }
    }

    pub(super) fn sources(&self) -> Vec<Source> {
        self.copies.iter().map(|&(_, source)| source).collect()
    }
}

impl Sequence {
    /// Visits each jump that leaves it, or a choice in it.
    pub(super) fn each_jump(&mut self, visit: &mut impl FnMut(&mut Jump)) {
        for node in &mut self.nodes {
            if let Node::Choice(choice) = node {
                choice.arms.iter_mut().for_each(|arm| arm.each_jump(visit));
            }
        }
        visit(&mut self.end);
    }
}

/// The arguments of a loop's first block, without the counter of an `scf.for`.
pub(super) fn carried(op: Op) -> Vec<Value> {
    op.body().arguments().split_off(op.is("scf.for").into())
}

impl Loop {
    /// What the clauses read in every turn.
    pub(super) fn clause_inputs(&self, aliases: &Aliases) -> Vec<Value> {
        if self.op.is("scf.for") {
            let bounds = aliases.resolve_all(&self.op.operands()[..3]);
            return bounds.into_iter().flat_map(Source::value).collect();
        }
        let formulas = self.test.iter().map(|it| &it.0).chain(self.step.iter().map(|it| &it.1));
        formulas.flat_map(|formula| formula.inputs.iter().copied()).collect()
    }
}
