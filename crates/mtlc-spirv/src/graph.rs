//! The blocks of a function, and the ways between them.

use std::collections::{HashMap, HashSet};

use rspirv::{
    dr::{Block, Instruction},
    spirv::{Op, Word},
};

use crate::program::ids;

/// The `op` among the two instructions that end `block`.
pub fn find(block: &Block, op: Op) -> Option<&Instruction> {
    block.instructions.iter().rev().take(2).find(|each| each.class.opcode == op)
}

pub fn successors(block: &Block) -> impl Iterator<Item = Word> {
    let end = block.instructions.last().into_iter();
    end.flat_map(|end| ids(end).skip(usize::from(end.class.opcode != Op::Branch)))
}

pub struct Graph<'a>(HashMap<Word, &'a Block>);

impl<'a> Graph<'a> {
    pub fn new(blocks: &'a [Block]) -> Self {
        Self(blocks.iter().filter_map(|block| Some((block.label_id()?, block))).collect())
    }

    pub fn block(&self, label: Word) -> Option<&'a Block> {
        self.0.get(&label).copied()
    }

    /// The blocks from `start` on, each after all that lead to it other than by a loop. The blocks of
    /// a loop are together, and its exit follows them.
    pub fn in_order(&self, start: Word) -> Vec<(Word, &'a Block)> {
        let (mut seen, mut finished) = (HashSet::new(), Vec::new());
        let mut pending = vec![(start, false)];
        while let Some((label, is_finished)) = pending.pop() {
            let Some(block) = self.block(label) else { continue };
            if is_finished {
                finished.push((label, block));
            } else if seen.insert(label) {
                pending.push((label, true));
                let exit = find(block, Op::LoopMerge).and_then(|merge| ids(merge).next());
                pending.extend(successors(block).chain(exit).map(|next| (next, false)));
            }
        }
        finished.reverse();
        finished
    }

    /// `start`, and the blocks that control reaches from it without entering one of `stops`.
    pub fn reach(&self, start: Word, stops: &[Word]) -> Vec<&'a Block> {
        let mut seen: HashSet<Word> = stops.iter().copied().chain([start]).collect();
        let (mut pending, mut reached) = (vec![start], Vec::new());
        while let Some(&block) = pending.pop().and_then(|label| self.0.get(&label)) {
            pending.extend(successors(block).filter(|&next| seen.insert(next)));
            reached.push(block);
        }
        reached
    }
}
