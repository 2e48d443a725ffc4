//! A value in every thread of a threadgroup.

use std::rc::Rc;

use crate::range::Operator;

#[derive(Clone, PartialEq)]
pub enum Lanes {
    Same(u32),
    /// Unknown, but equal in all threads.
    Uniform,
    Each(Rc<[Option<u32>]>),
    Unknown,
}

impl Lanes {
    pub fn from_fn(threads: usize, lane: impl FnMut(usize) -> Option<u32>) -> Self {
        Self::Each((0..threads).map(lane).collect())
    }

    pub fn get(&self, thread: usize) -> Option<u32> {
        match self {
            Self::Same(bits) => Some(*bits),
            Self::Each(lanes) => lanes[thread],
            Self::Uniform | Self::Unknown => None,
        }
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self, Self::Same(_) | Self::Uniform)
    }

    /// How much work it is to go through.
    pub fn cost(&self) -> usize {
        if let Self::Each(lanes) = self { lanes.len() } else { 1 }
    }

    /// A value of which nothing is known but whether the threads agree on it.
    pub fn blurred(is_uniform: bool) -> Self {
        if is_uniform { Self::Uniform } else { Self::Unknown }
    }

    pub fn binary(operator: Operator, a: &Self, b: &Self) -> Self {
        match (a, b) {
            (Self::Same(a), Self::Same(b)) => Self::Same(operator.apply(*a, *b)),
            (Self::Each(lanes), Self::Each(_) | Self::Same(_))
            | (Self::Same(_), Self::Each(lanes)) => {
                Self::from_fn(lanes.len(), |it| Some(operator.apply(a.get(it)?, b.get(it)?)))
            }
            _ => Self::blurred(a.is_uniform() && b.is_uniform()),
        }
    }

    pub fn select(condition: &Self, then: &Self, otherwise: &Self) -> Self {
        let chosen = |bits| if bits == 0 { otherwise } else { then };
        match condition {
            Self::Same(bits) => chosen(*bits).clone(),
            Self::Each(lanes) => Self::from_fn(lanes.len(), |it| chosen(lanes[it]?).get(it)),
            _ => Self::blurred([condition, then, otherwise].into_iter().all(Self::is_uniform)),
        }
    }
}
