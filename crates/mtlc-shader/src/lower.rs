//! From naga's IR to SPIR-V.

use std::{
    collections::{HashMap, HashSet},
    error::Error,
};

use mtlc_spirv::program::Program;
use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};
use naga::{
    AddressSpace, Block, Expression, ImageClass, Module, Span, Statement, TypeInner, WithSpan,
    back::spv::{self, Capability},
    compact::{KeepUnused, compact},
    valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationError, ValidationFlags, Validator},
};
use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{ImageFormat, Op},
};

use super::{calls, text::Parsed, vectors};

/// What naga may use. For packed bytes it then writes plain arithmetic. Doubles, wide atomics
/// and cubes are let through to the back end, which says why it has none.
const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        AtomicFloat32AddEXT,
        CooperativeMatrixKHR,
        Float16,
        Float64,
        GroupNonUniform,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformQuad,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformVote,
        Image1D,
        ImageCubeArray,
        ImageQuery,
        Int16,
        Int64,
        Int64Atomics,
        Int64ImageEXT,
        Sampled1D,
        SampledCubeArray,
        StorageBuffer16BitAccess,
        StorageImageExtendedFormats,
        StorageImageReadWithoutFormat,
        StorageImageWriteWithoutFormat,
        StoragePushConstant16,
        UniformAndStorageBuffer16BitAccess,
        VulkanMemoryModel,
    ]
};

pub(super) fn validate(module: &Module, parsed: &Parsed<'_>) -> Result<ModuleInfo> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| invalid(&error, parsed))
}

/// The innermost cause at the innermost place, without the numbers of naga's handles.
fn invalid(error: &WithSpan<ValidationError>, parsed: &Parsed<'_>) -> Diagnostic {
    let outermost: &dyn Error = error.as_inner();
    let causes = std::iter::successors(Some(outermost), |&error| error.source());
    let mut message = String::new();
    for part in causes.last().unwrap_or(outermost).to_string().split_inclusive(']') {
        let is_handle = |(_, number): &(&str, &str)| {
            number.strip_suffix(']').is_some_and(|number| number.parse::<u32>().is_ok())
        };
        message +=
            part.rsplit_once('[').filter(is_handle).map_or(part, |(text, _)| text.trim_end());
    }
    for (kind, letter) in [("Float", 'f'), ("Sint", 'i'), ("Uint", 'u')] {
        for width in [2, 4, 8] {
            let scalar = format!("Scalar {{ kind: {kind}, width: {width} }}");
            let name = format!("{letter}{}", 8 * width);
            message = message.replace(&format!("Scalar({scalar})"), &name).replace(&scalar, &name);
        }
    }
    let position = error.spans().filter_map(|(span, _)| parsed.position(*span)).last();
    Diagnostic::new(DiagnosticKind::Invalid, position, lower_first(&message))
}

pub(super) fn lower_first(message: &str) -> String {
    let mut characters = message.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}

/// Removes all that the only entry point does not need. With `keeps_arguments`, buffers and
/// immediates stay even if it does not use them, so that the others keep their places.
pub(super) fn trim(
    module: &mut Module,
    uses: &FunctionInfo,
    keeps_arguments: bool,
    parsed: &Parsed<'_>,
) -> Result {
    let (used, unused): (Vec<_>, Vec<_>) =
        module.global_variables.iter().partition(|(handle, _)| !uses[*handle].is_empty());
    let mut taken: HashSet<_> = used.iter().filter_map(|(_, global)| global.binding).collect();
    let all = used.iter().chain(&unused);
    let immediates = all.filter(|(_, global)| global.space == AddressSpace::Immediate).count();
    let function = &mut module.entry_points[0].function;
    for (handle, global) in unused {
        let stays = match global.space {
            AddressSpace::Storage { .. } | AddressSpace::Uniform => {
                keeps_arguments && global.binding.is_some_and(|place| taken.insert(place))
            }
            AddressSpace::Immediate => immediates == 1,
            _ => false,
        };
        if !stays {
            continue;
        }
        let expressions = &mut function.expressions;
        let mut mention = expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
        // naga lets immediates be read, and not merely mentioned.
        if global.space == AddressSpace::Immediate {
            mention = expressions.append(Expression::Load { pointer: mention }, Span::UNDEFINED);
            let emit = Statement::Emit(expressions.range_from(mention.index()));
            function.body.splice(..0, Block::from_vec(vec![emit]));
        }
        function.named_expressions.insert(mention, "argument".to_owned());
    }
    calls::pass_whole_variables(module);
    compact(module, KeepUnused::No);
    for (handle, global) in module.global_variables.iter() {
        let message = match module.types[global.ty].inner {
            TypeInner::Image { class: ImageClass::External, .. } => {
                "unsupported external texture: pass the picture as a `texture_2d`"
            }
            TypeInner::BindingArray { .. } if global.space == AddressSpace::Handle => {
                "unsupported array of images or samplers: give each a binding of its own"
            }
            TypeInner::AccelerationStructure { .. } => {
                "unsupported acceleration structure: a kernel binds only buffers and images"
            }
            _ => continue,
        };
        let position = parsed.position(module.global_variables.get_span(handle));
        return Err(Diagnostic::new(DiagnosticKind::Unsupported, position, message));
    }
    Ok(())
}

