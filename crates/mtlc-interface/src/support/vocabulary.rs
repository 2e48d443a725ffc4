//! The parts of SPIR-V that are known to translate, and how well.

use mtlc_spirv::{
    Error,
    program::{Program, is_atomic},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{
        BuiltIn, Decoration, ExecutionMode, FPEncoding, FPRoundingMode, GlslStd450Op, Op,
        StorageClass,
    },
};

/// How far a part is trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// The fuzzer combines it with all other such parts.
    Common,
    /// It is tested, but not in all combinations.
    Rare,
}

/// Refuses an instruction that has a part which is not listed here.
pub(super) fn trust(program: &Program, instruction: &Instruction) -> Result<Trust, Error> {
    let unknown = |feature| Error::unsupported(feature, "it has no translation to MSL");
    let mut trust = of_opcode(program, instruction)
        .ok_or_else(|| unknown(format!("instruction Op{}", instruction.class.opname)))?;
    for operand in &instruction.operands {
        if of_operand(operand).map_err(unknown)? == Trust::Rare {
            trust = Trust::Rare;
        }
    }
    Ok(trust)
}

fn of_opcode(program: &Program, instruction: &Instruction) -> Option<Trust> {
    use Op::*;
    let op = instruction.class.opcode;
    let is_in = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    let is_pointer = || {
        let ty = instruction.result_type.and_then(|ty| program.global(ty));
        ty.is_some_and(|ty| ty.class.opcode == TypePointer)
    };
    let is_common = match op {
        TypeInt | TypeFloat => instruction.operands[0] == 32u32.into(),
        Load | Phi | Select | CopyObject | FunctionCall | ConstantNull | Undef => !is_pointer(),
        TypeVoid | TypeBool | TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray
        | TypeStruct | TypePointer | TypeFunction | ConstantTrue | ConstantFalse | Constant
        | ConstantComposite | Variable | Store | AccessChain | InBoundsAccessChain
        | ArrayLength | CopyLogical | Bitcast | Any | All | IsNan | IsInf | ControlBarrier
        | MemoryBarrier | LoopMerge | SelectionMerge | Branch | BranchConditional | Switch
        | Return | ReturnValue | Unreachable | Line | NoLine | Nop | ExtInst | Decorate
        | MemberDecorate | ExecutionMode => true,
        _ if is_in(VectorExtractDynamic, Transpose)
            || is_in(ConvertFToU, FConvert)
            || is_in(SNegate, Dot)
            || is_in(LogicalEqual, FUnordGreaterThanEqual)
            || is_in(ShiftRightLogical, BitCount)
            || is_in(AtomicLoad, AtomicXor) =>
        {
            true
        }
        CopyMemory
        | PtrAccessChain
        | PtrEqual
        | PtrNotEqual
        | PtrDiff
        | QuantizeToF16
        | FmaKHR
        | AssumeTrueKHR
        | ExpectKHR
        | GroupNonUniformRotateKHR
        | SubgroupBallotKHR
        | SubgroupFirstInvocationKHR
        | SubgroupReadInvocationKHR
        | SubgroupAllKHR
        | SubgroupAnyKHR
        | SubgroupAllEqualKHR
        | ExecutionModeId
        | DecorateId
        | DecorateString
        | MemberDecorateString
        | DecorationGroup
        | GroupDecorate
        | GroupMemberDecorate => false,
        _ if is_in(SpecConstantTrue, SpecConstantOp)
            || is_in(IAddCarry, SMulExtended)
            || is_in(GroupNonUniformElect, GroupNonUniformQuadSwap)
            || is_in(SDot, SUDotAccSat)
            || is_in(TypeCooperativeMatrixKHR, CooperativeMatrixLengthKHR)
            || is_atomic(instruction) =>
        {
            false
        }
        _ => return None,
    };
    Some(if is_common { Trust::Common } else { Trust::Rare })
}

/// The error is what to call an operand that is not listed.
fn of_operand(operand: &Operand) -> Result<Trust, String> {
    let is_common = match *operand {
        Operand::StorageClass(class) => {
            use StorageClass::*;
            match class {
                Function | Private | Workgroup | Input | StorageBuffer | Uniform | PushConstant => {
                    true
                }
                _ => return Err(format!("storage class {class:?}")),
            }
        }
        Operand::BuiltIn(builtin) => {
            use BuiltIn::*;
            match builtin {
                NumWorkgroups | WorkgroupSize | WorkgroupId | LocalInvocationId
                | GlobalInvocationId | LocalInvocationIndex => true,
                SubgroupSize
                | NumSubgroups
                | SubgroupId
                | SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask
                | DeviceIndex => false,
                _ => return Err(format!("built-in variable {builtin:?}")),
            }
        }
        Operand::LiteralExtInstInteger(number) => {
            use GlslStd450Op::*;
            match GlslStd450Op::from_u32(number) {
                Some(Modf | ModfStruct | Frexp | FrexpStruct | Ldexp | MatrixInverse) => false,
                Some(
                    function @ (IMix
                    | PackDouble2x32
                    | UnpackDouble2x32
                    | InterpolateAtCentroid
                    | InterpolateAtSample
                    | InterpolateAtOffset),
                ) => return Err(format!("function {function:?}")),
                _ => true,
            }
        }
        // Metal rounds to nearest, and may keep or flush denormals.
        Operand::ExecutionMode(
            mode @ (ExecutionMode::RoundingModeRTZ
            | ExecutionMode::DenormPreserve
            | ExecutionMode::DenormFlushToZero),
        ) => return Err(format!("execution mode {mode:?}")),
        Operand::FPRoundingMode(mode) if mode != FPRoundingMode::RTE => {
            return Err(format!("rounding mode {mode:?}"));
        }
        Operand::FPEncoding(FPEncoding::BFloat16KHR) => false,
        Operand::FPEncoding(encoding) => return Err(format!("type {encoding:?}")),
        Operand::Decoration(decoration) => {
            use Decoration::*;
            !matches!(decoration, RowMajor | Volatile | Coherent | NoContraction)
        }
        _ => true,
    };
    Ok(if is_common { Trust::Common } else { Trust::Rare })
}
