//! The sizes to which axes broadcast.
//!
//! A mask of one dynamic length is added to scores of another. Either might be one, so both would be
//! read through lookups, which hide the attention from the passes. But the product that follows needs
//! the sum to be as long as the scores, and that settles which of the two may be repeated.

use super::{Atom, Size, TABLE};

/// How many broadcasts back a size is followed.
const DEEPEST: u32 = 4;

impl Size {
    /// The size to which two axes broadcast, given that they do.
    pub fn broadcast_with(self, other: Self) -> Self {
        let ([a, b], [c, d]) = (self.bounds(), other.bounds());
        match () {
            () if self.absorbs(other) => self,
            () if other.absorbs(self) => other,
            () => Self::of_pair(Atom::Broadcast, self, other, [a.min(c), b.max(d)]),
        }
    }

    fn absorbs(self, other: Self) -> bool {
        self.equals(1) == 0
            || self.sources(DEEPEST).contains(&other)
            || TABLE.with_borrow(|table| table.absorbed.contains(&(self, other)))
    }

    /// This size, and those from whose broadcast it comes.
    fn sources(self, depth: u32) -> Vec<Self> {
        match self.atom() {
            Some(Atom::Broadcast(a, b)) if depth > 0 => {
                [vec![self], a.sources(depth - 1), b.sources(depth - 1)].concat()
            }
            _ => vec![self],
        }
    }

    /// Notes that every call fails unless this equals `other`.
    pub fn learn_equal(self, other: Self) {
        for (whole, part) in [(self, other), (other, self)] {
            let sources = whole.sources(DEEPEST);
            if sources[1..].contains(&part) {
                let pairs = sources[1..].iter().map(|&source| (part, source));
                TABLE.with_borrow_mut(|table| table.absorbed.extend(pairs));
            }
        }
    }

    /// Whether anything was learned that earlier nodes could have used. If so, the values that were
    /// computed for sizes are forgotten, since those nodes are about to be translated again.
    pub fn start_again() -> bool {
        TABLE.with_borrow_mut(|table| {
            let has_learned = !table.absorbed.is_empty();
            table.computed.retain(|_, _| !has_learned);
            has_learned
        })
    }

    /// The other number, if this is the lesser of `one` and another.
    pub fn capped_from(self, one: Self) -> Option<Self> {
        match self.atom()? {
            Atom::Min(a, other) | Atom::Min(other, a) if a == one => Some(other),
            _ => None,
        }
    }
}
