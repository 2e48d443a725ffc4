//! Random structured programs, run on the CPU device and by an interpreter here.
//!
//! They have the shapes that stress SPIRV-Cross: phis that swap, values used after their loop,
//! whole loops and atomics inside continue constructs, fall-through, and early exits.

use std::fmt::Write;

use mtlc_format::target::Target;

use crate::{
    device,
    fixture::{library, module},
};

const VARIABLES: usize = 3;
/// The buffer holds each variable's first and last value, and then this one cell of memory.
const CELL: usize = VARIABLES;
const TRIPS: u32 = 3;

type Block = Vec<Statement>;

enum Statement {
    /// `a = b * 3 + c`
    Mix(usize, usize, usize),
    Swap(usize, usize),
    Load(usize),
    Store(usize),
    /// `a = compare_exchange(cell, expected: b, new: a)`
    Exchange(usize, usize),
    If(Condition, Block, Block),
    /// On the low two bits of a variable: cases 0 and 1, and whether 0 falls through.
    Switch(usize, Block, Block, bool),
    Loop {
        tests_first: bool,
        head: Block,
        body: Block,
        continuing: Block,
    },
    BreakIf(Condition),
    ContinueIf(Condition),
}

/// A variable, and the mask of a bit that must be set in it.
#[derive(Clone, Copy)]
struct Condition(usize, u32);

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn block(&mut self, depth: usize, can_exit: bool) -> Block {
        (0..self.below(4)).map(|_| self.statement(depth, can_exit)).collect()
    }

    fn statement(&mut self, depth: usize, can_exit: bool) -> Statement {
        let [a, b, c] = [(); 3].map(|()| self.below(VARIABLES));
        let condition = Condition(a, 1 << self.below(3));
        match self.below(14) {
            0 | 1 => Statement::Swap(a, b),
            2 => Statement::Load(a),
            3 => Statement::Store(a),
            4 => Statement::Exchange(a, b),
            5 if can_exit => Statement::BreakIf(condition),
            6 if can_exit => Statement::ContinueIf(condition),
            7 if depth > 0 => Statement::If(
                condition,
                self.block(depth - 1, can_exit),
                self.block(depth - 1, can_exit),
            ),
            8 if depth > 0 => {
                let cases = (self.block(depth - 1, can_exit), self.block(depth - 1, can_exit));
                Statement::Switch(a, cases.0, cases.1, b == 0)
            }
            9 | 10 if depth > 0 => self.new_loop(depth - 1),
            _ => Statement::Mix(a, b, c),
        }
    }

    fn new_loop(&mut self, depth: usize) -> Statement {
        Statement::Loop {
            tests_first: self.below(3) > 0,
            head: if self.below(3) == 0 { self.block(0, false) } else { Vec::new() },
            body: self.block(depth, true),
            continuing: self.block(depth, false),
        }
    }
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

fn interpret(block: &[Statement], v: &mut [u32; VARIABLES + 1]) -> Flow {
    for statement in block {
        let holds = |v: &[u32], Condition(a, bit): Condition| v[a] & bit != 0;
        let mut flow = Flow::Next;
        match *statement {
            Statement::Mix(a, b, c) => v[a] = v[b].wrapping_mul(3).wrapping_add(v[c]),
            Statement::Swap(a, b) => v.swap(a, b),
            Statement::Load(a) => v[a] = v[CELL],
            Statement::Store(a) => v[CELL] = v[a],
            Statement::Exchange(a, b) if v[CELL] == v[b] => v.swap(a, CELL),
            Statement::Exchange(a, _) => v[a] = v[CELL],
            Statement::If(condition, ref then, ref otherwise) => {
                flow = interpret(if holds(v, condition) { then } else { otherwise }, v);
            }
            Statement::Switch(a, ref zero, ref one, falls) => {
                let case = v[a] & 3;
                if case == 0 {
                    flow = interpret(zero, v);
                }
                if case == 1 || (case == 0 && falls && flow == Flow::Next) {
                    flow = interpret(one, v);
                }
            }
            Statement::Loop { tests_first, ref head, ref body, ref continuing } => {
                for trip in 0..TRIPS + u32::from(tests_first) {
                    interpret(head, v);
                    if trip == TRIPS || interpret(body, v) == Flow::Break {
                        break;
                    }
                    interpret(continuing, v);
                }
            }
            Statement::BreakIf(condition) if holds(v, condition) => flow = Flow::Break,
            Statement::ContinueIf(condition) if holds(v, condition) => flow = Flow::Continue,
            Statement::BreakIf(_) | Statement::ContinueIf(_) => {}
        }
        if flow != Flow::Next {
            return flow;
        }
    }
    Flow::Next
}

