//! The calls into SPIRV-Cross.

use mtlc_format::target::{MslVersion, Platform, Target};
use mtlc_msl_syntax::Lexer;
use mtlc_spirv::Error;
use rspirv::{
    binary::Assemble,
    dr::{self, Builder},
    spirv::{AddressingModel, Capability, ExecutionModel, FunctionControl, MemoryModel, Op},
};
use spirv_cross2::{
    Compiler, Module, SpirvCrossError,
    compile::msl::{CompilerOptions, MetalPlatform},
    targets::Msl,
};

/// Text of SPIRV-Cross's that does not compile, and what was meant.
const MISPRINTS: [(&str, &str); 2] = [
    // For iOS, the helper that counts the lower bits of a ballot builds a `uint4` of three lanes.
    ("0, gl_SubgroupInvocationID), uint2(0));", "0, gl_SubgroupInvocationID), uint3(0));"),
    // A constant has GLSL's name for its type.
    ("bfloat16_t(", "bfloat("),
];

/// The MSL for a module, with each buffer as a parameter of its own.
pub(crate) fn compile(module: &dr::Module, target: &Target) -> Result<String, Error> {
    let words = &module.assemble();
    let mut options = CompilerOptions::default();
    options.version = version(module, target).numbers().into();
    options.common.emit_line_directives = true;
    if target.platform != Platform::Macos {
        options.platform = MetalPlatform::iOS;
        // The default is quad-group functions, which would make a subgroup four threads wide.
        options.ios_use_simdgroup_functions = true;
    }
    let translate = || Compiler::<Msl>::new(Module::from_words(words))?.compile(&options);
    let artifact = mtlc_support::outside::measure("in SPIRV-Cross", translate).map_err(
        |error| match error {
            SpirvCrossError::UnsupportedSpirv(reason) => {
                Error::unsupported("SPIR-V", format!("SPIRV-Cross refuses it: {reason}"))
            }
            other => bug(other),
        },
    )?;
    let text = artifact.as_ref().to_owned();
    Ok(MISPRINTS.iter().fold(text, |text, (wrong, right)| text.replace(wrong, right)))
}

/// SPIRV-Cross demands MSL 3.1 for matrices, which Metal has had since 2.3. With that version it
/// would also use `bfloat`, and keep ordinary matrices in threadgroup memory as only 3.0 allows.
fn version(module: &dr::Module, target: &Target) -> MslVersion {
    let has =
        |wanted: Capability| module.capabilities.iter().any(|it| it.operands == [wanted.into()]);
    let mut opcodes = module.types_global_values.iter().map(|it| it.class.opcode);
    let needs_own_version = has(Capability::BFloat16TypeKHR)
        || target.msl_version < MslVersion::V3_0 && opcodes.any(|op| op == Op::TypeMatrix);
    match has(Capability::CooperativeMatrixKHR) && !needs_own_version {
        true => target.msl_version.max(MslVersion::V3_1),
        false => target.msl_version,
    }
}

/// What SPIRV-Cross calls an entry point named `name`, read back from an empty kernel.
pub(crate) fn entry_point_spelling(name: &str) -> Result<String, Error> {
    let mut builder = Builder::new();
    builder.set_version(1, 3);
    builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let void = builder.type_void();
    let signature = builder.type_function(void, []);
    let function = builder.begin_function(void, None, FunctionControl::NONE, signature);
    builder.entry_point(ExecutionModel::GLCompute, function.map_err(bug)?, name, []);
    builder.begin_block(None).map_err(bug)?;
    builder.ret().map_err(bug)?;
    builder.end_function().map_err(bug)?;

    let text = compile(&builder.module(), &Target::default())?;
    let mut signature = Lexer::new(&text).skip_while(|token| token.text != "kernel");
    let spelling = signature.nth(2).ok_or_else(|| bug("it printed no kernel"))?.text;
    // For an empty name it prints the function's id.
    Ok(if name.is_empty() { String::new() } else { spelling.to_owned() })
}

fn bug(error: impl std::fmt::Display) -> Error {
    Error::Bug(format!("SPIRV-Cross failed: {error}"))
}
