//! The order that a comparator stands for, where it is one of keys.

use std::collections::HashMap;

use mtlc_ir::{Block, Builder, Value};

use crate::{
    analysis::{Outcome, Pair, Relation, Trial},
    tensor::ranks::Ranking,
};

/// The most keys. The trials grow with the power of their number.
const MOST_KEYS: usize = 5;
/// The longest chain of ops from an element to a key.
const DEEPEST: usize = 8;

/// A region that takes two elements of each operand in turn, and says whether the first come first.
pub struct Comparator {
    body: Block,
    /// Values of the first elements, the most important first. The earliest have the lowest ranks.
    pub keys: Vec<(Value, Ranking)>,
    /// Whether it is false for equal keys.
    pub is_strict: bool,
}

impl Comparator {
    /// Reads `body`, if it compares keys one after another, each upwards or downwards. NaN is the
    /// greatest value, as in PyTorch and NumPy, unless the region gives it a place itself.
    pub fn of(body: Block) -> Option<Self> {
        let mut pairs = Vec::new();
        for pair in body.ops().into_iter().filter_map(Pair::of) {
            let is_key =
                |&Pair { values: [a, b], .. }: &Pair| a != b && mirrors(body, [a, b], DEEPEST);
            [pair, pair.reversed()].into_iter().filter(is_key).for_each(|it| it.add_to(&mut pairs));
        }
        if !(1..=MOST_KEYS).contains(&pairs.len()) {
            return None;
        }
        let answer = |relations: &[Relation]| match Trial::run(body, &pairs, relations)[0] {
            Outcome::Truth(holds) => Some(holds),
            _ => None,
        };
        let case = |number: usize| {
            let relation = |key: usize| Relation::ORDERED[number / 3usize.pow(key as u32) % 3];
            let relations = Vec::from_iter((0..pairs.len()).map(relation));
            Some((answer(&relations)?, relations))
        };
        let mut cases =
            (0..3usize.pow(pairs.len() as u32)).map(case).collect::<Option<Vec<_>>>()?;
        let mut keys = Vec::new();
        while cases.iter().any(|(holds, _)| *holds != cases[0].0) {
            let decides = |&(key, is_reversed): &(usize, bool)| {
                let mut unequal =
                    cases.iter().filter(|(_, all)| all[key] != Relation::EQUAL).peekable();
                unequal.peek().is_some()
                    && unequal
                        .all(|(holds, all)| *holds == ((all[key] == Relation::LESS) != is_reversed))
            };
            let (key, is_reversed) =
                (0..pairs.len()).flat_map(|it| [(it, false), (it, true)]).find(decides)?;
            cases.retain(|(_, relations)| relations[key] == Relation::EQUAL);
            let Pair { values: [value, _], is_unsigned } = pairs[key];
            Ranking::words(value.ty())?;
            let [nan_first, number_first] = [[true, false], [false, true]].map(|are_nan| {
                let mut relations = vec![Relation::EQUAL; pairs.len()];
                relations[key] = Relation::NaN(are_nan);
                answer(&relations)
            });
            let is_nan_highest =
                if nan_first == number_first { !is_reversed } else { number_first? };
            keys.push((value, Ranking { is_unsigned, is_reversed, is_nan_highest }));
        }
        (!keys.is_empty()).then(|| Self { body, keys, is_strict: !cases[0].0 })
    }

    /// The rank of key `number`, given an element of each operand.
    pub fn rank(&self, builder: Builder, number: usize, elements: &[Value]) -> Value {
        let (key, ranking) = self.keys[number];
        let twice = elements.iter().flat_map(|&element| [element; 2]);
        let mut mapping: HashMap<Value, Value> =
            self.body.arguments().into_iter().zip(twice).collect();
        for op in self.body.ops().into_iter().filter(|&op| op != self.body.terminator()) {
            builder.copy_mapped(op, &mut mapping);
        }
        ranking.rank(builder, mapping[&key])
    }
}

/// Whether `a` is computed from the first elements alone, as `b` is from the second.
fn mirrors(body: Block, [a, b]: [Value; 2], depth: usize) -> bool {
    if a.block() != body || b.block() != body {
        return a == b;
    }
    match (a.defining_op(), b.defining_op()) {
        (None, None) => a.number() % 2 == 0 && b.number() == a.number() + 1,
        (Some(first), Some(second)) => {
            let operands = first.operands().into_iter().zip(second.operands());
            depth > 0
                && (first.name(), a.number(), a.ty()) == (second.name(), b.number(), b.ty())
                && first.attrs() == second.attrs()
                && first.regions().is_empty()
                && first.operands().len() == second.operands().len()
                && operands.into_iter().all(|(a, b)| mirrors(body, [a, b], depth - 1))
        }
        _ => false,
    }
}