/// A block, and the ids that hold the variables at its end.
#[derive(Clone)]
struct Edge(String, [String; VARIABLES]);

/// A block that is yet to be written, and the edges into it so far.
struct Join(String, Vec<Edge>);

struct Writer {
    text: String,
    ids: usize,
    here: Edge,
    /// The merge and continue blocks of the enclosing loops.
    loops: Vec<[Join; 2]>,
}

impl Writer {
    fn id(&mut self) -> String {
        self.ids += 1;
        format!("%n{}", self.ids)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, operation: String) -> String {
        let id = self.id();
        self.line(format!("{id} = {operation}"));
        id
    }

    fn test(&mut self, Condition(a, bit): Condition) -> String {
        let masked = self.value(format!("OpBitwiseAnd %u32 {} %u32_{bit}", self.here.1[a]));
        self.value(format!("OpINotEqual %bool {masked} %u32_0"))
    }

    /// Starts a block, with a phi for each variable on which the edges differ.
    fn enter(&mut self, Join(label, edges): Join) {
        self.line(format!("{label} = OpLabel"));
        self.here = Edge(label, edges[0].1.clone());
        for a in (0..VARIABLES).filter(|&a| edges.iter().any(|edge| edge.1[a] != edges[0].1[a])) {
            let pairs: Vec<String> = edges.iter().map(|e| format!("{} {}", e.1[a], e.0)).collect();
            self.here.1[a] = self.value(format!("OpPhi %u32 {}", pairs.join(" ")));
        }
    }

    fn jump(&mut self, to: &mut Join) {
        self.line(format!("OpBranch {}", to.0));
        to.1.push(self.here.clone());
    }

    fn new_join(&mut self, is_reached_from_here: bool) -> Join {
        Join(self.id(), is_reached_from_here.then(|| self.here.clone()).into_iter().collect())
    }

