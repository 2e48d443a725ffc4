//! From scf ops to statements.

use std::collections::{BTreeSet, HashMap};

use mtlc_ir::{Block, Compare, Op, Result, Value};

use super::{
    ahead::Scout,
    clauses,
    tree::{Aliases, Choice, EVALUATOR, Jump, Loop, Node, Sequence, Source, Target, carried},
};

/// The most constants that are tracked for one value.
const MAX_CONSTANTS: usize = 16;

type Constants = BTreeSet<u64>;

#[derive(Default)]
struct Builder {
    aliases: Aliases,
    scout: Scout,
    /// The values that can only be one of a few constants.
    flags: HashMap<Value, Constants>,
    loops: Vec<Op>,
}

pub(super) fn build(kernel: Op) -> Result<(Sequence, Aliases)> {
    let (mut builder, mut nodes) = (Builder::default(), Vec::new());
    let end = builder.block(kernel.body(), &mut nodes)?.err();
    Ok((Sequence { nodes, end: end.unwrap_or(Jump::bare(Target::Return)) }, builder.aliases))
}

/// What a block's terminator passes on, or the jump by which it ends before that.
type End = std::result::Result<Vec<Source>, Jump>;

impl Builder {
    fn block(&mut self, block: Block, nodes: &mut Vec<Node>) -> Result<End> {
        let mut ops = block.ops();
        let end = ops.pop().expect("a block has a terminator");
        for op in ops {
            let jump = match op.name() {
                "scf.if" | "scf.index_switch" => self.choice(op, nodes)?,
                "scf.for" | "scf.while" => self.repeat(op, nodes)?,
                "memref.generic_atomic_rmw" => {
                    let mut inner = Vec::new();
                    let new = self.block(op.body(), &mut inner)?.unwrap_or_default();
                    let copies = op.results().into_iter().zip(new).collect();
                    let end = Jump { target: Target::Next, copies };
                    nodes.push(Node::Exchange(op, Box::new(Sequence { nodes: inner, end })));
                    None
                }
                // Constants are declared when they are used.
                "arith.constant" => None,
                _ => {
                    match self.known_result(op) {
                        Some(source) => self.aliases.add(op.results(), &[source]),
                        None => nodes.push(Node::Op(op)),
                    }
                    None
                }
            };
            if let Some(jump) = jump {
                return Ok(Err(jump));
            }
        }
        match end.name() {
            "func.return" | "scf.yield" | "scf.condition" | "memref.atomic_yield" => {
                Ok(Ok(self.aliases.resolve_all(&end.operands())))
            }
            name => Err(end.unsupported(format!("`{name}` is not supported in a kernel"))),
        }
    }

    fn known_result(&self, op: Op) -> Option<Source> {
        let is_word = |value: Value| EVALUATOR.width(value.ty()) == Some(32);
        if op.name().starts_with("arith.index_cast")
            && is_word(op.operand(0))
            && is_word(op.result(0))
        {
            return Some(self.aliases.resolve(op.operand(0)));
        }
        if let Some((flag, bits)) = self.tested_flag(op)
            && !self.flags[&flag].contains(&bits)
        {
            return Some(Source::Bits(0));
        }
        EVALUATOR.evaluate(op, |value| self.aliases.resolve(value).bits()).map(Source::Bits)
    }

    /// The flag and the constant, if `op` asks whether they are equal.
    fn tested_flag(&self, op: Op) -> Option<(Value, u64)> {
        (!self.flags.is_empty() && Compare::of(op)? == Compare::Eq).then_some(())?;
        let flag =
            self.aliases.resolve(op.operand(0)).value().filter(|it| self.flags.contains_key(it))?;
        Some((flag, self.aliases.resolve(op.operand(1)).bits()?))
    }

    fn constants(&self, source: Source) -> Option<Constants> {
        match source {
            Source::Bits(bits) => Some([bits].into()),
            Source::Value(value) => self.flags.get(&value).cloned(),
        }
    }

