//! A module's instructions without its control flow, for the validator alone.

use mtlc_spirv::load::HEADER_WORDS;
use rspirv::{grammar::reflect::is_block_terminator, spirv::Op};

/// A module with no more blocks stays as it is.
const MOST_BLOCKS: usize = 256;

/// `words` with each function as one block, if they have too many. A block comes after those that
/// dominate it, so each value is still defined before it is used.
pub(super) fn straightened(words: &[u32]) -> Option<Vec<u32>> {
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let (mut straight, mut blocks, mut is_in_block) = (header.to_vec(), 0, false);
    let opcode = |op: Op, length: u32| length << 16 | op as u32;
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at_checked((first as usize >> 16).max(1))?;
        let op = Op::from_u32(first & 0xffff)?;
        blocks += usize::from(op == Op::Label);
        match op {
            Op::Label if std::mem::replace(&mut is_in_block, true) => {}
            Op::Phi => straight.extend([opcode(Op::Undef, 3)].iter().chain(instruction.get(1..3)?)),
            Op::FunctionEnd if std::mem::take(&mut is_in_block) => {
                straight.extend([opcode(Op::Unreachable, 1), first]);
            }
            Op::SelectionMerge | Op::LoopMerge => {}
            _ if is_block_terminator(op) => {}
            _ => straight.extend(instruction),
        }
    }
    (blocks > MOST_BLOCKS).then_some(straight)
}

#[cfg(test)]
mod tests {
    use rspirv::{binary::Assemble, dr::Builder, spirv};

    use super::*;
    use crate::validate::{check_foreign, validate};

    /// A chain of blocks that pass a number on. The last adds to it, with the wrong type or not.
    fn chain(blocks: usize, is_mistyped: bool, lacks_merge: bool) -> Vec<u32> {
        let mut b = Builder::new();
        b.set_version(1, 3);
        b.capability(spirv::Capability::Shader);
        b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
        let (void, word, truth) = (b.type_void(), b.type_int(32, 0), b.type_bool());
        let (signature, condition) = (b.type_function(void, []), b.constant_true(truth));
        let mut number = b.constant_bit32(word, 1);
        let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature).unwrap();
        b.entry_point(spirv::ExecutionModel::GLCompute, main, "main", []);
        b.execution_mode(main, spirv::ExecutionMode::LocalSize, [1, 1, 1]);
        let mut label = b.begin_block(None).unwrap();
        for _ in 0..blocks {
            let next = b.id();
            b.branch(next).unwrap();
            b.begin_block(Some(next)).unwrap();
            (number, label) = (b.phi(word, None, [(number, label)]).unwrap(), next);
        }
        b.i_add(if is_mistyped { truth } else { word }, None, number, number).unwrap();
        let [then, end] = [b.id(), b.id()];
        if !lacks_merge {
            b.selection_merge(end, spirv::SelectionControl::NONE).unwrap();
        }
        b.branch_conditional(condition, then, end, []).unwrap();
        for label in [then, end] {
            b.begin_block(Some(label)).unwrap();
            b.ret().unwrap();
        }
        b.end_function().unwrap();
        b.module().assemble()
    }

    #[test]
    fn only_the_control_flow_of_our_own_large_modules_goes_unchecked() {
        let valid = chain(MOST_BLOCKS, false, false);
        assert!(check_foreign(&straightened(&valid).unwrap()).is_ok());
        assert!(validate(valid).is_ok());
        assert!(validate(chain(MOST_BLOCKS, true, false)).is_err());
        assert!(validate(chain(2, false, true)).is_err());
        assert!(validate(chain(MOST_BLOCKS, false, true)).is_ok());
        assert!(check_foreign(&chain(MOST_BLOCKS, false, true)).is_err());
    }
}
