//! From SPIR-V to its outline: calls are inlined, and variables become phis.

mod memory;
mod shapes;
mod values;

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use mtlc_spirv::{
    graph::{Graph, find},
    program::{Program, id, ids},
};
use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{ExecutionMode, LoopControl, Op, StorageClass, Word},
};

pub use self::memory::cleared_variable;
use self::{memory::Pointer, shapes::Shapes};
use crate::{
    budget::Budget,
    outline::{Block, Edge, Loop, Node, Outline, Step, Value},
    range::{Operator, Range},
    trie::{Lone, Trie},
};

/// Inlining may make a kernel this many times as large, and any kernel as large as the second.
const STEPS_PER_INSTRUCTION: usize = 16;
const FREE_STEPS: usize = 100_000;
const MAX_CALL_DEPTH: usize = 64;
const MAX_SLOTS: usize = 1 << 21;

/// Nothing, if the kernel is too large or chooses between pointers.
pub fn outline(program: &Program) -> Option<Outline> {
    let is_size = |mode: &&Instruction| mode.operands[1] == ExecutionMode::LocalSize.into();
    let size = program.module.execution_modes.iter().find(is_size)?;
    let threadgroup_size = [2, 3, 4].map(|side| size.operands[side].unwrap_literal_bit32());
    let functions = program.module.functions.iter().filter_map(|function| {
        let blocks = Graph::new(&function.blocks).in_order(function.blocks.first()?.label_id()?);
        Some((function.def_id()?, (function, blocks)))
    });
    let (functions, shapes) = (&functions.collect(), &Shapes::new(program));
    let build = |assigned_in_loops| {
        let mut builder = Builder {
            program,
            shapes,
            functions,
            outline: Outline {
                threadgroup_size,
                blocks: vec![Block::default()],
                ..Outline::default()
            },
            values: HashMap::new(),
            pointers: HashMap::new(),
            buffers: HashMap::new(),
            cleared: HashMap::new(),
            slots: Trie::new(MAX_SLOTS),
            slot_count: 0,
            assignments: Vec::new(),
            assigned_in_loops,
            depth: 0,
            budget: Budget::new(FREE_STEPS + STEPS_PER_INSTRUCTION * program.code().count()),
        };
        program.globals(Op::Variable).try_for_each(|variable| builder.declare(variable))?;
        builder.inline(id(&program.module.entry_points[0], 1))?;
        Some(builder)
    };
    // A loop's header needs a phi for each slot that the loop assigns, which a first walk finds out.
    let first = build(HashMap::new())?;
    Some(
        if first.assigned_in_loops.is_empty() { first } else { build(first.assigned_in_loops)? }
            .outline,
    )
}

/// A function, with its blocks in the order of the outline.
type Ordered<'a> = (&'a dr::Function, Vec<(Word, &'a dr::Block)>);

struct Builder<'a> {
    program: &'a Program,
    shapes: &'a Shapes,
    functions: &'a HashMap<Word, Ordered<'a>>,
    /// Its last block is open.
    outline: Outline,
    /// The scalars of each result that is followed, in the latest call of its function.
    values: HashMap<Word, Rc<[Value]>>,
    pointers: HashMap<Word, Pointer>,
    /// The length of each buffer.
    buffers: HashMap<Word, Value>,
    /// The place of each variable in [`Outline::cleared`].
    cleared: HashMap<Word, usize>,
    /// What each followed scalar of the thread's variables holds now.
    slots: Trie<Value>,
    slot_count: usize,
    /// The slot of every store so far.
    assignments: Vec<usize>,
    /// By the place of the loop's header.
    assigned_in_loops: HashMap<usize, BTreeSet<usize>>,
    depth: usize,
    budget: Budget,
}

/// An edge whose target is yet to be built.
struct Arrival {
    block: usize,
    edge: usize,
    slots: Trie<Value>,
    /// The scalars of the target's `OpPhi`s, or of a function's result.
    values: Vec<Value>,
}

/// A loop's header, and how much had been built before it.
struct Header {
    unrolls: Option<bool>,
    block: usize,
    nodes: usize,
    slots: usize,
    assignments: usize,
}

