//! Follows a path from a `yield` for as long as its constants decide where it goes.

use std::collections::HashMap;

use mtlc_ir::{Op, Value};

use super::tree::{Aliases, EVALUATOR, Source, Target};

/// The most ops that are followed within one block.
const MAX_OPS: usize = 256;

/// A value, as seen from the end of an op.
#[derive(Clone, Copy)]
enum Seen {
    Result(usize),
    Other(Source),
}

#[derive(Clone)]
struct Outcome {
    target: Target,
    values: Vec<Seen>,
    /// Whether a test lay on the way, which a jump would spare.
    skips_test: bool,
}

/// Remembers what follows each op whose results are certain constants, so that the arms of a deep
/// nest share their way out.
#[derive(Default)]
pub(super) struct Scout(HashMap<(Op, Vec<Option<u64>>), Option<Outcome>>);

impl Scout {
    /// The jump that does as much as ending `op` with these `results`, and what it passes.
    pub fn shortcut(
        &mut self,
        aliases: &Aliases,
        op: Op,
        results: &[Source],
    ) -> Option<(Target, Vec<Source>)> {
        results.iter().find_map(|result| result.bits())?;
        let results: Vec<Seen> = results.iter().copied().map(Seen::Other).collect();
        let outcome = self.after(aliases, op, &results).filter(|it| it.skips_test)?;
        let source = |seen: Seen| if let Seen::Other(source) = seen { Some(source) } else { None };
        Some((outcome.target, outcome.values.into_iter().flat_map(source).collect()))
    }

    fn after(&mut self, aliases: &Aliases, op: Op, results: &[Seen]) -> Option<Outcome> {
        let key = (op, results.iter().map(|result| result.bits()).collect::<Vec<_>>());
        let mut outcome = self.0.get(&key).cloned().unwrap_or_else(|| {
            let outcome = self.follow(aliases, op, &key.1);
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

    fn follow(&mut self, aliases: &Aliases, start: Op, results: &[Option<u64>]) -> Option<Outcome> {
        let seen = |(number, bits): (usize, &Option<u64>)| {
            bits.map_or(Seen::Result(number), |bits| Seen::Other(Source::Bits(bits)))
        };
        let mut known: HashMap<Value, Seen> =
            start.results().into_iter().zip(results.iter().enumerate().map(seen)).collect();
        let (mut op, mut entered, mut skips_test) = (start.next()?, 0, false);
        for _ in 0..MAX_OPS {
            let see = |it: Value| {
                known.get(&it).copied().unwrap_or_else(|| Seen::Other(aliases.resolve(it)))
            };
            let operands = || op.operands().into_iter().map(see).collect::<Vec<Seen>>();
            let parent = op.parent()?;
            op = match op.name() {
                "arith.constant" => op.next()?,
                "scf.if" | "scf.index_switch" => {
                    let region = EVALUATOR.chosen_region(op, see(op.operand(0)).bits()?);
                    let first = op.region(region).entry().and_then(|block| block.first_op());
                    (entered, skips_test) = (entered + usize::from(first.is_some()), true);
                    first.or(op.next())?
                }
                "scf.yield" if entered > 0 => {
                    entered -= 1;
                    let yielded = operands();
                    known.extend(parent.results().into_iter().zip(yielded));
                    parent.next()?
                }
                "scf.yield" if matches!(parent.name(), "scf.for" | "scf.while") => {
                    return Some(Outcome {
                        target: Target::Continue,
                        values: operands(),
                        skips_test,
                    });
                }
                "scf.yield" => {
                    let outcome = self.after(aliases, parent, &operands())?;
                    return Some(Outcome {
                        skips_test: skips_test || outcome.skips_test,
                        ..outcome
                    });
                }
                "scf.condition" => {
                    let (goes_on, values) = (see(op.operand(0)).bits()?, operands().split_off(1));
                    if goes_on == 0 {
                        let beyond = self.after(aliases, parent, &values);
                        let beyond =
                            beyond.filter(|it| it.target == Target::Return && it.skips_test);
                        return beyond.or(Some(Outcome {
                            target: Target::Break,
                            values,
                            skips_test: true,
                        }));
                    }
                    let second = parent.region(1).entry()?;
                    known.extend(second.arguments().into_iter().zip(values));
                    skips_test = true;
                    second.first_op()?
                }
                "func.return" => {
                    return Some(Outcome {
                        target: Target::Return,
                        values: Vec::new(),
                        skips_test,
                    });
                }
                _ => {
                    let bits = EVALUATOR.evaluate(op, |value| see(value).bits())?;
                    known.insert(op.result(0), Seen::Other(Source::Bits(bits)));
                    op.next()?
                }
            };
        }
        None
    }
}

impl Seen {
    fn bits(self) -> Option<u64> {
        let Self::Other(source) = self else { return None };
        source.bits()
    }
}
