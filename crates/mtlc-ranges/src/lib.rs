//! What is certain about the integers and the memory of a kernel in SPIR-V.
//!
//! Internal to mtlc. The kernel becomes an outline: one function of 32-bit integers, without
//! variables or calls. `facts` finds the range of each, and so which indices are in bounds and which
//! loops end. `overwritten` runs the outline for a whole threadgroup, to find the variables whose first
//! contents nothing reads. Each step has a budget that is linear in the kernel, and beyond it knows nothing.
//!
//! Where SPIR-V leaves a result undefined, WGSL's is assumed.

mod budget;
mod build;
mod facts;
mod known;
mod outline;
mod overwritten;
mod range;
mod trie;
mod unrolling;

use std::collections::HashSet;

use mtlc_spirv::program::Program;
use rspirv::{
    dr::Instruction,
    spirv::{Op, Word},
};

use self::{facts::Findings, outline::Outline};
pub use self::{
    facts::Operand,
    range::{Range, Sign},
};

/// The findings for one kernel. They outlast edits that keep its ids and its results.
pub struct Analysis(Option<(Outline, Findings)>);

impl Analysis {
    /// `program` is valid, and has one entry point with a `LocalSize` and no specialization constants.
    pub fn of(program: &Program) -> Self {
        Self(build::outline(program).and_then(|it| facts::find(&it).map(|found| (it, found))))
    }

    /// What holds, in every lane and each time, of an index, a shift's amount or an operand of a
    /// division. `place` counts the operands of `instruction`.
    pub fn operand(&self, instruction: &Instruction, place: usize) -> Operand {
        let found = self.0.as_ref().zip(instruction.result_id);
        found.map_or(Operand::ANY, |((_, findings), result)| findings.operand((result, place)))
    }

    /// Whether the loop that starts with the block `header` is sure to end.
    pub fn ends(&self, header: Word) -> bool {
        self.0.as_ref().is_some_and(|(_, findings)| !findings.maybe_endless.contains(&header))
    }

    /// Asks later compilers to unroll the loops that keep an array of a thread out of registers, and
    /// not those with too many turns.
    pub fn hint_unrolling(&self, program: &mut Program) {
        let Some((outline, _)) = &self.0 else { return };
        let chosen = unrolling::choose(outline);
        program.edit_blocks(|_, block| {
            if let Some(&control) = block.label_id().and_then(|label| chosen.get(&label)) {
                let merges =
                    block.instructions.iter_mut().filter(|it| it.class.opcode == Op::LoopMerge);
                merges.for_each(|merge| {
                    merge.operands.truncate(2);
                    merge.operands.push(control.into());
                });
            }
        });
    }

    /// Stops clearing the threadgroup variables, and the arrays and structs of threads, of which
    /// each part is written before it is read.
    pub fn drop_needless_clearing(&self, program: &mut Program) {
        let Some((outline, findings)) = &self.0 else { return };
        let needless: HashSet<Word> = overwritten::find(outline, findings);
        if needless.is_empty() {
            return;
        }
        program.edit_blocks(|program, block| {
            let cleared = |each: &Instruction| build::cleared_variable(program, each);
            block
                .instructions
                .retain(|each| cleared(each).is_none_or(|it| !needless.contains(&it)));
        });
        for variable in program.module.all_inst_iter_mut() {
            if variable.class.opcode == Op::Variable
                && variable.result_id.is_some_and(|it| needless.contains(&it))
            {
                variable.operands.truncate(1);
            }
        }
    }
}