impl<'a> Builder<'a> {
    /// Gives the scalars of the function's result.
    fn inline(&mut self, function: Word) -> Option<Vec<Value>> {
        let (function, blocks) = self.functions.get(&function)?;
        let by_label: HashMap<Word, &dr::Block> = blocks.iter().copied().collect();
        let mut arrivals: HashMap<Word, Vec<Arrival>> = HashMap::new();
        let (mut headers, mut returns) = (HashMap::new(), Vec::new());
        for (place, &(label, block)) in blocks.iter().enumerate() {
            if place > 0 {
                let Some(arrivals) = arrivals.remove(&label) else { continue };
                let merge = find(block, Op::LoopMerge);
                headers.extend(merge.map(|merge| (label, self.header(merge))));
                let mut values = self.enter(arrivals, merge.is_some()).into_iter();
                for phi in phis(block) {
                    let scalars = values.by_ref().take(self.shapes.followed(phi.result_type?));
                    self.values.insert(phi.result_id?, scalars.collect());
                }
            }
            let (end, code) = block.instructions.split_last()?;
            for instruction in code {
                self.budget.spend(1);
                self.budget.check()?;
                self.follow(instruction)?;
            }
            for (condition, target) in self.ways_out(end) {
                let Some(target) = target else {
                    let result = ids(end).flat_map(|it| self.scalars(it).to_vec()).collect();
                    returns.push(self.leave(condition, result));
                    continue;
                };
                let values = self.brought(label, by_label.get(&target)?)?;
                let arrival = self.leave(condition, values);
                match headers.get(&target) {
                    Some(header) => self.go_back(arrival, target, header)?,
                    None => arrivals.entry(target).or_default().push(arrival),
                }
            }
            self.budget.spend(1);
            self.budget.check()?;
        }
        // What is left would be a way back to a block that starts no loop.
        arrivals.is_empty().then_some(())?;
        let mut result = self.enter(returns, false);
        let scalars = self.shapes.followed(function.def.as_ref()?.result_type?);
        result.resize_with(scalars, || self.add(Node::Opaque(Range::ALL)));
        Some(result)
    }

    fn follow(&mut self, instruction: &Instruction) -> Option<()> {
        self.outline.blocks.last_mut()?.weight += usize::from(does_work(self.program, instruction));
        if self.follow_memory(instruction)? {
            return Some(());
        }
        let scalars = match instruction.class.opcode {
            Op::Phi => return Some(()),
            Op::FunctionCall => Some(self.call(instruction)?),
            _ => self.compute(instruction),
        };
        self.define(instruction, scalars);
        Some(())
    }

    fn call(&mut self, call: &Instruction) -> Option<Vec<Value>> {
        let (callee, _) =
            self.functions.get(&id(call, 0)).filter(|_| self.depth < MAX_CALL_DEPTH)?;
        for (parameter, argument) in callee.parameters.iter().zip(ids(call).skip(1)) {
            if self.program.pointee(argument).is_some() {
                self.pointers.insert(parameter.result_id?, self.pointers.get(&argument)?.clone());
            } else {
                let scalars = self.scalars(argument);
                self.values.insert(parameter.result_id?, scalars);
            }
        }
        self.depth += 1;
        let result = self.inline(id(call, 0));
        self.depth -= 1;
        result
    }

    /// The condition and the label of each way on from a block's last instruction. A way without a
    /// label leaves the function.
    fn ways_out(&mut self, end: &Instruction) -> Vec<(Value, Option<Word>)> {
        let always = self.constant(1);
        match end.class.opcode {
            Op::Branch => vec![(always, Some(id(end, 0)))],
            Op::BranchConditional => {
                let condition = self.scalar(id(end, 0));
                vec![(condition, Some(id(end, 1))), (self.not(condition), Some(id(end, 2)))]
            }
            Op::Switch => {
                let (selector, mut is_default) = (self.scalars(id(end, 0)), always);
                let mut ways = Vec::new();
                for case in end.operands[2..].chunks(2) {
                    let is_case = match (&*selector, &case[0]) {
                        (&[selector], &Operand::LiteralBit32(bits)) => {
                            let bits = self.constant(bits);
                            self.binary(Operator::Equal, selector, bits)
                        }
                        _ => self.add(Node::Opaque(Range::new(0, 1))),
                    };
                    let is_other = self.not(is_case);
                    is_default = self.binary(Operator::And, is_default, is_other);
                    ways.push((is_case, case[1].id_ref_any()));
                }
                ways.push((is_default, Some(id(end, 1))));
                ways
            }
            Op::Unreachable => Vec::new(),
            _ => vec![(always, None)],
        }
    }

