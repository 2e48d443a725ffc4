//! GLSL, through glslang.
//!
//! The result has no specialization constants, and lacks only the guarantees that `import` gives WGSL
//! too.

mod glslang;
mod includes;
mod messages;
mod misuse;
mod preprocess;
mod specialize;
mod undefined;

use std::collections::HashSet;

use mtlc_interface::support;
use mtlc_spirv::{
    Error,
    program::{Program, id},
};
use mtlc_support::{
    Diagnostic, DiagnosticKind, Result,
    input::{Includes, InputFile},
};
use rspirv::{binary::Assemble, spirv::Op};

use self::includes::Finder;
use crate::{
    Binary, Settings, Shader, growth,
    import::{self, ThreadgroupSize, extract, threadgroup},
    lower,
    nesting::{self, code},
    text::Parsed,
};

/// The name of a shader's only entry point.
const MAIN: &str = "main";

/// The extensions that need no `#extension`, and change the meaning of no shader that lacks them.
const IMPLIED: [&str; 9] = [
    "EXT_control_flow_attributes",
    "EXT_scalar_block_layout",
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_float2",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_vote",
];

/// The parts of `GL_EXT_shader_explicit_arithmetic_types` that the names of their types imply. Each
/// changes which overload a call gets, so it is only for shaders that would not compile without it.
const SIZED_TYPES: [(&str, &[&str]); 3] = [
    ("float16", &["float16_t", "f16vec", "f16mat"]),
    ("float32", &["float32_t", "f32vec", "f32mat"]),
    ("int32", &["int32_t", "i32vec", "uint32_t", "u32vec"]),
];
/// The other extensions that have such types.
const SIZED_EXTENSIONS: [&str; 3] =
    ["GL_AMD_gpu_shader_half_float", "GL_EXT_shader_16bit_storage", "GL_NV_gpu_shader5"];

/// Translates a compute shader, and adds what it includes to `includes`.
pub fn translate(
    input: &InputFile,
    settings: &Settings<'_>,
    includes: &mut Includes,
) -> Result<Shader> {
    let finder = Finder { input, folders: settings.include_folders, includes };
    let expanded = preprocess::expand(finder, settings.defines)?;
    let parsed = Parsed { file: &expanded.text, locate: &|offset| expanded.locate(offset) };
    nesting::check(&parsed)?;
    growth::check(&parsed)?;
    misuse::check(&expanded)?;

    let mut text = expanded.text.text.clone();
    specialize::make_lengths_signed(&mut text);
    let preamble = implied_extensions(&text) + &specialize::write_size(&mut text, settings);
    let (words, log) = glslang::compile(&preamble, &text);
    let locate = |file: &str, line, column| expanded.place(line, column).filter(|_| file == "0");
    let (position, words) = match (expanded.find(&[MAIN, "("]), words) {
        (Some(position), Some(words)) => (position, words),
        (position, _) => {
            let error = messages::first_error(&log, locate);
            if position.is_some() || error.position.is_some() {
                return Err(error);
            }
            let message = "the shader has no `void main()`";
            return Err(Diagnostic::new(DiagnosticKind::Invalid, Some(input.position()), message)
                .help("a compute shader starts there"));
        }
    };
    let mut shader = Shader::default();
    for message in messages::read(&log, locate) {
        match message.kind {
            DiagnosticKind::Warning => shader.warnings.push(message),
            _ => return Err(message),
        }
    }

    let placed = |error: Error| error.placed(Some(position.clone()), DiagnosticKind::Invalid);
    let mut program = Program::parse_with_lines(&words).map_err(placed)?;
    lower::relocate_lines(&mut program, &parsed);
    specialize::apply(&mut program, &expanded, settings, &mut shader.specialized)?;
    if settings.selects((MAIN, &position), None, true, &mut shader.warnings)? {
        finish(&mut program).map_err(placed)?;
        let words = program.module.assemble();
        shader.kernels.push(Binary { name: MAIN.to_owned(), position, words });
    }
    Ok(shader)
}

fn implied_extensions(text: &str) -> String {
    let words: HashSet<&str> = code(text).map(|(_, word)| word).collect();
    let has_own = SIZED_EXTENSIONS.iter().any(|name| words.contains(name));
    let stems = || words.iter().map(|word| word.trim_end_matches(['2', '3', '4', 'x']));
    let types = SIZED_TYPES
        .iter()
        .filter(|(_, names)| !has_own && stems().any(|stem| names.contains(&stem)))
        .map(|(part, _)| format!("EXT_shader_explicit_arithmetic_types_{part}"));
    let names = IMPLIED.into_iter().map(str::to_owned).chain(types);
    names.map(|name| format!("#extension GL_{name} : enable\n")).collect()
}

/// Folds the constants, drops what `main` does not use, and defines what GLSL leaves open.
fn finish(program: &mut Program) -> std::result::Result<(), Error> {
    import::specialize::freeze(program, true)?;
    threadgroup::settle_size(program, 0, true, ThreadgroupSize::Declared)?;
    extract::keep_entry_point(program, 0);
    let arrays = program.module.types_global_values.iter();
    let mut arrays = arrays.filter(|ty| ty.class.opcode == Op::TypeArray);
    if let Some(empty) = arrays.find(|array| program.bits(id(array, 1)) == Some(0)) {
        let message =
            "the specialization constants give an array no elements; set them with --spec";
        return Err(Error::BadOption(message.to_owned()).at(support::first_use(program, empty)));
    }
    support::check_but_images(program)?;
    undefined::define(program);
    Ok(())
}