    fn jump(&self, target: Target, sources: Vec<Source>) -> Jump {
        let values = match (target, self.loops.last()) {
            (Target::Break, Some(op)) => op.results(),
            (Target::Continue, Some(&op)) => carried(op),
            _ => Vec::new(),
        };
        Jump { target, copies: values.into_iter().zip(sources).collect() }
    }

    fn region(&mut self, op: Op, number: usize, nodes: &mut Vec<Node>) -> Result<End> {
        op.region(number).entry().map_or(Ok(Ok(Vec::new())), |block| self.block(block, nodes))
    }

    /// Gives the jump that ends the block around `op`, if no path gets past it.
    fn choice(&mut self, op: Op, nodes: &mut Vec<Node>) -> Result<Option<Jump>> {
        if let Some(bits) = self.aliases.resolve(op.operand(0)).bits() {
            let end = self.region(op, EVALUATOR.chosen_region(op, bits), nodes)?;
            return Ok(end.map(|results| self.aliases.add(op.results(), &results)).err());
        }
        let tested = op.operand(0).defining_op().filter(|_| op.is("scf.if"));
        let tested = tested.and_then(|test| self.tested_flag(test));
        let (mut arms, mut merged) = (Vec::new(), Vec::new());
        for number in 0..op.regions().len() {
            let mut nodes = Vec::new();
            let end = self.region(op, number, &mut nodes)?.and_then(|mut results| {
                let mut constants: Vec<_> = results.iter().map(|&it| self.constants(it)).collect();
                for (result, constants) in results.iter_mut().zip(&mut constants) {
                    if let (Some((flag, bits)), Some(constants)) = (tested, constants)
                        && *result == Source::Value(flag)
                    {
                        constants.retain(|&it| (it == bits) == (number == 0));
                        *result = only(constants).map_or(*result, Source::Bits);
                    }
                }
                if let Some(shortcut) = self.scout.shortcut(&self.aliases, op, &results) {
                    nodes.extend(shortcut.ops.into_iter().map(Node::Op));
                    return Err(self.jump(shortcut.target, shortcut.sources));
                }
                merged.push(constants);
                Ok(Jump {
                    target: Target::Next,
                    copies: op.results().into_iter().zip(results).collect(),
                })
            });
            arms.push(Sequence { nodes, end: end.unwrap_or_else(|jump| jump) });
        }
        if op.is("scf.if") && merged.len() < 2 {
            self.note_flags(op, merged);
            return Ok(self.put_in_sequence(op, arms, nodes));
        }
        let end = merged.is_empty().then(|| Jump::bare(Target::Nowhere));
        self.note_flags(op, merged);
        let passed: Vec<Vec<Source>> = arms
            .iter()
            .filter(|arm| arm.end.target == Target::Next)
            .map(|arm| arm.end.sources())
            .collect();
        for (number, result) in op.results().into_iter().enumerate().filter(|_| passed.len() > 1) {
            if passed.iter().all(|sources| sources[number] == passed[0][number]) {
                self.aliases.add([result], &[passed[0][number]]);
            }
        }
        nodes.push(Node::Choice(Box::new(Choice { op, arms, results: op.results() })));
        Ok(end)
    }

    /// Of an `if` with an arm that jumps, only that arm stays inside. The other is what follows.
    fn put_in_sequence(
        &mut self,
        op: Op,
        mut arms: Vec<Sequence>,
        nodes: &mut Vec<Node>,
    ) -> Option<Jump> {
        let weight = |arm: &Sequence| (arm.end.target, arm.nodes.len());
        let follows = usize::from(weight(&arms[0]) <= weight(&arms[1]));
        let empty = Sequence { nodes: Vec::new(), end: Jump::bare(Target::Next) };
        let rest = std::mem::replace(&mut arms[follows], empty);
        nodes.push(Node::Choice(Box::new(Choice { op, arms, results: Vec::new() })));
        nodes.extend(rest.nodes);
        if rest.end.target != Target::Next {
            return Some(rest.end);
        }
        self.aliases.add(op.results(), &rest.end.sources());
        None
    }

