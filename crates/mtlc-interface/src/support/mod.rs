//! What a kernel may use. The rest is refused here, with a reason, before SPIRV-Cross can drop it.

mod matrices;
mod vocabulary;

use std::{collections::HashSet, ptr};

use mtlc_spirv::{
    Error,
    program::{Program, id, ids, is_atomic},
};
use mtlc_support::Position;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{AddressingModel, Capability, Decoration, ExecutionModel, Op, StorageClass, Word},
};

use self::vocabulary::Trust;
use crate::Validated;

/// The capabilities whose instructions reach MSL, each with the extension that SPIR-V 1.3 needs
/// for it. Where an instruction accepts several, the first here is the one to declare.
pub const CAPABILITIES: &[(Capability, Option<&str>)] = {
    use Capability::*;
    &[
        (Shader, None),
        (Matrix, None),
        (Int8, None),
        (Int16, None),
        (Int64, None),
        (Float16, None),
        (GroupNonUniform, None),
        (GroupNonUniformArithmetic, None),
        (GroupNonUniformBallot, None),
        (GroupNonUniformClustered, None),
        (GroupNonUniformQuad, None),
        (GroupNonUniformShuffle, None),
        (GroupNonUniformShuffleRelative, None),
        (GroupNonUniformVote, None),
        (GroupNonUniformRotateKHR, Some("SPV_KHR_subgroup_rotate")),
        (SubgroupBallotKHR, Some("SPV_KHR_shader_ballot")),
        (SubgroupVoteKHR, Some("SPV_KHR_subgroup_vote")),
        (StorageBuffer8BitAccess, Some("SPV_KHR_8bit_storage")),
        (UniformAndStorageBuffer8BitAccess, Some("SPV_KHR_8bit_storage")),
        (StoragePushConstant8, Some("SPV_KHR_8bit_storage")),
        (StorageBuffer16BitAccess, None),
        (UniformAndStorageBuffer16BitAccess, None),
        (StoragePushConstant16, None),
        (VariablePointers, None),
        (VariablePointersStorageBuffer, None),
        (AtomicFloat32AddEXT, Some("SPV_EXT_shader_atomic_float_add")),
        (AtomicFloat32MinMaxEXT, Some("SPV_EXT_shader_atomic_float_min_max")),
        (DotProduct, Some("SPV_KHR_integer_dot_product")),
        (CooperativeMatrixKHR, Some("SPV_KHR_cooperative_matrix")),
        (ExpectAssumeKHR, Some("SPV_KHR_expect_assume")),
        (FMAKHR, Some("SPV_KHR_fma")),
    ]
};

/// Refuses modules that are not shaders with logical addressing. They need not be valid.
pub fn check_flavour(program: &Program) -> Result<(), Error> {
    let is_opencl = |entry: &Instruction| entry.operands[0] == ExecutionModel::Kernel.into();
    if program.module.entry_points.iter().any(is_opencl) {
        return Err(Error::unsupported(
            "OpenCL-flavour SPIR-V",
            "only `Logical GLSL450` modules with `GLCompute` entry points translate to MSL",
        ));
    }
    match program.module.memory_model.as_ref().map(|m| m.operands[0].unwrap_addressing_model()) {
        None | Some(AddressingModel::Logical) => Ok(()),
        Some(model) => Err(Error::unsupported(
            format!("{model:?} addressing"),
            "a kernel reaches only the buffers bound to it; use Logical addressing",
        )),
    }
}

/// Refuses a single kernel's module if it has anything that no Metal target can express.
pub fn check(program: &Program) -> Result<(), Error> {
    check_parts(program, |_| true)
}

/// Likewise before its images and samplers are lowered, which refuses what it must of those.
pub fn check_but_images(program: &Program) -> Result<(), Error> {
    let classes = [StorageClass::UniformConstant, StorageClass::Image].map(Operand::from);
    let has_images =
        program.globals(Op::TypeImage).chain(program.globals(Op::TypeSampler)).count() > 0;
    check_parts(program, |part| {
        let name = part.class.opname;
        let is_about_image = || {
            name.contains("Image")
                || name == "TypeSampler"
                || part.operands.iter().any(|it| classes.contains(it))
        };
        !has_images || !is_about_image()
    })
}

