//! Writes the blocks of a region as scf ops.
//!
//! scf has no `break`. Where code can go on in several places it yields the number of its target, and
//! what follows is guarded by a test of that number. Each such number is a constant where it starts,
//! so the emitter of SPIR-V finds the jumps again, and drops the numbers and the tests.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mtlc_ir::{Attribute, Block, Builder, Compare, Op, Type, Value, conventions::UNROLL};

use mtlc_kernel::integers::can_run_anywhere;

use super::{graph::only_leaves, hints, layout::Layout};

/// The target of a `return`.
const END: usize = i32::MAX as usize;
/// In place of a target: the value is used after the loop that it is defined in.
const ESCAPES: usize = END + 1;

/// A target, and the number of one of its arguments.
type Key = (usize, usize);

/// How some code goes on.
#[derive(Default)]
struct Flow {
    targets: BTreeSet<usize>,
    /// Which of them, if there are several.
    choice: Option<Value>,
    passed: BTreeMap<Key, Value>,
}

struct Nester<'a> {
    layout: &'a Layout,
    /// The block that each op of the source came from.
    origins: HashMap<Op, usize>,
    is_written: Vec<bool>,
    hints: Vec<Option<Attribute>>,
    /// What each loop that is being written carries.
    carried: HashMap<usize, Vec<Value>>,
    escaping: Vec<Value>,
    /// The new blocks that have one so far.
    has_choice: HashSet<Block>,
}

/// Moves all code to the first block, which then lacks a terminator, and gives what it returns.
pub(super) fn nest(layout: &Layout, results: &[Type]) -> Vec<Value> {
    let blocks = &layout.graph.blocks;
    let mut origins = HashMap::new();
    for (number, block) in blocks.iter().enumerate() {
        let ops = block.ops().into_iter().flat_map(|op| op.descendants().into_iter().chain([op]));
        origins.extend(ops.map(|op| (op, number)));
    }
    let hint = |latches: &Vec<usize>| {
        latches.iter().find_map(|&latch| blocks[latch].terminator().attr(UNROLL))
    };
    let mut nester = Nester {
        layout,
        origins,
        is_written: vec![false; blocks.len()],
        hints: layout.latches.iter().map(hint).collect(),
        carried: HashMap::new(),
        escaping: Vec::new(),
        has_choice: HashSet::new(),
    };
    let at = Builder::at_end(blocks[0], blocks[0].terminator().location());
    let flow = nester.write(at, 0, Vec::new());
    let result =
        |(number, &ty)| flow.passed.get(&(END, number)).copied().unwrap_or_else(|| at.poison(ty));
    results.iter().enumerate().map(result).collect()
}

impl Flow {
    fn to(target: usize, values: Vec<Value>) -> Self {
        let passed = (0..).map(|number| (target, number)).zip(values).collect();
        Self { targets: [target].into(), choice: None, passed }
    }

    fn choice(&self, at: Builder) -> Value {
        let only = self.targets.first().map_or(END, |&target| target);
        self.choice.unwrap_or_else(|| at.int(at.context().integer(32), only as i64))
    }

    /// Removes a target, and gives whether it is the one, unless that is sure, and its arguments.
    fn take(&mut self, at: Builder, target: usize) -> (Option<Value>, Vec<Value>) {
        self.targets.remove(&target);
        let is_target = |it: Value| at.compare(Compare::Eq, it, at.int(it.ty(), target as i64));
        let test = self.choice.map(is_target);
        self.choice = self.choice.filter(|_| self.targets.len() > 1);
        (test, (0..).map_while(|number| self.passed.remove(&(target, number))).collect())
    }
}

