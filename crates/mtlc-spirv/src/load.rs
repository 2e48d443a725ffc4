//! Reads words into rspirv's data representation, around the gaps in its loader.

use rspirv::{
    binary::{self, Consumer, ParseAction},
    dr::{Instruction, Loader, Module, ModuleHeader, Operand},
    grammar::{INSTRUCTION_TABLE, reflect},
    spirv::Op,
};

use crate::Error;

pub const HEADER_WORDS: usize = 5;

/// In an `OpSpecConstantOp`, rspirv reads only the first index of these. So it is shown the plain
/// instruction, which the [`Reader`] wraps again.
const WITH_INDICES: [Op; 3] = [Op::VectorShuffle, Op::CompositeExtract, Op::CompositeInsert];

/// The opcode and operands of each instruction of a module, up to one that is empty or cut short.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at_checked((rest.first()? >> 16) as usize)?;
        let (first, operands) = instruction.split_first()?;
        rest = after;
        Some((Op::from_u32(first & 0xffff), operands))
    })
}

/// Loads words that SPIRV-Tools has found well-formed. Other words may give nonsense.
pub fn load(words: &[u32], keeps_lines: bool) -> Result<Module, Error> {
    let mut reader =
        Reader { loader: Loader::new(), execution_modes: Vec::new(), has_functions: false };
    binary::parse_words(without_debug_info(words, keeps_lines)?, &mut reader)
        .map_err(|error| Error::unsupported("SPIR-V", format!("it cannot be read: {error}")))?;
    let mut module = reader.loader.module();
    module.execution_modes.append(&mut reader.execution_modes);
    Ok(module)
}

/// rspirv's loader, which does not know where `OpExecutionModeId` belongs.
struct Reader {
    loader: Loader,
    execution_modes: Vec<Instruction>,
    has_functions: bool,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, mut instruction: Instruction) -> ParseAction {
        let op = instruction.class.opcode;
        self.has_functions |= op == Op::Function;
        if !self.has_functions && WITH_INDICES.contains(&op) {
            instruction.class = INSTRUCTION_TABLE.get(Op::SpecConstantOp);
            instruction.operands.insert(0, Operand::LiteralSpecConstantOpInteger(op));
        }
        if op != Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.execution_modes.push(instruction);
        ParseAction::Continue
    }
}

/// Drops what rspirv cannot load everywhere that SPIR-V allows it, and MSL has no use for.
/// A line that is kept moves to the next instruction that computes something.
fn without_debug_info(words: &[u32], keeps_lines: bool) -> Result<Vec<u32>, Error> {
    let cut_short = || Error::InvalidModule("it is cut short or damaged".to_owned());
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS).ok_or_else(cut_short)?;
    let mut kept = Vec::with_capacity(words.len());
    kept.extend_from_slice(header);
    let mut sets = Vec::new();
    let (mut line, mut is_in_block) = (None, false);
    for (op, operands) in instructions(words) {
        let (instruction, after) = rest.split_at(1 + operands.len());
        rest = after;
        let (text, third) = (operands.get(1..).unwrap_or_default(), operands.get(2));
        match op {
            Some(op @ (Op::Line | Op::NoLine)) => {
                line = Some(instruction).filter(|_| keeps_lines && op == Op::Line);
                continue;
            }
            Some(Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed) => {
                continue;
            }
            // rspirv wants UTF-8, and an embedded source or a path may be in any encoding.
            Some(Op::String) if str::from_utf8(&bytes(text)).is_err() => {
                kept.extend_from_slice(&instruction[..2]);
                let ascii = |byte: u8| if byte.is_ascii() { byte } else { b'?' };
                let text = text.iter().map(|word| word.to_le_bytes().map(ascii));
                kept.extend(text.map(u32::from_le_bytes));
                continue;
            }
            Some(Op::SpecConstantOp)
                if WITH_INDICES.iter().any(|&op| Some(&(op as u32)) == third) =>
            {
                kept.push(((instruction.len() as u32 - 1) << 16) | instruction[3]);
                kept.extend(instruction[1..3].iter().chain(&instruction[4..]));
                continue;
            }
            Some(Op::Label) => is_in_block = true,
            Some(Op::Phi | Op::Variable) => {}
            Some(op) if reflect::is_block_terminator(op) => (line, is_in_block) = (None, false),
            Some(Op::ExtInstImport) => {
                let name = bytes(text);
                if name.starts_with(b"NonSemantic.DebugPrintf") {
                    return Err(Error::unsupported("printf", "write to a buffer instead"));
                }
                if name.starts_with(b"NonSemantic.") {
                    sets.push(instruction[1]);
                    continue;
                }
            }
            Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
                if third.is_some_and(|set| sets.contains(set)) =>
            {
                continue;
            }
            _ if is_in_block => kept.extend_from_slice(line.take().unwrap_or_default()),
            _ => {}
        }
        kept.extend_from_slice(instruction);
    }
    if rest.is_empty() { Ok(kept) } else { Err(cut_short()) }
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The Vulkan device loads words that no validator has seen.
    #[test]
    fn damaged_words_are_refused() {
        let header = [rspirv::spirv::MAGIC_NUMBER, 0x0001_0300, 0, 9, 0];
        let with = |rest: &[u32]| load(&[&header, rest].concat(), false);
        assert!(with(&[2 << 16 | Op::Capability as u32, 1]).is_ok());
        assert!(load(&header[..3], false).is_err());
        for op in [Op::Capability, Op::String, Op::SpecConstantOp, Op::ExtInstImport, Op::ExtInst] {
            // No words, no operands, and more words than there are.
            for length in [0, 1, 2] {
                assert!(with(&[length << 16 | op as u32]).is_err(), "{op:?} of {length} words");
            }
        }
    }
}