    fn arm(&mut self, start: Join, block: &[Statement], end: &mut Join) {
        self.enter(start);
        self.block(block);
        self.jump(end);
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            let v = self.here.1.clone();
            match *statement {
                Statement::Mix(a, b, c) => {
                    let product = self.value(format!("OpIMul %u32 {} %u32_3", v[b]));
                    self.here.1[a] = self.value(format!("OpIAdd %u32 {product} {}", v[c]));
                }
                Statement::Swap(a, b) => self.here.1.swap(a, b),
                Statement::Load(a) => self.here.1[a] = self.value(format!("LOAD io {CELL}")),
                Statement::Store(a) => self.line(format!("STORE io {CELL} {}", v[a])),
                Statement::Exchange(a, b) => {
                    let cell = self.value(format!("POINTER io {CELL}"));
                    let operands = format!("{cell} %u32_1 %u32_0 %u32_0 {} {}", v[a], v[b]);
                    self.here.1[a] = self.value(format!("OpAtomicCompareExchange %u32 {operands}"));
                }
                Statement::If(condition, ref then, ref otherwise) => {
                    let test = self.test(condition);
                    let [yes, no, mut end] = [true, true, false].map(|b| self.new_join(b));
                    self.line(format!("OpSelectionMerge {} None", end.0));
                    self.line(format!("OpBranchConditional {test} {} {}", yes.0, no.0));
                    self.arm(yes, then, &mut end);
                    self.arm(no, otherwise, &mut end);
                    self.enter(end);
                }
                Statement::Switch(a, ref zero, ref one, falls) => {
                    let case = self.value(format!("OpBitwiseAnd %u32 {} %u32_3", v[a]));
                    let [first, mut second, mut end] = [(); 3].map(|()| self.new_join(true));
                    self.line(format!("OpSelectionMerge {} None", end.0));
                    self.line(format!("OpSwitch {case} {} 0 {} 1 {}", end.0, first.0, second.0));
                    self.arm(first, zero, if falls { &mut second } else { &mut end });
                    self.arm(second, one, &mut end);
                    self.enter(end);
                }
                Statement::Loop { tests_first, ref head, ref body, ref continuing } => {
                    self.write_loop(tests_first, head, body, continuing);
                }
                Statement::BreakIf(condition) => self.exit_if(condition, 0),
                Statement::ContinueIf(condition) => self.exit_if(condition, 1),
            }
        }
    }

    fn exit_if(&mut self, condition: Condition, target: usize) {
        let test = self.test(condition);
        let [exit, rest] = [(); 2].map(|()| self.new_join(true));
        self.line(format!("OpSelectionMerge {} None", rest.0));
        self.line(format!("OpBranchConditional {test} {} {}", exit.0, rest.0));
        self.enter(exit);
        let mut targets = self.loops.pop().unwrap();
        self.jump(&mut targets[target]);
        self.loops.push(targets);
        self.enter(rest);
    }

    fn write_loop(&mut self, tests_first: bool, head: &Block, body: &Block, continuing: &Block) {
        let before = self.here.clone();
        let [header, trip, next_trip] = [(); 3].map(|()| self.id());
        self.line(format!("OpBranch {header}\n{header} = OpLabel"));
        let phi_place = self.text.len();
        let phis = [(); VARIABLES].map(|()| self.id());
        self.here = Edge(header.clone(), phis.clone());
        self.block(head);

        let test = self.value(format!("OpULessThan %bool {trip} %u32_{TRIPS}"));
        // Without a body the continue construct is all there is, as in MLIR's loops.
        let [mut merge, mut latch, start] =
            [tests_first, body.is_empty(), true].map(|b| self.new_join(b));
        let first = if body.is_empty() { &latch.0 } else { &start.0 };
        let branch = match tests_first {
            true => format!("OpBranchConditional {test} {first} {}", merge.0),
            false => format!("OpBranch {first}"),
        };
        self.line(format!("OpLoopMerge {} {} None\n{branch}", merge.0, latch.0));
        if !body.is_empty() {
            self.loops.push([merge, latch]);
            self.enter(start);
            self.block(body);
            [merge, latch] = self.loops.pop().unwrap();
            self.jump(&mut latch);
        }
        self.enter(latch);
        self.block(continuing);
        self.line(format!("{next_trip} = OpIAdd %u32 {trip} %u32_1"));
        if tests_first {
            self.line(format!("OpBranch {header}"));
        } else {
            let test = self.value(format!("OpULessThan %bool {next_trip} %u32_{TRIPS}"));
            self.line(format!("OpBranchConditional {test} {header} {}", merge.0));
            merge.1.push(self.here.clone());
        }

        let (from, back) = (&before.0, &self.here.0);
        let mut text = format!("{trip} = OpPhi %u32 %u32_0 {from} {next_trip} {back}\n");
        for ((phi, first), next) in phis.iter().zip(&before.1).zip(&self.here.1) {
            writeln!(text, "{phi} = OpPhi %u32 {first} {from} {next} {back}").unwrap();
        }
        self.text.insert_str(phi_place, &text);
        self.enter(merge);
    }
}

fn fixture(program: &[Statement]) -> String {
    let here = Edge("%entry".to_owned(), Default::default());
    let mut writer =
        Writer { text: "BUFFER io u32 0\n".to_owned(), ids: 0, here, loops: Vec::new() };
    writer.here.1 = std::array::from_fn(|a| writer.value(format!("LOAD io {a}")));
    writer.block(program);
    for (a, value) in writer.here.1.clone().iter().enumerate() {
        writer.line(format!("STORE io {a} {value}"));
    }
    writer.text
}

#[test]
fn random_programs_match_their_interpretation() {
    // The last has phis that swap, in a loop inside a continue construct that is printed twice.
    let seeds: Vec<u64> = (0..200).chain([986]).collect();
    let program = |&seed: &u64| {
        let mut random = Random(seed);
        let depth = random.below(3);
        vec![random.statement(depth, false), random.new_loop(depth)]
    };
    let programs: Vec<Block> = seeds.iter().map(program).collect();
    let modules: Vec<_> = programs.iter().map(|program| module(&fixture(program))).collect();
    let names: Vec<String> = (0..programs.len()).map(|index| format!("k{index}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let text = library(&modules, Target::default()).unwrap();
    let loaded = device::load(text, &names, Target::default(), 1, 1, 0);

    for (index, program) in programs.iter().enumerate() {
        for input in [[1, 2, 3, 4], [8, 5, 5, 5], [6, 7, 12, 6], [0, 9, 4, 2], [3, 4, 10, 10]] {
            let mut expected = input;
            interpret(program, &mut expected);
            assert_eq!(
                loaded.run(index, &[&input], &[])[0],
                expected,
                "seed {}:\n{}\n{}",
                seeds[index],
                fixture(program),
                library(&modules[index..=index], Target::default()).unwrap()
            );
        }
    }
}
