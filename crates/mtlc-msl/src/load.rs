//! Reads words into rspirv's data representation, around the gaps in its loader.

use rspirv::{
    binary::{self, Consumer, ParseAction},
    dr::{Instruction, Loader, Module, ModuleHeader},
    spirv::Op,
};

use crate::Error;

const HEADER_WORDS: usize = 5;

/// Loads words that SPIRV-Tools has found well-formed.
pub(crate) fn load(words: &[u32]) -> Result<Module, Error> {
    let mut reader = Reader { loader: Loader::new(), execution_modes: Vec::new() };
    binary::parse_words(without_debug_info(words)?, &mut reader)
        .map_err(|error| Error::unsupported("SPIR-V", format!("it cannot be read: {error}")))?;
    let mut module = reader.loader.module();
    module.execution_modes.append(&mut reader.execution_modes);
    Ok(module)
}

/// rspirv's loader, which does not know where `OpExecutionModeId` belongs.
struct Reader {
    loader: Loader,
    execution_modes: Vec<Instruction>,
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

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.execution_modes.push(instruction);
        ParseAction::Continue
    }
}

/// Drops what rspirv cannot load everywhere that SPIR-V allows it, and MSL has no use for.
fn without_debug_info(words: &[u32]) -> Result<Vec<u32>, Error> {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut kept = Vec::with_capacity(words.len());
    kept.extend_from_slice(header);
    let mut sets = Vec::new();
    while let Some(&first) = rest.first() {
        let (instruction, after) = rest.split_at((first >> 16) as usize);
        rest = after;
        match Op::from_u32(first & 0xffff) {
            Some(Op::Line | Op::NoLine) => continue,
            Some(Op::ExtInstImport) => {
                let name: Vec<u8> = instruction[2..].iter().flat_map(|w| w.to_le_bytes()).collect();
                if name.starts_with(b"NonSemantic.DebugPrintf") {
                    return Err(Error::unsupported("printf", "write to a buffer instead"));
                }
                if name.starts_with(b"NonSemantic.") {
                    sets.push(instruction[1]);
                    continue;
                }
            }
            Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) if sets.contains(&instruction[3]) => {
                continue;
            }
            _ => {}
        }
        kept.extend_from_slice(instruction);
    }
    Ok(kept)
}