impl Nester<'_> {
    /// Writes a block, and those that the layout puts inside and after it.
    fn write(&mut self, at: Builder, mut block: usize, mut arguments: Vec<Value>) -> Flow {
        // A long sequence must not take a long recursion.
        loop {
            let layout = self.layout;
            let (flow, followers) = if layout.latches[block].is_empty() {
                (self.write_block(at, block, &arguments), &layout.after_branch[block])
            } else {
                (self.write_loop(at, block, &arguments), &layout.after_loop[block])
            };
            let Some((&last, others)) = followers.split_last() else { return flow };
            let mut flow = self.follow(at, flow, others);
            if flow.choice.is_some() {
                return self.follow(at, flow, &[last]);
            }
            (block, arguments) = (last, flow.take(at, last).1);
        }
    }

    fn write_block(&mut self, at: Builder, number: usize, arguments: &[Value]) -> Flow {
        let block = self.layout.graph.blocks[number];
        block.arguments().into_iter().zip(arguments).for_each(|(old, &new)| old.replace_with(new));
        let (end, targets) = (block.terminator(), block.successors());
        let (at, operands) = (at.located(end.location()), end.operands());
        let (name, cases) = (end.name(), end.attr("case_values").and_then(Attribute::as_dense));
        end.erase();
        if block != at.block() {
            block.ops().into_iter().for_each(|op| at.insert(op));
        }
        self.is_written[number] = true;
        let choice = match name {
            "cf.br" => return self.go(at, targets[0], operands),
            "cf.cond_br" => at.op("scf.if").operands(&operands),
            "cf.switch" => {
                let cases: Vec<i64> =
                    cases.into_iter().flatten().flat_map(Attribute::as_int).collect();
                let selector = at.value("arith.index_castui", &operands, at.context().index());
                let state = at.op("scf.index_switch").operands(&[selector]);
                state.attr("cases", at.context().i64_array_attr(&cases))
            }
            _ => return Flow::to(END, operands),
        };
        let op = choice.regions(targets.len()).build();
        let arm =
            |(region, &target)| self.arm(op, region, |this, at| this.go(at, target, Vec::new()));
        let arms = targets.iter().enumerate().map(arm).collect();
        self.join(op, arms)
    }

    fn go(&mut self, at: Builder, target: Block, values: Vec<Value>) -> Flow {
        match self.layout.graph.numbers.get(&target) {
            Some(&number) if self.layout.is_in_arm[number] && !self.is_written[number] => {
                self.write(at, number, values)
            }
            Some(&number) => Flow::to(number, values),
            None => {
                debug_assert!(only_leaves(target));
                Flow::to(END, values)
            }
        }
    }

    /// Writes each of `followers`, for the paths that go there.
    fn follow(&mut self, at: Builder, mut flow: Flow, followers: &[usize]) -> Flow {
        for &block in followers {
            let (test, arguments) = flow.take(at, block);
            let Some(test) = test else {
                flow = self.write(at, block, arguments);
                continue;
            };
            let op = at.op("scf.if").operands(&[test]).regions(2).build();
            let taken = self.arm(op, 0, |this, at| this.write(at, block, arguments));
            // Only what the block passes too needs a result. Two targets stand for any number.
            let shared =
                taken.passed.keys().flat_map(|key| flow.passed.remove_entry(key)).collect();
            let targets = flow.targets.iter().copied().take(2).collect();
            let skipped = Flow { targets, choice: flow.choice, passed: shared };
            let skipped = self.arm(op, 1, |_, _| skipped);
            let joined = self.join(op, vec![taken, skipped]);
            flow.targets.extend(joined.targets);
            flow.passed.extend(joined.passed);
            flow.choice = joined.choice;
        }
        flow
    }

    /// The whole turn is the first region of an `scf.while`.
    fn write_loop(&mut self, at: Builder, header: usize, initial: &[Value]) -> Flow {
        let source = self.layout.graph.blocks[header];
        let at = at.located(source.terminator().location());
        let types = |values: &[Value]| values.iter().map(|it| it.ty()).collect::<Vec<Type>>();
        let draft = at.op("scf.while").operands(initial).regions(2).build();
        let turn = draft.region(0).add_block(&types(initial), at.location());
        let inner = Builder::at_end(turn, at.location());
        self.carried.insert(header, turn.arguments());
        let flow = self.write_block(inner, header, &turn.arguments());
        let mut flow = self.follow(inner, flow, &self.layout.after_branch[header]);
        self.note_escapes(turn, &mut flow);
        self.carried.remove(&header);

        let (goes_on, next) = flow.take(inner, header);
        let mut leaving: Vec<&mut Value> =
            flow.passed.values_mut().chain(&mut flow.choice).collect();
        leaving.retain(|value| value.block() == turn);
        let forwarded: Vec<Value> = next.into_iter().chain(leaving.iter().map(|it| **it)).collect();
        let goes_on = goes_on.unwrap_or_else(|| inner.all([]));
        inner.op("scf.condition").operands(&[goes_on]).operands(&forwarded).build();
        at.fill_region(draft, 1, &types(&forwarded), |_, all| all[..initial.len()].to_vec());
        let op = at.rebuild(draft, initial, &types(&forwarded));
        draft.erase();
        self.hints[header].into_iter().for_each(|hint| op.set_attr(UNROLL, hint));
        hints::name_values(op, source.arguments().into_iter().map(Some));

        leaving.into_iter().zip(&op.results()[initial.len()..]).for_each(|(old, &new)| *old = new);
        for ((_, number), result) in flow.passed.split_off(&(ESCAPES, 0)) {
            for (user, position) in self.escaping[number].uses() {
                if self.is_unwritten(user) {
                    user.set_operand(position, result);
                }
            }
        }
        flow
    }

    fn arm(
        &mut self,
        op: Op,
        region: usize,
        fill: impl FnOnce(&mut Self, Builder) -> Flow,
    ) -> Flow {
        let block = op.region(region).add_block(&[], op.location());
        let mut flow = fill(self, Builder::at_end(block, op.location()));
        if !self.carried.is_empty() {
            self.note_escapes(block, &mut flow);
        }
        flow
    }

    /// Passes on the values of a finished block that code after a loop uses.
    fn note_escapes(&mut self, block: Block, flow: &mut Flow) {
        for value in
            block.arguments().into_iter().chain(block.ops().into_iter().flat_map(Op::results))
        {
            if value.each_use().any(|(user, _)| self.is_unwritten(user)) {
                flow.passed.insert((ESCAPES, self.escaping.len()), value);
                self.escaping.push(value);
            }
        }
    }

    fn is_unwritten(&self, op: Op) -> bool {
        self.origins.get(&op).is_some_and(|&block| !self.is_written[block])
    }

    /// Ends the `arms` of `draft`, and gives it a result for each thing in which they differ.
    fn join(&mut self, draft: Op, arms: Vec<Flow>) -> Flow {
        let (blocks, mut joined, mut varying) = (draft.blocks(), Flow::default(), BTreeSet::new());
        let is_first = self.has_choice.insert(draft.block());
        for (arm, &block) in arms.iter().zip(&blocks) {
            joined.targets.extend(&arm.targets);
            for (&key, &value) in &arm.passed {
                // A step stays behind the test at the top of its loop, which bounds it.
                if let Some(carried) = self.carried.get(&key.0).map(|carried| carried[key.1])
                    && !(draft.block() == carried.block() && (is_first || carried.ty().is_index()))
                    && carried.ty().float_width().is_none()
                {
                    lift_step(value, block, draft);
                }
                if *joined.passed.entry(key).or_insert(value) != value || value.block() == block {
                    varying.insert(key);
                }
            }
        }
        let chooses = joined.targets.len() > 1;
        let (places, firsts) = self.share_results(&arms, &varying, &joined);
        for (arm, &block) in arms.iter().zip(&blocks) {
            let (at, mut given) =
                (Builder::at_end(block, draft.location()), vec![None; firsts.len()]);
            for (key, &value) in arm.passed.iter().filter(|(key, _)| varying.contains(key)) {
                given[places[key]] = Some(value);
            }
            let value = |(given, key): (Option<Value>, &Key)| {
                let unchanged = || self.carried.get(&key.0).map(|carried| carried[key.1]);
                given.or_else(unchanged).unwrap_or_else(|| at.poison(joined.passed[key].ty()))
            };
            let choice = chooses.then(|| arm.choice(at));
            let yielded: Vec<Value> =
                given.into_iter().zip(&firsts).map(value).chain(choice).collect();
            at.op("scf.yield").operands(&yielded).build();
        }
        let types: Vec<Type> = blocks[0].terminator().operands().iter().map(|it| it.ty()).collect();
        let op = Builder::before(draft).rebuild(draft, &draft.operands(), &types);
        draft.erase();
        let argument = |key: &Key| Some(self.layout.graph.blocks.get(key.0)?.argument(key.1));
        hints::name_values(op, firsts.iter().map(argument));
        joined.choice = op.results().pop().filter(|_| chooses);
        joined.passed.extend(places.into_iter().map(|(key, place)| (key, op.result(place))));
        joined
    }

    /// The result for each of `keys`, and the first key of each result. In a `switch`, targets that no
    /// arm has beside another share theirs, or else each case would yield the values of all.
    fn share_results(
        &self,
        arms: &[Flow],
        keys: &BTreeSet<Key>,
        joined: &Flow,
    ) -> (HashMap<Key, usize>, Vec<Key>) {
        let mixed = arms.iter().filter(|arm| arm.targets.len() > 1).flat_map(|arm| &arm.targets);
        let apart: BTreeSet<&usize> = mixed.chain(self.carried.keys()).chain([&ESCAPES]).collect();
        let (mut places, mut firsts, mut shared) = (HashMap::new(), Vec::new(), HashMap::new());
        for &key in keys {
            let ty = joined.passed[&key].ty();
            let may_share = arms.len() > 2 && !apart.contains(&key.0) && !ty.is_shaped();
            let place =
                *shared.entry(((!may_share).then_some(key.0), key.1, ty)).or_insert_with(|| {
                    firsts.push(key);
                    firsts.len() - 1
                });
            places.insert(key, place);
        }
        (places, firsts)
    }
}

/// Computes the next value of a counter before the choice `draft`, if its `arm` does so in a few cheap
/// ops. However a turn goes on, that value is then the same, and a constant once the loop is unrolled.
fn lift_step(next: Value, arm: Block, draft: Op) {
    const MAX_OPS: usize = 6;
    let (mut ops, mut pending) = (Vec::new(), vec![next]);
    while let Some(value) = pending.pop() {
        if let Some(op) = value.defining_op().filter(|op| op.block() == arm) {
            if ops.len() == MAX_OPS || !can_run_anywhere(op) {
                return;
            }
            ops.push(op);
            pending.extend(op.operands());
        }
    }
    for op in ops.into_iter().rev() {
        if op.block() == arm {
            Builder::before(draft).insert(op);
        }
    }
}
