//! Says in pragmas how loops should be unrolled. SPIRV-Cross prints nothing for their controls.

use std::collections::HashMap;

use mtlc_spirv::{
    graph::{Graph, find, successors},
    program::{Program, id, statement},
};
use rspirv::{
    dr::{Block, Instruction, Operand},
    spirv::{LoopControl, Op, Word},
};

/// The file of the `#line`s that stand for hints. Their line is a number of copies, or 0 for all.
const FILE: &str = "unroll";

/// clang makes as many copies as a pragma says, however long that takes. So a count is lowered to
/// this, and further until its loop has about so many instructions.
const MAX_COPIES: usize = 128;
const MAX_INSTRUCTIONS: usize = 32_768;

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
        let counts = bounded_counts(&order);
        let (mut later, mut marks): (HashMap<Word, u32>, HashMap<Word, u32>) = Default::default();
        for (label, block) in order.into_iter().rev() {
            marks.extend(successors(block).find_map(|next| Some((label, *later.get(&next)?))));
            later.extend(counts.get(&label).map(|&count| (label, count)));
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

/// The copies to ask for, by the header of each loop with a hint. The blocks of a loop are together.
fn bounded_counts(order: &[(Word, &Block)]) -> HashMap<Word, u32> {
    let (mut counts, mut size) = (HashMap::new(), 0);
    // The instructions from each block on, once the loops there are unrolled.
    let mut sizes: HashMap<Word, usize> = HashMap::new();
    for &(label, block) in order.iter().rev() {
        size += block.instructions.len();
        if let Some(merge) = find(block, Op::LoopMerge)
            && let Some(count) = copies(merge)
        {
            let body = size - sizes.get(&id(merge, 0)).unwrap_or(&0);
            let count = count.min((MAX_INSTRUCTIONS / body).clamp(1, MAX_COPIES) as u32);
            size += body * count.saturating_sub(1) as usize;
            counts.insert(label, count);
        }
        sizes.insert(label, size);
    }
    counts
}

fn copies(merge: &Instruction) -> Option<u32> {
    let Operand::LoopControl(control) = merge.operands[2] else { return None };
    match merge.operands.last() {
        _ if control.contains(LoopControl::DONT_UNROLL) => Some(1),
        // Of the controls with an operand, this one comes last.
        Some(&Operand::LiteralBit32(count)) if control.contains(LoopControl::PARTIAL_COUNT) => {
            Some(count.max(1))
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
