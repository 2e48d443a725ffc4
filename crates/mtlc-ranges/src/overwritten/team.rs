//! The threads that may be at one place, and what they are sure to have written by then.

use std::{array, ops::Range, rc::Rc};

use super::lanes::Lanes;
use crate::{
    budget::Budget,
    trie::{Lone, Trie},
};

pub const MAX_THREADS: usize = 1024;

/// A set of threads.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Threads([u64; MAX_THREADS / 64]);

impl Threads {
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let words = (0..self.0.len()).filter(move |&word| self.0[word] != 0);
        words.flat_map(|word| 64 * word..64 * (word + 1)).filter(move |&it| self.contains(it))
    }

    pub fn contains(&self, thread: usize) -> bool {
        self.0[thread / 64] >> (thread % 64) & 1 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }
}

impl FromIterator<usize> for Threads {
    fn from_iter<I: IntoIterator<Item = usize>>(threads: I) -> Self {
        let mut set = Self::default();
        threads.into_iter().for_each(|thread| set.0[thread / 64] |= 1 << (thread % 64));
        set
    }
}

/// A set of scalars of memory, as words of bits.
#[derive(Clone)]
struct Cells(Trie<u64>);

impl Cells {
    /// The place and the bits of each word that has some of `cells`.
    fn words(cells: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        (cells.start / 64..cells.end.div_ceil(64)).map(move |word| {
            let below = |end: usize| ((1u128 << end.saturating_sub(64 * word).min(64)) - 1) as u64;
            (word, below(cells.end) & !below(cells.start))
        })
    }

    fn word(&self, word: usize) -> u64 {
        self.0.get(word).unwrap_or(0)
    }

    fn common(&self, other: &Self, budget: &Budget) -> Self {
        Self(self.0.merge(&other.0, Lone::Dropped, |_, a, b| {
            budget.spend(4);
            a & b
        }))
    }
}

#[derive(Clone)]
pub struct Team {
    pub threads: Threads,
    /// Unless this is set, either all threads of the threadgroup are here or none.
    pub is_apart: bool,
    /// What they bring to the phis of their block.
    pub moves: Vec<Lanes>,
    /// What each has written itself.
    own: Rc<Vec<Cells>>,
    /// What any has written before a barrier.
    shared: Cells,
    /// Whether that includes all of `own`.
    is_all_shared: bool,
}

impl Team {
    pub fn new(threads: usize, cells: usize) -> Self {
        let none = Cells(Trie::new(cells.div_ceil(64)));
        Self {
            threads: (0..threads).collect(),
            is_apart: false,
            moves: Vec::new(),
            own: Rc::new(vec![none.clone(); threads]),
            shared: none,
            is_all_shared: true,
        }
    }

    /// Whether `thread` is sure to find `cells` written.
    pub fn finds(&self, thread: usize, cells: Range<usize>) -> bool {
        Cells::words(cells).all(|(word, bits)| {
            let missing = bits & !self.shared.word(word);
            missing == 0 || missing & !self.own[thread].word(word) == 0
        })
    }

    /// Whether all threads are known to find `cells` written, without asking each.
    pub fn all_find(&self, cells: Range<usize>) -> bool {
        match self.own.len() {
            1 => self.finds(0, cells),
            _ => Cells::words(cells).all(|(word, bits)| bits & !self.shared.word(word) == 0),
        }
    }

    /// Says whether that is news.
    pub fn write(&mut self, thread: usize, cells: Range<usize>) -> bool {
        let is_new = !self.finds(thread, cells.clone());
        if is_new {
            let own = &mut Rc::make_mut(&mut self.own)[thread];
            Cells::words(cells).for_each(|(word, bits)| own.0.set(word, own.word(word) | bits));
            self.is_all_shared = false;
        }
        is_new
    }

    /// For memory that no barrier shares.
    pub fn forget(&mut self, cells: Range<usize>) {
        for own in Rc::make_mut(&mut self.own) {
            Cells::words(cells.clone())
                .for_each(|(word, bits)| own.0.set(word, own.word(word) & !bits));
        }
    }

    /// A thread that has left, or waits elsewhere, may have written nothing.
    pub fn pass_barrier(&mut self, budget: &Budget) {
        if self.is_apart || self.is_all_shared {
            return;
        }
        for own in self.own.iter() {
            self.shared.0 = self.shared.0.merge(&own.0, Lone::Kept, |_, a, b| {
                budget.spend(4);
                a | b
            });
        }
        self.is_all_shared = true;
    }

    /// The team at a place to which these two lead.
    pub fn join(self, other: Self, budget: &Budget) -> Self {
        let (count, is_apart) = (self.own.len(), self.is_apart || other.is_apart);
        let sides = |thread| (self.threads.contains(thread), other.threads.contains(thread));
        let join_moves = |(a, b): (&Lanes, &Lanes)| match (a, b) {
            (Lanes::Same(x), Lanes::Same(y)) if x == y => a.clone(),
            _ if a.is_uniform() && b.is_uniform() && !is_apart => Lanes::Uniform,
            (Lanes::Uniform | Lanes::Unknown, Lanes::Uniform | Lanes::Unknown) => Lanes::Unknown,
            _ => {
                budget.spend(count);
                Lanes::from_fn(count, |thread| match sides(thread) {
                    (true, true) => a.get(thread).filter(|&it| Some(it) == b.get(thread)),
                    (true, false) => a.get(thread),
                    (false, _) => b.get(thread),
                })
            }
        };
        let join_own = |thread: usize| match sides(thread) {
            (true, true) => self.own[thread].common(&other.own[thread], budget),
            (true, false) => self.own[thread].clone(),
            (false, _) => other.own[thread].clone(),
        };
        let own = if Rc::ptr_eq(&self.own, &other.own) {
            Rc::clone(&self.own)
        } else {
            budget.spend(count);
            Rc::new((0..count).map(join_own).collect())
        };
        Self {
            threads: self.threads.union(other.threads),
            is_apart,
            moves: self.moves.iter().zip(&other.moves).map(join_moves).collect(),
            own,
            shared: self.shared.common(&other.shared, budget),
            is_all_shared: self.is_all_shared && other.is_all_shared && !is_apart,
        }
    }
}
