//! The gate in front of the back end.

use rspirv::{binary::Assemble, dr::Operand, spirv::Op};
use serde::{Deserialize, Serialize};
use spirv_tools::{
    TargetEnv,
    val::{self, Validator, ValidatorOptions},
};

use crate::{EntryPointName, Error, load::HEADER_WORDS, program::Program};

const VERSION_1_6: u32 = 0x0001_0600;

/// A SPIR-V module that passed [`validate`]. Deserializing checks nothing, so it is only for bytes
/// that serializing gave.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Validated {
    words: Vec<u32>,
}

/// Checks `words` against the rules of Vulkan 1.2 with scalar block layout. SPIR-V 1.6 is newer
/// than that, and is held to Vulkan 1.3.
pub fn validate(words: Vec<u32>) -> Result<Validated, Error> {
    let is_1_6 = words.get(1) == Some(&VERSION_1_6);
    check(&words, if is_1_6 { TargetEnv::Vulkan_1_3 } else { TargetEnv::Vulkan_1_2 })?;
    Ok(Validated { words })
}

impl Validated {
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The contents of a `.spv` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Whether it has a barrier or a cooperative matrix.
    pub fn has_barrier_or_matrix(&self) -> bool {
        let next = |&at: &usize| Some(at + (*self.words.get(at)? >> 16) as usize);
        let starts = std::iter::successors(Some(HEADER_WORDS), next);
        let mut ops = starts.filter_map(|at| Op::from_u32(self.words.get(at)? & 0xffff));
        ops.any(|op| matches!(op, Op::ControlBarrier | Op::TypeCooperativeMatrixKHR))
    }

    /// The same module, with its only entry point called `name`.
    pub fn with_entry_point(&self, name: &EntryPointName) -> Result<Self, Error> {
        let mut program = Program::parse_with_lines(&self.words)?;
        program.only_entry_point()?.operands[2] = Operand::from(name.as_str());
        Ok(Self { words: program.module.assemble() })
    }
}

pub(crate) fn check(words: &[u32], environment: TargetEnv) -> Result<(), Error> {
    let options = ValidatorOptions { scalar_block_layout: true, ..ValidatorOptions::default() };
    val::create(Some(environment)).validate(words, Some(options)).map_err(|error| {
        Error::InvalidModule(match error.diagnostic {
            Some(diagnostic) => {
                format!("{}\n{}", diagnostic.message, diagnostic.notes).trim_end().to_owned()
            }
            None => error.inner.to_string(),
        })
    })
}
