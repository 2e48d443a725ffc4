//! Says in pragmas how loops should be unrolled. SPIRV-Cross prints nothing for their controls.

use std::collections::HashMap;

use mtlc_spirv::{
    graph::{Graph, find, successors},
    program::{Program, statement},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{LoopControl, Op, Word},
};

/// The file of the `#line`s that stand for hints. Their line is a number of copies, or 0 for all.
const FILE: &str = "unroll";

/// A hint that cannot be followed is no fault.
pub(super) const QUIET: &str = "#pragma clang diagnostic ignored \"-Wpass-failed\"";

/// Puts a line on each way into a loop with a hint, and says whether there was any.
pub(super) fn mark(program: &mut Program) -> bool {
    if !program.code().any(|each| each.class.opcode == Op::LoopMerge && copies(each).is_some()) {
        return false;
    }
    let file = program.add_string(FILE);
    for function in &mut program.module.functions {
        let Some(entry) = function.blocks.first().and_then(|block| block.label_id()) else {
            continue;
        };
        let order = Graph::new(&function.blocks).in_order(entry);
        let (mut later, mut marks): (HashMap<Word, u32>, HashMap<Word, u32>) = Default::default();
        for (label, block) in order.into_iter().rev() {
            marks.extend(successors(block).find_map(|next| Some((label, *later.get(&next)?))));
            later.extend(find(block, Op::LoopMerge).and_then(copies).map(|count| (label, count)));
        }
        for block in &mut function.blocks {
            if let Some(&count) = block.label_id().and_then(|label| marks.get(&label)) {
                let merges = find(block, Op::LoopMerge).or(find(block, Op::SelectionMerge));
                let place = block.instructions.len() - 1 - usize::from(merges.is_some());
                let line = statement(Op::Line, [Operand::IdRef(file), count.into(), 0u32.into()]);
                block.instructions.insert(place, line);
            }
        }
    }
    true
}

fn copies(merge: &Instruction) -> Option<u32> {
    let Operand::LoopControl(control) = merge.operands[2] else { return None };
    match merge.operands.last() {
        _ if control.contains(LoopControl::DONT_UNROLL) => Some(1),
        // Of the controls with an operand, this one comes last.
        Some(&Operand::LiteralBit32(count)) if control.contains(LoopControl::PARTIAL_COUNT) => {
            Some(count.clamp(1, i32::MAX as u32))
        }
        _ => control.contains(LoopControl::UNROLL).then_some(0),
    }
}

/// Turns each mark into a pragma before the loop that follows it.
pub(super) fn expand(code: &str) -> String {
    let (mut text, mut count, suffix) = (String::new(), None, format!(" \"{FILE}\""));
    for line in code.split_inclusive('\n') {
        let words = line.trim();
        if let Some(mark) = words.strip_prefix("#line ").and_then(|it| it.strip_suffix(&suffix)) {
            count = Some(mark);
            continue;
        }
        if let Some(count) = count.take_if(|_| super::statements::starts_loop(words)) {
            text += &line[..line.len() - line.trim_start().len()];
            text += &match count {
                "0" => "#pragma unroll\n".to_owned(),
                "1" => "#pragma nounroll\n".to_owned(),
                count => format!("#pragma unroll {count}\n"),
            };
        }
        text += line;
    }
    text
}
