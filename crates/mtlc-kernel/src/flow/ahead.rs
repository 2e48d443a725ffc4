//! Follows a path from a `yield` for as long as its constants decide where it goes.

use std::collections::HashMap;

use mtlc_ir::{Op, Value};

use super::tree::{Aliases, EVALUATOR, Source, Target};
use crate::integers::can_run_anywhere;

/// The most ops that are followed within one block.
const MAX_OPS: usize = 256;
/// The most arithmetic on the way, which is repeated before the jump as far as that needs it.
const MAX_REPEATS: usize = 16;

/// A value, as seen from the end of an op.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Seen {
    Result(usize),
    /// A constant, and whether the path's own `yield` had a part in it.
    Bits(u64, bool),
    /// It has been computed by then, or is on the way from such values, as a counter's next one is.
    Value(Value),
    Unknown,
}

#[derive(Clone)]
struct Outcome {
    ops: Vec<Op>,
    target: Target,
    values: Vec<Seen>,
    /// Whether the path's own constants decided a test on the way, which a jump would spare.
    skips_test: bool,
}

/// A jump that does as much as a `yield`.
pub(super) struct Shortcut {
    /// What must be computed before it.
    pub ops: Vec<Op>,
    pub target: Target,
    pub sources: Vec<Source>,
}

/// Remembers what follows each op whose results are certain constants, so that the arms of a deep
/// nest share their way out.
#[derive(Default)]
pub(super) struct Scout(HashMap<(Op, Vec<Seen>), Option<Outcome>>);

/// A path within one block, and the arms that it enters from there.
struct Path<'a> {
    aliases: &'a Aliases,
    known: HashMap<Value, Seen>,
    ops: Vec<Op>,
    skips_test: bool,
}

impl Scout {
    /// For the arm that ends `op` with these `results`.
    pub fn shortcut(&mut self, aliases: &Aliases, op: Op, results: &[Source]) -> Option<Shortcut> {
        results.iter().find_map(|result| result.bits())?;
        let results: Vec<Seen> = results.iter().map(|&it| Seen::of(it, true)).collect();
        let outcome = self.after(aliases, op, &results).filter(|it| it.skips_test)?;
        let source = |seen| match seen {
            Seen::Bits(bits, _) => Some(Source::Bits(bits)),
            Seen::Value(value) => Some(Source::Value(value)),
            Seen::Result(_) | Seen::Unknown => None,
        };
        let sources = outcome.values.into_iter().map(source).collect::<Option<_>>()?;
        let ops = if outcome.target == Target::Return { Vec::new() } else { outcome.ops };
        Some(Shortcut { ops, target: outcome.target, sources })
    }

    fn after(&mut self, aliases: &Aliases, op: Op, results: &[Seen]) -> Option<Outcome> {
        let general = |(number, &seen)| match seen {
            Seen::Bits(..) => seen,
            _ => Seen::Result(number),
        };
        let key = (op, results.iter().enumerate().map(general).collect::<Vec<_>>());
        let mut outcome = self.0.get(&key).cloned().unwrap_or_else(|| {
            let known = op.results().into_iter().zip(key.1.iter().copied()).collect();
            let outcome =
                self.follow(Path { aliases, known, ops: Vec::new(), skips_test: false }, op);
            self.0.insert(key, outcome.clone());
            outcome
        })?;
        for value in &mut outcome.values {
            if let Seen::Result(number) = *value {
                *value = results[number];
            }
        }
        Some(outcome)
    }

    fn follow(&mut self, mut path: Path, start: Op) -> Option<Outcome> {
        let (mut op, mut entered) = (start.next()?, 0);
        for _ in 0..MAX_OPS {
            let parent = op.parent()?;
            op = match op.name() {
                "arith.constant" => op.next()?,
                "scf.if" | "scf.index_switch" => {
                    let region = EVALUATOR.chosen_region(op, path.decide(op.operand(0))?);
                    let first = op.region(region).entry().and_then(|block| block.first_op());
                    entered += usize::from(first.is_some());
                    first.or(op.next())?
                }
                "scf.yield" if entered > 0 => {
                    entered -= 1;
                    let yielded = path.operands(op);
                    path.known.extend(parent.results().into_iter().zip(yielded));
                    parent.next()?
                }
                "scf.yield" if matches!(parent.name(), "scf.for" | "scf.while") => {
                    return Some(path.end(Target::Continue, path.operands(op)));
                }
                "scf.yield" => {
                    let mut outcome = self.after(path.aliases, parent, &path.operands(op))?;
                    outcome.skips_test |= path.skips_test;
                    outcome.ops.splice(..0, path.ops);
                    return Some(outcome).filter(|it| it.ops.len() <= MAX_REPEATS);
                }
                "scf.condition" => {
                    let goes_on = path.decide(op.operand(0))?;
                    let values = path.operands(op).split_off(1);
                    if goes_on == 0 {
                        let beyond = self.after(path.aliases, parent, &values);
                        let returns = |it: &Outcome| it.target == Target::Return && it.skips_test;
                        return beyond.filter(returns).or(Some(path.end(Target::Break, values)));
                    }
                    let second = parent.region(1).entry()?;
                    path.known.extend(second.arguments().into_iter().zip(values));
                    second.first_op()?
                }
                "func.return" => return Some(path.end(Target::Return, Vec::new())),
                _ => {
                    let result = path.compute(op)?;
                    path.known.insert(op.result(0), result);
                    op.next()?
                }
            };
        }
        None
    }
}

impl Path<'_> {
    fn see(&self, value: Value) -> Seen {
        self.known
            .get(&value)
            .copied()
            .unwrap_or_else(|| Seen::of(self.aliases.resolve(value), false))
    }

    /// Past a test that it has decided, the path has a part in every constant.
    fn operands(&self, op: Op) -> Vec<Seen> {
        let see = |value| match self.see(value) {
            Seen::Bits(bits, is_own) => Seen::Bits(bits, is_own || self.skips_test),
            other => other,
        };
        op.operands().into_iter().map(see).collect()
    }

    /// The bits of a value that a branch tests.
    fn decide(&mut self, value: Value) -> Option<u64> {
        let Seen::Bits(bits, is_own) = self.see(value) else { return None };
        self.skips_test |= is_own;
        Some(bits)
    }

    /// The result of an op that a jump may skip.
    fn compute(&mut self, op: Op) -> Option<Seen> {
        let bits =
            |value| if let Seen::Bits(bits, _) = self.see(value) { Some(bits) } else { None };
        if let Some(bits) = EVALUATOR.evaluate(op, bits) {
            let is_own = self.operands(op).iter().any(|it| matches!(it, Seen::Bits(_, true)));
            return Some(Seen::Bits(bits, is_own));
        }
        can_run_anywhere(op).then_some(())?;
        let is_plain = |it: Value| self.known.get(&it).is_none_or(|seen| *seen == Seen::Value(it));
        if self.ops.len() == MAX_REPEATS || !op.operands().into_iter().all(is_plain) {
            return Some(Seen::Unknown);
        }
        self.ops.push(op);
        Some(Seen::Value(op.result(0)))
    }

    fn end(&self, target: Target, values: Vec<Seen>) -> Outcome {
        Outcome { ops: self.ops.clone(), target, values, skips_test: self.skips_test }
    }
}

impl Seen {
    fn of(source: Source, is_own: bool) -> Self {
        match source {
            Source::Bits(bits) => Self::Bits(bits, is_own),
            Source::Value(value) => Self::Value(value),
        }
    }
}
