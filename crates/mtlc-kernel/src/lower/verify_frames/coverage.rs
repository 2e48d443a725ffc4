//! Finds the arrays that a threadgroup fills, by running the ops that decide where it stores.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Op, Value, conventions};

use super::Arrays;
use crate::lower::{
    bits,
    memory::{self, Access},
};

/// The most ops that are run for one array.
const MOST_STEPS: u32 = 16_000_000;

/// Those of `arrays` in which `run`, ops of a block that all threads run, stores every element and
/// reads none.
pub(super) fn filled(run: &[Op], threads: [u32; 3], arrays: &HashMap<Value, usize>) -> Arrays {
    let mut accesses: HashMap<Value, Vec<Access>> = HashMap::new();
    let all = run.iter().flat_map(|&op| [vec![op], op.descendants()].concat());
    for access in all.filter_map(Access::of) {
        accesses.entry(memory::root_of(access.memory())).or_default().push(access);
    }
    let is_filled = |root: Value, accesses: &[Access]| {
        let missing = (0..root.ty().element_count().unwrap_or_default()).collect();
        let mut machine = Machine { values: HashMap::new(), missing, steps_left: MOST_STEPS };
        !accesses.iter().any(|access| access.reads())
            && accesses.iter().filter(|store| store.memory() == root).any(|&store| {
                machine.run_threads(store, run[0], threads);
                machine.missing.is_empty()
            })
    };
    let number = |(&root, accesses): (&Value, &Vec<Access>)| {
        arrays.get(&root).copied().filter(|_| is_filled(root, accesses))
    };
    accesses.iter().filter_map(number).collect()
}

/// A store, the branches and loops around it, and the arithmetic that they depend on.
enum Instruction {
    Compute(Op),
    Enter(Op),
    Store,
}

/// The instructions that lead to `store` from the block of `first`, each after those that it needs.
fn program(store: Access, first: Op) -> Vec<Instruction> {
    fn compute(value: Value, seen: &mut HashSet<Op>, program: &mut Vec<Instruction>) {
        if let Some(op) = value.defining_op().filter(|&op| seen.insert(op)) {
            if op.dialect() == "arith" {
                op.operands().into_iter().for_each(|operand| compute(operand, seen, program));
            }
            program.push(Instruction::Compute(op));
        }
    }
    let around = store.op.ancestors().skip(1).take_while(|&op| Some(op) != first.parent());
    let (mut seen, mut program) = (HashSet::new(), Vec::new());
    for op in around.collect::<Vec<_>>().into_iter().rev() {
        op.operands().into_iter().take(3).for_each(|value| compute(value, &mut seen, &mut program));
        program.push(Instruction::Enter(op));
    }
    compute(store.index(), &mut seen, &mut program);
    program.push(Instruction::Store);
    program
}

struct Machine {
    /// Integers in `0..=i32::MAX` of at least 32 bits, whose sign and width do not matter, and
    /// the results of comparisons.
    values: HashMap<Value, i64>,
    /// The elements that no thread has stored yet.
    missing: HashSet<i64>,
    steps_left: u32,
}

impl Machine {
    /// Stops at the first value that cannot be known.
    fn run_threads(&mut self, store: Access, first: Op, [x, y, z]: [u32; 3]) -> Option<()> {
        let program = program(store, first);
        let mut threads =
            (0..z).flat_map(|k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])));
        self.values.clear();
        threads.try_for_each(|thread| self.run(&program, store, thread))
    }

    fn run(&mut self, program: &[Instruction], store: Access, thread: [u32; 3]) -> Option<()> {
        for (position, instruction) in program.iter().enumerate() {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let operand = |op: Op, number| self.values.get(&op.operand(number)).copied();
            match *instruction {
                Instruction::Compute(op) => {
                    let result = self.compute(op, thread)?;
                    let is_plain = bits::width(op.result(0).ty())? >= 32 || op.is("arith.cmpi");
                    let is_known = is_plain && (0..=i32::MAX.into()).contains(&result);
                    self.values.insert(op.result(0), is_known.then_some(result)?);
                }
                Instruction::Enter(op) if op.is("scf.if") => {
                    let is_in_first_arm = store
                        .op
                        .ancestors()
                        .any(|at| at.parent() == Some(op) && at.block() == op.body());
                    if (operand(op, 0)? != 0) != is_in_first_arm {
                        break;
                    }
                }
                Instruction::Enter(op) if op.is("scf.for") => {
                    let step = operand(op, 2).filter(|&step| step > 0)? as usize;
                    return (operand(op, 0)?..operand(op, 1)?).step_by(step).try_for_each(|at| {
                        self.values.insert(op.body().argument(0), at);
                        self.run(&program[position + 1..], store, thread)
                    });
                }
                Instruction::Enter(_) => return None,
                Instruction::Store => {
                    let first = *self.values.get(&store.index())?;
                    let lanes = store.lanes();
                    (first..first + lanes).for_each(|at| _ = self.missing.remove(&at));
                }
            }
        }
        Some(())
    }

    fn compute(&self, op: Op, thread: [u32; 3]) -> Option<i64> {
        let known = |value| self.values.get(&value).copied();
        // A comparison's result is one bit, which as a signed number is not 1.
        let wide = |value: Value| known(value).filter(|_| bits::width(value.ty()) >= Some(32));
        let operands = op.operands().into_iter().map(wide).collect::<Option<Vec<i64>>>()?;
        Some(match (op.name().strip_prefix("arith.").unwrap_or(op.name()), &operands[..]) {
            ("gpu.thread_id", _) => thread[conventions::dimension(op)].into(),
            ("constant", _) => op.result(0).constant_int()?,
            ("index_cast" | "index_castui" | "extsi" | "extui" | "trunci", &[a]) => a,
            ("addi", &[a, b]) => a + b,
            ("subi", &[a, b]) => a - b,
            ("muli", &[a, b]) => a * b,
            ("divsi" | "divui", &[a, b]) => a.checked_div(b)?,
            ("remsi" | "remui", &[a, b]) => a.checked_rem(b)?,
            ("shli", &[a, b]) if b < 32 => a << b,
            ("shrsi" | "shrui", &[a, b]) if b < 32 => a >> b,
            ("andi", &[a, b]) => a & b,
            ("ori", &[a, b]) => a | b,
            ("xori", &[a, b]) => a ^ b,
            ("cmpi", &[a, b]) => {
                let signed = [a == b, a != b, a < b, a <= b, a > b, a >= b];
                let predicate = op.attr("predicate")?.as_int()? as usize;
                signed[if predicate < 6 { predicate } else { predicate - 4 }].into()
            }
            _ => return None,
        })
    }
}