fn check_parts(program: &Program, is_checked: impl Fn(&Instruction) -> bool) -> Result<(), Error> {
    check_flavour(program)?;
    for instruction in parts(program).filter(|part| is_checked(part)) {
        check_instruction(program, instruction)
            .map_err(|error| error.at(first_use(program, instruction)))?;
    }
    Ok(())
}

impl Validated {
    /// Whether a kernel uses only what the fuzzer combines, so that its MSL is taken to compile.
    pub fn is_common(&self) -> bool {
        Program::parse(self.words()).is_ok_and(|program| {
            parts(&program).all(|part| vocabulary::trust(&program, part) == Ok(Trust::Common))
        })
    }
}

fn parts(program: &Program) -> impl Iterator<Item = &Instruction> {
    let module = &program.module;
    let globals = module.types_global_values.iter().chain(program.code());
    globals.chain(&module.annotations).chain(&module.execution_modes)
}

fn check_instruction(program: &Program, instruction: &Instruction) -> Result<(), Error> {
    if let Some((feature, advice)) = known_gap(program, instruction) {
        return Err(Error::unsupported(feature, advice));
    }
    if instruction.class.opcode == Op::ExtInst {
        check_instruction_set(program, instruction)?;
    }
    vocabulary::trust(program, instruction).map(drop)
}

/// The line of `culprit`, or for a global that of the first code which depends on it.
pub fn first_use(program: &Program, culprit: &Instruction) -> Option<Position> {
    let decorated = ids(culprit).next().filter(|_| culprit.class.opcode == Op::Decorate);
    let mut tainted: HashSet<Word> = culprit.result_id.or(decorated).into_iter().collect();
    let mentions = |tainted: &HashSet<Word>, each: &Instruction| {
        ids(each).chain(each.result_type).chain(each.result_id).any(|used| tainted.contains(&used))
    };
    for global in &program.module.types_global_values {
        if mentions(&tainted, global) {
            tainted.extend(global.result_id);
        }
    }
    program.line_of(|each| ptr::eq(each, culprit) || mentions(&tainted, each))
}

fn known_gap(program: &Program, instruction: &Instruction) -> Option<(&'static str, &'static str)> {
    Some(match instruction.class.opcode {
        Op::TypeFloat if instruction.operands[0] == Operand::LiteralBit32(64) => {
            ("type f64", "Metal has no double precision; use f32")
        }
        Op::TypeVector if instruction.operands[1].unwrap_literal_bit32() > 4 => {
            ("vector of over four lanes", "Metal has none; use an array")
        }
        Op::Dot if program.numeric_of(id(instruction, 0)).is_none() => {
            ("dot product of bfloat16", "Metal has none; convert the vectors to f32")
        }
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
            ("image or sampler that is not bound", "declare it as a uniform with a binding")
        }
        Op::Variable => {
            let variable = instruction.result_id?;
            let ty = program.global(program.pointee(variable)?)?.class.opcode;
            let is_aliased = || program.decoration(variable, Decoration::Aliased).is_some();
            match instruction.operands[0].unwrap_storage_class() {
                StorageClass::StorageBuffer | StorageClass::Uniform if ty != Op::TypeStruct => {
                    ("array of buffers", "give each buffer a binding of its own")
                }
                StorageClass::Workgroup if is_aliased() => (
                    "explicit layout of threadgroup memory",
                    "its blocks would not overlap in MSL; declare plain variables",
                ),
                _ => return None,
            }
        }
        _ if is_atomic(instruction) => {
            let ty = program.numeric(program.pointee(id(instruction, 0))?)?;
            match ty.width {
                32 => return None,
                64 => ("64-bit atomic", "Metal's atomics are 32 bits wide; use a 32-bit type"),
                _ => ("narrow atomic", "Metal's atomics are 32 bits wide; use a 32-bit type"),
            }
        }
        _ => return matrices::gap(program, instruction),
    })
}

fn check_instruction_set(program: &Program, instruction: &Instruction) -> Result<(), Error> {
    let mut imports = program.module.ext_inst_imports.iter();
    let import = imports.find(|import| import.result_id == Some(id(instruction, 0)));
    match import.map(|import| import.operands[0].unwrap_literal_string()) {
        Some("GLSL.std.450") | None => Ok(()),
        Some(set) => Err(Error::unsupported(
            format!("instruction set {set}"),
            "only GLSL.std.450 has a translation to MSL",
        )),
    }
}