/// The module as SPIR-V 1.3, with lines in the user's files.
pub(super) fn write(module: &Module, info: &ModuleInfo, parsed: &Parsed<'_>) -> Result<Program> {
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        capabilities: Some(CAPABILITIES.iter().copied().collect()),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        use_storage_input_output_16: false,
        debug_info: Some(spv::DebugInfo {
            source_code: &parsed.file.text,
            file_name: "",
            language: spv::SourceLanguage::Unknown,
        }),
        ..spv::Options::default()
    };
    let write = || spv::write_vec(module, info, &options, None);
    let words = mtlc_support::outside::measure("in naga", write).map_err(|error| {
        Diagnostic::new(DiagnosticKind::Unsupported, None, format!("unsupported shader: {error}"))
    })?;
    let mut program = Program::parse_with_lines(&words).map_err(|error| {
        Diagnostic::new(DiagnosticKind::Internal, None, format!("naga wrote bad SPIR-V: {error}"))
    })?;
    let module = &mut program.module;
    module.debug_string_source.clear();
    // `storageBarrier()` orders buffers within a threadgroup, but naga gives it the scope of the
    // device. That would ask Metal for fences and coherent buffers, and so for a newer system.
    for barrier in module.all_inst_iter_mut().filter(|it| it.class.opcode == Op::ControlBarrier) {
        barrier.operands[1] = barrier.operands[0].clone();
    }
    // With naga's choice, `x != x` would be false of a NaN.
    for test in module.all_inst_iter_mut().filter(|each| each.class.opcode == Op::FOrdNotEqual) {
        test.class = INSTRUCTION_TABLE.get(Op::FUnordNotEqual);
    }
    name_unknown_formats(&mut program);
    vectors::flatten_constants(&mut program);
    relocate_lines(&mut program, parsed);
    Ok(program)
}

/// SPIR-V lacks one of WGSL's storage formats, so the import takes it from the name of the type.
fn name_unknown_formats(program: &mut Program) {
    let of_storage = [2u32.into(), ImageFormat::Unknown.into()];
    let types = program.globals(Op::TypeImage).filter(|ty| ty.operands[5..7] == of_storage);
    for ty in Vec::from_iter(types.filter_map(|ty| ty.result_id)) {
        program.set_name(ty, "bgra8unorm");
        program.require(Capability::StorageImageReadWithoutFormat, None);
    }
}

/// Makes the `OpLine`s, which count in the parsed text, name the user's files.
pub(super) fn relocate_lines(program: &mut Program, parsed: &Parsed<'_>) {
    let mut files = HashMap::new();
    let mut relocate = |program: &mut Program, line: &mut Instruction| {
        let [number, column] = [1, 2].map(|index| line.operands[index].unwrap_literal_bit32());
        // naga gives the start of the file to statements that have no place.
        let offset = parsed.file.offset(number, column).filter(|&offset| offset > 0)?;
        let Position { file, line: number, column } = (parsed.locate)(offset)?;
        let file = *files.entry(file).or_insert_with_key(|file| program.add_string(file));
        line.operands = vec![Operand::IdRef(file), number.into(), column.into()];
        Some(())
    };
    program.edit_blocks(|program, block| {
        let code = &mut block.instructions;
        code.retain_mut(|each| each.class.opcode != Op::Line || relocate(program, each).is_some());
    });
}
