//! The gate in front of the back end.

mod straight;

use mtlc_spirv::{Error, load::instructions, program::Program};
use mtlc_spirv_tools::{TargetEnv, disassemble};
use rspirv::{
    binary::Assemble,
    dr::Operand,
    spirv::{Decoration, Op},
};
use serde::{Deserialize, Serialize};

use self::straight::straightened;

const VERSION_1_6: u32 = 0x0001_0600;

/// A SPIR-V module that passed [`validate`]. Deserializing checks nothing, so it is only for bytes
/// that serializing gave.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Validated {
    words: Vec<u32>,
}

/// Checks `words` that mtlc wrote against the rules of Vulkan 1.2 with scalar block layout. SPIR-V
/// 1.6 is newer than that, and is held to Vulkan 1.3.
pub fn validate(words: Vec<u32>) -> Result<Validated, Error> {
    let is_1_6 = words.get(1) == Some(&VERSION_1_6);
    check_own(&words, if is_1_6 { TargetEnv::Vulkan_1_3 } else { TargetEnv::Vulkan_1_2 })?;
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
        let mut ops = instructions(&self.words).filter_map(|(op, _)| op);
        ops.any(|op| matches!(op, Op::ControlBarrier | Op::TypeCooperativeMatrixKHR))
    }

    /// For each binding of a kernel, the name of a variable that has it.
    pub fn binding_names(&self) -> Vec<Option<String>> {
        let Ok(program) = Program::parse(self.words()) else { return Vec::new() };
        let binding = |variable| program.number(variable, Decoration::Binding);
        let name = |wanted| {
            let views = program.buffers().filter(|&variable| binding(variable) == Some(wanted));
            views.filter_map(|view| program.name(view)).find(|name| !name.is_empty())
        };
        let count = program.buffers().filter_map(binding).max().map_or(0, |last| last + 1);
        (0..count).map(|binding| name(binding).map(str::to_owned)).collect()
    }

    /// The same module, with its only entry point called `name`.
    pub fn with_entry_point(&self, name: &str) -> Result<Self, Error> {
        let mut program = Program::parse_with_lines(&self.words)?;
        program.only_entry_point()?.operands[2] = Operand::from(name);
        Ok(Self { words: program.module.assemble() })
    }
}

/// Checks a module from another compiler. Vulkan 1.3 adds `LocalSizeId`, which does not survive
/// into a kernel.
pub fn check_foreign(words: &[u32]) -> Result<(), Error> {
    check(words, TargetEnv::Vulkan_1_3)
}

/// Like [`check_foreign`], for a module that one of mtlc's front ends has just written.
pub fn check_generated(words: &[u32]) -> Result<(), Error> {
    check_own(words, TargetEnv::Vulkan_1_3)
}

/// The validator's rules for control flow take time that grows with the square of the blocks, and
/// the cube of their depth. mtlc writes large kernels from the same few patterns as small ones, so
/// those are held to all the other rules.
fn check_own(words: &[u32], environment: TargetEnv) -> Result<(), Error> {
    match straightened(words) {
        Some(straight) if check(&straight, environment).is_ok() => Ok(()),
        _ => check(words, environment),
    }
}

/// SPIR-V's universal limit on ids.
const MAX_BOUND: u32 = 0x3f_ffff;

/// Whether every instruction follows its grammar, which rspirv's parser takes on trust.
pub fn is_well_formed(words: &[u32]) -> bool {
    words.get(3).is_some_and(|&bound| bound < MAX_BOUND)
        && disassemble(words, TargetEnv::Vulkan_1_3).is_ok()
}

fn check(words: &[u32], environment: TargetEnv) -> Result<(), Error> {
    let run = || mtlc_spirv_tools::validate(words, environment);
    mtlc_support::outside::measure("in SPIRV-Tools", run).map_err(Error::InvalidModule)
}