    /// `paths` has what each path to the end of `op` can give as each result.
    fn note_flags(&mut self, op: Op, paths: Vec<Vec<Option<Constants>>>) {
        for (number, result) in op.results().into_iter().enumerate().filter(|_| !paths.is_empty()) {
            let all = paths.iter().try_fold(Constants::new(), |mut all, path| {
                all.extend(path[number].as_ref()?);
                Some(all).filter(|all| all.len() <= MAX_CONSTANTS)
            });
            match all.as_ref().and_then(only) {
                Some(bits) => self.aliases.add([result], &[Source::Bits(bits)]),
                None => self.flags.extend(all.map(|all| (result, all))),
            }
        }
    }

    /// Like [`Self::choice`].
    fn repeat(&mut self, op: Op, nodes: &mut Vec<Node>) -> Result<Option<Jump>> {
        let (is_for, carried) = (op.is("scf.for"), carried(op));
        let initial = self.aliases.resolve_all(&op.operands()[if is_for { 3 } else { 0 }..]);
        self.loops.push(op);
        let mut inner = Vec::new();
        let end =
            if is_for { self.block(op.body(), &mut inner)? } else { self.turn(op, &mut inner)? };
        let end = end.map_or_else(|jump| jump, |next| self.jump(Target::Continue, next));
        self.loops.pop();
        let at_end = op.results().into_iter().zip(carried.iter().copied().map(Source::Value));
        let mut whole = Loop {
            op,
            at_end: at_end.filter(|_| is_for).collect(),
            initial: carried.into_iter().zip(initial).collect(),
            test: None,
            step: None,
            body: Sequence { nodes: inner, end },
            results: op.results(),
        };
        let mut breaks = Vec::new();
        whole.body.each_jump(&mut |jump| {
            if jump.target == Target::Break {
                breaks.push(jump.sources());
            }
        });
        let end = (!is_for && breaks.is_empty()).then(|| Jump::bare(Target::Nowhere));
        let constants = |given: &Vec<Source>| given.iter().map(|&it| self.constants(it)).collect();
        self.note_flags(op, breaks.iter().map(constants).collect());
        if !is_for {
            self.merge_results(op, &breaks);
            clauses::find(&mut whole, &self.aliases);
        }
        nodes.push(Node::Loop(Box::new(whole)));
        Ok(end)
    }

    /// Results to which all `breaks` give the same become one, as a variable's do that goes on to
    /// several labels. Only one can share the variable of a carried value, which a `for` needs.
    fn merge_results(&mut self, op: Op, breaks: &[Vec<Source>]) {
        let mut firsts = HashMap::new();
        for result in op.results().into_iter().filter(|result| result.is_used()) {
            let given: Vec<Source> = breaks.iter().map(|it| it[result.number()]).collect();
            let first = *firsts.entry((result.ty(), given)).or_insert(result);
            if first != result {
                self.aliases.add([result], &[self.aliases.resolve(first)]);
            }
        }
    }

    /// Both regions of an `scf.while`, with a `break` between them.
    fn turn(&mut self, op: Op, nodes: &mut Vec<Node>) -> Result<End> {
        let mut passed = match self.block(op.body(), nodes)? {
            Ok(passed) => passed,
            jump => return Ok(jump),
        };
        let goes_on = passed.remove(0).bits();
        let leave = self.jump(Target::Break, passed.clone());
        match goes_on {
            Some(0) => return Ok(Err(leave)),
            Some(_) => {}
            None => {
                let arm = |end| Sequence { nodes: Vec::new(), end };
                let arms = vec![arm(Jump::bare(Target::Next)), arm(leave)];
                let op = op.body().terminator();
                nodes.push(Node::Choice(Box::new(Choice { op, arms, results: Vec::new() })));
            }
        }
        self.aliases.add(op.blocks()[1].arguments(), &passed);
        self.region(op, 1, nodes)
    }
}

fn only(constants: &Constants) -> Option<u64> {
    constants.first().copied().filter(|_| constants.len() == 1)
}
