//! What a body that compares values does, for each order in which those may be.
//!
//! Exporters spell an argmax or a comparator in many ways. Trying every order shows what one means,
//! with no pattern for each spelling.

use std::{cmp::Ordering, collections::HashMap};

use mtlc_ir::{Block, Compare, Op, Value};

/// Two values of a body, whose order a [`Trial`] assumes.
#[derive(Clone, Copy)]
pub struct Pair {
    pub values: [Value; 2],
    /// Whether they are integers that the body compares as unsigned.
    pub is_unsigned: bool,
}

/// How the first value of a pair relates to the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Ordered(Ordering),
    /// Which of them are NaN.
    NaN([bool; 2]),
}

impl Relation {
    pub const LESS: Self = Self::Ordered(Ordering::Less);
    pub const EQUAL: Self = Self::Ordered(Ordering::Equal);
    pub const GREATER: Self = Self::Ordered(Ordering::Greater);
    pub const ORDERED: [Self; 3] = [Self::LESS, Self::EQUAL, Self::GREATER];
}

/// What a value of the body is in a [`Trial`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Truth(bool),
    /// This value, which may be itself.
    Is(Value),
    /// One of this value and another that equals it, as zero does its negative.
    Equals(Value),
}

impl Pair {
    /// The operands of `op`, if it compares two scalars or chooses the greater or the lesser.
    pub fn of(op: Op) -> Option<Self> {
        (op.is("arith.cmpf") || op.is("arith.cmpi") || extreme(op).is_some()).then(|| Self {
            values: [op.operand(0), op.operand(1)],
            is_unsigned: is_unsigned(op) == Some(true),
        })
    }

    pub fn reversed(self) -> Self {
        Self { values: [self.values[1], self.values[0]], ..self }
    }

    /// Adds this pair to `pairs`, unless it is among them.
    pub fn add_to(self, pairs: &mut Vec<Self>) {
        match pairs.iter_mut().find(|known| known.values == self.values) {
            Some(known) => known.is_unsigned |= self.is_unsigned,
            None => pairs.push(self),
        }
    }
}

/// A run of a body in which some pairs have given relations.
pub struct Trial<'a> {
    pairs: &'a [Pair],
    relations: &'a [Relation],
    outcomes: HashMap<Value, Outcome>,
}

impl<'a> Trial<'a> {
    /// What `body` yields.
    pub fn run(body: Block, pairs: &'a [Pair], relations: &'a [Relation]) -> Vec<Outcome> {
        let mut trial = Self { pairs, relations, outcomes: HashMap::new() };
        for op in body.ops() {
            // The values of a pair stand for themselves, however they are computed.
            let is_given = |value: &Value| pairs.iter().any(|pair| pair.values.contains(value));
            if let Some(outcome) = trial.step(op).filter(|_| !is_given(&op.result(0))) {
                trial.outcomes.insert(op.result(0), outcome);
            }
        }
        body.terminator().operands().into_iter().map(|value| trial.outcome(value)).collect()
    }

    fn outcome(&self, value: Value) -> Outcome {
        match value.constant_int().filter(|_| value.ty().integer_width() == Some(1)) {
            Some(bit) => Outcome::Truth(bit != 0),
            None => self.outcomes.get(&value).copied().unwrap_or(Outcome::Is(value)),
        }
    }

    fn step(&self, op: Op) -> Option<Outcome> {
        let operand = |position: usize| self.outcome(op.operand(position));
        let truth = |position: usize| match operand(position) {
            Outcome::Truth(holds) => Some(holds),
            _ => None,
        };
        if let Some((wins, keeps_nan)) = extreme(op) {
            return Some(match self.relation(op)? {
                Relation::EQUAL if op.operand(0).ty().is_float() => {
                    Outcome::Equals(self.value(op.operand(0))?)
                }
                Relation::Ordered(order) => operand(usize::from(order != wins)),
                Relation::NaN([first, _]) => operand(usize::from(first != keeps_nan)),
            });
        }
        Some(Outcome::Truth(match op.name() {
            "arith.select" => return Some(operand(if truth(0)? { 1 } else { 2 })),
            "arith.andi" => truth(0)? & truth(1)?,
            "arith.ori" => truth(0)? | truth(1)?,
            "arith.xori" => truth(0)? ^ truth(1)?,
            "math.isnan" => self.is_nan(self.value(op.operand(0))?)?,
            "arith.cmpi" | "arith.cmpf" => holds(op, self.relation(op)?)?,
            _ => return None,
        }))
    }

    /// A value that compares as `value` does.
    fn value(&self, value: Value) -> Option<Value> {
        match self.outcome(value) {
            Outcome::Is(value) | Outcome::Equals(value) => Some(value),
            Outcome::Truth(_) => None,
        }
    }

    fn is_nan(&self, value: Value) -> Option<bool> {
        self.pairs.iter().zip(self.relations).find_map(|(pair, relation)| {
            let side = pair.values.iter().position(|&known| known == value)?;
            Some(matches!(relation, Relation::NaN(are_nan) if are_nan[side]))
        })
    }

    /// How the operands of `op` relate.
    fn relation(&self, op: Op) -> Option<Relation> {
        let [a, b] = [self.value(op.operand(0))?, self.value(op.operand(1))?];
        if a == b {
            return Some(if self.is_nan(a)? { Relation::NaN([true; 2]) } else { Relation::EQUAL });
        }
        let mut given = self.pairs.iter().zip(self.relations);
        let (pair, &relation) = given.find(|(pair, _)| [[a, b], [b, a]].contains(&pair.values))?;
        let has_its_sign = is_unsigned(op).is_none_or(|it| it == pair.is_unsigned);
        has_its_sign.then_some(match relation {
            _ if pair.values[0] == a => relation,
            Relation::Ordered(order) => Relation::Ordered(order.reverse()),
            Relation::NaN([first, second]) => Relation::NaN([second, first]),
        })
    }
}

/// For a maximum or minimum: the order in which its first operand wins, and whether NaN does.
fn extreme(op: Op) -> Option<(Ordering, bool)> {
    let (kind, variety) = op.name().strip_prefix("arith.")?.split_at_checked(3)?;
    let wins = match kind {
        "max" => Ordering::Greater,
        "min" => Ordering::Less,
        _ => return None,
    };
    Some((wins, variety == "imumf"))
}

/// Whether `op` takes its operands as unsigned, if their sign matters to it.
fn is_unsigned(op: Op) -> Option<bool> {
    use Compare::{Eq, Ne, Uge, Ugt, Ule, Ult};
    match Compare::of(op) {
        Some(Eq | Ne) => None,
        Some(predicate) => Some(matches!(predicate, Ult | Ule | Ugt | Uge)),
        None => Some(op.name().ends_with("ui")),
    }
}

/// The result of the comparison `op`.
fn holds(op: Op, relation: Relation) -> Option<bool> {
    let name = match Compare::of(op) {
        Some(predicate) => format!("{predicate:?}").to_lowercase(),
        None => (*Compare::OF_FLOATS.get(op.int("predicate")? as usize)?).to_owned(),
    };
    let Relation::Ordered(order) = relation else {
        return Some(name == "true" || name.starts_with('u'));
    };
    Some(match &name[name.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => name == "true" || name == "ord",
    })
}