    /// The scalars that the `OpPhi`s of `target` take from the block `from`.
    fn brought(&mut self, from: Word, target: &dr::Block) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        for phi in phis(target) {
            self.budget.spend(phi.operands.len());
            let pair = phi.operands.chunks(2).find(|pair| pair[1].id_ref_any() == Some(from))?;
            values.extend_from_slice(&self.scalars(pair[0].id_ref_any()?));
        }
        Some(values)
    }

    fn leave(&mut self, condition: Value, values: Vec<Value>) -> Arrival {
        let block = self.outline.blocks.len() - 1;
        let edges = &mut self.outline.blocks[block].edges;
        edges.push(Edge { condition, target: block, moves: Vec::new() });
        Arrival { block, edge: edges.len() - 1, slots: self.slots.clone(), values }
    }

    fn header(&self, merge: &Instruction) -> Header {
        let control = merge.operands[2].unwrap_loop_control();
        let unrolls = (!control.is_empty()).then_some(control.contains(LoopControl::UNROLL));
        let Outline { blocks, nodes, .. } = &self.outline;
        let (slots, assignments) = (self.slot_count, self.assignments.len());
        Header { unrolls, block: blocks.len(), nodes: nodes.len(), slots, assignments }
    }

    /// Opens a block, with a phi for whatever may differ between its arrivals. Gives their values.
    fn enter(&mut self, arrivals: Vec<Arrival>, is_header: bool) -> Vec<Value> {
        let block = self.outline.blocks.len();
        self.outline.blocks.push(Block::default());
        let Some((first, others)) = arrivals.split_first() else { return Vec::new() };
        let carried = self.assigned_in_loops.get(&block).cloned().unwrap_or_default();
        let mut differing = BTreeSet::new();
        for other in others.iter().take_while(|_| self.budget.check().is_some()) {
            first.slots.merge(&other.slots, Lone::Dropped, |slot, a, b| {
                self.budget.spend(1);
                differing.extend((a != b && !carried.contains(&slot)).then_some(slot));
                a
            });
        }
        for arrival in &arrivals {
            self.outline.blocks[arrival.block].edges[arrival.edge].target = block;
        }

        let mut values = first.values.clone();
        for (place, value) in values.iter_mut().enumerate() {
            if is_header || others.iter().any(|other| other.values[place] != *value) {
                *value = self.phi(&arrivals, |arrival| Some(arrival.values[place]));
            }
        }
        self.slots = first.slots.clone();
        for slot in carried.into_iter().chain(differing) {
            let phi = self.phi(&arrivals, |arrival| arrival.slots.get(slot));
            self.slots.set(slot, phi);
        }
        values
    }

    /// A phi of the open block.
    fn phi(&mut self, arrivals: &[Arrival], brought: impl Fn(&Arrival) -> Option<Value>) -> Value {
        let block = self.outline.blocks.len() - 1;
        let phi = self.add(Node::Phi { block, place: self.outline.blocks[block].phis.len() });
        self.outline.blocks[block].phis.push(phi);
        self.budget.spend(arrivals.len());
        for arrival in arrivals.iter().filter(|_| self.budget.check().is_some()).collect::<Vec<_>>()
        {
            // Only a slot of a call that has ended can be missing.
            let value = brought(arrival).unwrap_or_else(|| self.constant(0));
            self.outline.blocks[arrival.block].edges[arrival.edge].moves.push(value);
        }
        phi
    }

    /// Ends a turn of a loop. The header's other phis are for slots that the loop does not change.
    fn go_back(&mut self, arrival: Arrival, label: Word, header: &Header) -> Option<()> {
        let Arrival { block, edge, slots, values: mut moves } = arrival;
        let assigned = &self.assignments[header.assignments..];
        self.budget.spend(assigned.len());
        let assigned = assigned.iter().copied().filter(|&slot| slot < header.slots).collect();
        for slot in self.assigned_in_loops.insert(header.block, assigned).into_iter().flatten() {
            moves.push(slots.get(slot)?);
        }
        let Outline { blocks, nodes, .. } = &mut self.outline;
        moves.extend(blocks[header.block].phis.iter().skip(moves.len()));
        let edge = &mut blocks[block].edges[edge];
        (edge.target, edge.moves) = (header.block, moves);
        let repeats =
            Loop { label, unrolls: header.unrolls, last: block, nodes: header.nodes..nodes.len() };
        // SPIR-V allows a loop only one way back.
        blocks[header.block].repeats.replace(repeats).is_none().then_some(())
    }

    fn push(&mut self, step: Step) {
        self.outline.blocks.last_mut().expect("a block is open").steps.push(step);
    }

    /// A node that is like no other.
    fn add(&mut self, node: Node) -> Value {
        self.outline.nodes.push(node);
        self.outline.nodes.len() - 1
    }

    fn share(&mut self, node: Node) -> Value {
        let Outline { nodes, shared_nodes, .. } = &mut self.outline;
        *shared_nodes.entry(node).or_insert_with(|| {
            nodes.push(node);
            nodes.len() - 1
        })
    }
}

fn does_work(program: &Program, instruction: &Instruction) -> bool {
    match instruction.class.opcode {
        Op::Load | Op::Store => {
            program.class_of(id(instruction, 0)) != Some(StorageClass::Function)
        }
        Op::Line | Op::Variable | Op::AccessChain | Op::LoopMerge | Op::SelectionMerge => false,
        Op::CompositeExtract | Op::CompositeConstruct | Op::VectorShuffle | Op::Bitcast => false,
        _ => true,
    }
}

fn phis(block: &dr::Block) -> impl Iterator<Item = &Instruction> {
    block.instructions.iter().take_while(|each| each.class.opcode == Op::Phi)
}
