//! A kernel as one function in SSA form, with only its 32-bit integers, its truth values and its
//! accesses to cleared variables.

use std::{collections::HashMap, ops};

use rspirv::spirv::Word;

use crate::{
    known::Buffers,
    range::{Operator, Range},
};

/// The place of a node.
pub type Value = usize;
/// The result of an instruction in the SPIR-V, and the place of one of its operands.
pub type Site = (Word, usize);

#[derive(Default)]
pub struct Outline {
    pub nodes: Vec<Node>,
    /// Equal computations are one node, so a test of one also tells about the other.
    pub shared_nodes: HashMap<Node, Value>,
    /// Each comes after all that lead to it other than by a loop. Threads end in the last.
    pub blocks: Vec<Block>,
    pub cleared: Vec<Cleared>,
    /// The indices into the arrays of threads, other than constants.
    pub own_indices: Vec<Value>,
    pub threadgroup_size: [u32; 3],
}

impl Outline {
    /// How `next` is made of `counter`, if that takes one operation.
    pub fn step_of(&self, counter: Value, next: Value) -> Option<(Operator, Value)> {
        use Operator::{Add, Multiply};
        match self.nodes[next] {
            Node::Binary(operator, it, step) if it == counter => Some((operator, step)),
            Node::Binary(operator @ (Add | Multiply), step, it) if it == counter => {
                Some((operator, step))
            }
            _ => None,
        }
    }

    /// What budgets are measured in.
    pub fn size(&self) -> usize {
        let moves = |block: &Block| block.edges.iter().map(|it| 1 + it.moves.len()).sum::<usize>();
        self.blocks.iter().map(|block| block.steps.len() + moves(block)).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u32),
    /// The thread's place in its threadgroup along an axis, or without one its number.
    Thread(Option<usize>),
    /// A scalar of another built-in, or of the push constants.
    Input {
        variable: Word,
        scalar: u64,
        range: Range,
        is_uniform: bool,
    },
    Length(Buffers),
    /// Any number in the range, for each thread its own.
    Opaque(Range),
    /// From memory that no thread changes. All threads get the same if they agree on `address`.
    Loaded {
        address: Value,
    },
    Binary(Operator, Value, Value),
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    /// The edges into `block` bring it at `place` in their moves.
    Phi {
        block: usize,
        place: usize,
    },
}

#[derive(Default)]
pub struct Block {
    pub phis: Vec<Value>,
    pub steps: Vec<Step>,
    /// A thread takes exactly one, unless the block is the last.
    pub edges: Vec<Edge>,
    /// How many of its instructions in the SPIR-V do more than move a value.
    pub weight: usize,
    /// The loop that starts here.
    pub repeats: Option<Loop>,
}

pub struct Loop {
    /// That of its header in the SPIR-V.
    pub label: Word,
    /// Whether the source wants it unrolled, if it says.
    pub unrolls: Option<bool>,
    /// The block with the way back. No later one is a part of the loop.
    pub last: usize,
    /// Those that are first computed in it.
    pub nodes: ops::Range<Value>,
}

pub struct Edge {
    pub condition: Value,
    pub target: usize,
    pub moves: Vec<Value>,
}

pub enum Step {
    Compute(Value),
    /// Asks what holds of `value` here, and whether it is below a runtime array's `length`.
    Ask {
        site: Site,
        value: Value,
        length: Option<Value>,
    },
    Read(Access),
    Write(Access),
    /// The variable at this place in [`Outline::cleared`] becomes zero.
    Clear(usize),
    /// All threads of the threadgroup wait, and see each other's writes to its memory.
    Barrier,
}

/// A variable that starts as zero. Its scalars are numbered in the order of its type.
pub struct Cleared {
    pub variable: Word,
    pub scalars: usize,
    pub is_threadgroup: bool,
}

/// A run of the scalars of a cleared variable.
pub struct Access {
    /// A place in [`Outline::cleared`].
    pub variable: usize,
    /// The first scalar, if all indices are zero.
    pub start: usize,
    pub scalars: usize,
    pub indices: Vec<Index>,
}

/// Nothing is accessed unless it is below `length`.
#[derive(Clone, Copy)]
pub struct Index {
    pub value: Value,
    pub site: Site,
    pub length: u64,
    /// In scalars.
    pub stride: u64,
}
