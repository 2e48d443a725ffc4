//! A map from small numbers whose copies share their parts. A branch of the kernel copies it for
//! nothing, and a join costs only as much as the branches differ.

use std::{array, rc::Rc};

const BITS: u32 = 3;
const WIDTH: usize = 1 << BITS;

#[derive(Clone)]
pub struct Trie<T> {
    root: Link<T>,
    levels: u32,
}

type Link<T> = Option<Rc<Part<T>>>;

#[derive(Clone)]
enum Part<T> {
    Leaf(T),
    Fork([Link<T>; WIDTH]),
}

/// What becomes of a key that only one of two maps has.
#[derive(Clone, Copy, PartialEq)]
pub enum Lone {
    Kept,
    Dropped,
}

impl<T: Copy> Trie<T> {
    /// A map for the keys below `end`.
    pub fn new(end: usize) -> Self {
        Self { root: None, levels: end.next_power_of_two().ilog2().div_ceil(BITS) }
    }

    pub fn get(&self, key: usize) -> Option<T> {
        let (mut part, mut level) = (self.root.as_deref()?, self.levels);
        loop {
            match part {
                Part::Leaf(value) => return Some(*value),
                Part::Fork(links) => {
                    level -= 1;
                    part = links[(key >> (BITS * level)) % WIDTH].as_deref()?;
                }
            }
        }
    }

    pub fn set(&mut self, key: usize, value: T) {
        assert!(key >> (BITS * self.levels) == 0, "the key is below the map's end");
        let mut link = &mut self.root;
        for level in (0..self.levels).rev() {
            let part = link.get_or_insert_with(|| Rc::new(Part::Fork(Default::default())));
            let Part::Fork(links) = Rc::make_mut(part) else { unreachable!("leaves are last") };
            link = &mut links[(key >> (BITS * level)) % WIDTH];
        }
        *link = Some(Rc::new(Part::Leaf(value)));
    }

    /// Combines two maps with the same end. `both` is not asked about entries that they share.
    pub fn merge(&self, other: &Self, lone: Lone, mut both: impl FnMut(usize, T, T) -> T) -> Self {
        Self { root: merge(&self.root, &other.root, 0, lone, &mut both), levels: self.levels }
    }
}

fn merge<T: Copy>(
    first: &Link<T>,
    second: &Link<T>,
    key: usize,
    lone: Lone,
    both: &mut impl FnMut(usize, T, T) -> T,
) -> Link<T> {
    let (Some(a), Some(b)) = (first, second) else {
        return first.as_ref().or(second.as_ref()).filter(|_| lone == Lone::Kept).cloned();
    };
    if Rc::ptr_eq(a, b) {
        return first.clone();
    }
    Some(Rc::new(match (&**a, &**b) {
        (Part::Leaf(a), Part::Leaf(b)) => Part::Leaf(both(key, *a, *b)),
        (Part::Fork(a), Part::Fork(b)) => {
            Part::Fork(array::from_fn(|at| merge(&a[at], &b[at], key * WIDTH + at, lone, both)))
        }
        _ => unreachable!("both maps have the same levels"),
    }))
}
