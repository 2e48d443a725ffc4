//! Expands a file's own includes and macros, as Apple's compiler would.
//!
//! Metal's headers are empty here, and their macros stand for themselves. So the text holds nothing
//! of mtlc's headers, and whatever compiles it later brings its own.

use std::{fs, io, path::Path, process::Command};

use mtlc_format::target::{MathMode, MslVersion, Platform, Target};
use mtlc_msl_syntax::Origins;
use mtlc_support::{
    Diagnostic, DiagnosticKind, Result,
    clang::{self, Files, messages},
    cleanup::{self, TempFolder},
    input::{Includes, InputFile},
};

use super::columns;
use crate::settings::Settings;

/// A library includes each of these that its source does.
const HEADERS: &str = "metal_stdlib metal_array metal_atomic metal_common metal_compute \
    metal_geometric metal_integer metal_limits metal_logging metal_math metal_matrix metal_pack \
    metal_quadgroup metal_relational metal_simdgroup metal_simdgroup_matrix metal_type_traits \
    simd/simd.h";
/// These are parts of `metal_stdlib` or of `simd/simd.h`, or declare only what is refused.
const OTHER_HEADERS: &str = "metal_assert metal_config metal_functional metal_initializer_list \
    metal_numeric metal_packed_vector metal_types metal_uniform metal_utility metal_command_buffer \
    metal_cooperative_tensor metal_graphics metal_imageblocks metal_interpolate metal_mesh \
    metal_pixel metal_raytracing metal_tensor metal_tessellation metal_texture \
    metal_visible_function_table MetalPerformancePrimitives/MetalPerformancePrimitives.h \
    simd/matrix_types.h simd/packed.h simd/vector_types.h TargetConditionals.h";

/// The headers' macros that a source may test with `#ifdef`.
const KEPT_MACROS: &str = "METAL_FUNC INFINITY NAN MAXFLOAT MAXHALF HUGE_VALF HUGE_VALH FLT_MAX \
    FLT_MIN FLT_EPSILON HALF_MAX HALF_MIN HALF_EPSILON M_E_F M_LOG2E_F M_LOG10E_F M_LN2_F M_LN10_F \
    M_PI_F M_PI_2_F M_PI_4_F M_1_PI_F M_2_PI_F M_2_SQRTPI_F M_SQRT2_F M_SQRT1_2_F";
/// Those whose values `#if` can use.
const DEFINED: &str = "__METAL__=1 __APPLE__=1 __AIR64__=1 __clang__=1 __LITTLE_ENDIAN__=1 \
    __MTLC__=1 __HAVE_SIMDGROUP_MATRIX__=1 __HAVE_SIMDGROUP_REDUCTION__=1 CHAR_BIT=8 \
    SCHAR_MAX=127 UCHAR_MAX=255 SHRT_MAX=32767 USHRT_MAX=65535 INT_MAX=2147483647 \
    INT_MIN=(-2147483647-1) UINT_MAX=4294967295u __cpp_constexpr=201304L \
    __cpp_variable_templates=201304L __cpp_variadic_templates=200704L TARGET_OS_MAC=1";

/// A file without its includes and macros.
pub struct Expanded {
    pub text: String,
    pub origins: Origins,
    /// For each line, the column of its first macro.
    pub macros: Vec<u32>,
    /// Those of Metal that it included, `metal_stdlib` first.
    pub headers: Vec<&'static str>,
    pub warnings: Vec<Diagnostic>,
    /// Whether another version of MSL may give another text.
    pub tests_version: bool,
    pub mentions_bfloat: bool,
}

/// Adds what `source` includes to `includes`, even after an error.
pub fn preprocess(
    source: &InputFile,
    settings: &Settings<'_>,
    target: Target,
    includes: &mut Includes,
) -> Result<Expanded> {
    let problem = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
    let program = clang::find()
        .map_err(|missing| problem(clang::explain("Metal", missing.chosen.as_deref())))?;
    let failed = |error: io::Error| problem(format!("cannot run {}: {error}", program.display()));
    let folder = TempFolder::new("mtlc-metal-").map_err(failed)?;
    write_headers(folder.path()).map_err(failed)?;

    let mut files = Files::new(source, settings.include_folders);
    let mut command = Command::new(&program);
    let standard = if target.msl_version < MslVersion::V4_0 { "gnu++14" } else { "gnu++17" };
    command.args(["-E", "-xc++", "-undef", "-nostdinc", "-fno-caret-diagnostics"]);
    command.args(["-Wno-everything", "-W#warnings", "-fno-color-diagnostics"]);
    command.arg(format!("-std={standard}")).arg("-isystem").arg(folder.path());
    for define in macros(target).iter().chain(settings.defines) {
        command.arg("-D").arg(define);
    }
    let output = files.run(&mut command, "").map_err(failed)?;

    let own = folder.path().file_name().unwrap_or_default().to_string_lossy();
    let lines = output.stderr.split(|&byte| byte == b'\n');
    let (listed, others): (Vec<_>, Vec<_>) =
        lines.partition(|line| String::from_utf8_lossy(line).contains(&*own));
    let others = others.join(&b'\n');
    let included = files.add_included(&others);
    let texts = included.iter().chain([source]).map(|file| String::from_utf8_lossy(&file.bytes));
    let texts = Vec::from_iter(texts.chain(settings.defines.iter().map(Into::into)));
    let mentions = |words: &[&str]| texts.iter().any(|it| words.iter().any(|w| it.contains(w)));
    let tests_version = mentions(&["__METAL_VERSION__", "__HAVE_BFLOAT__"]);
    let mentions_bfloat = mentions(&["bfloat"]);
    files.record(included, settings.defines, includes);

    let (others, name) = (String::from_utf8_lossy(&others), |file: &str| files.name(file));
    let (error, warnings) = messages::parse(&others, &name);
    if !output.status.success() {
        return Err(error.unwrap_or_else(|| {
            problem(format!("{} failed ({}): {}", program.display(), output.status, others.trim()))
        }));
    }
    let is_included = |header: &&str| {
        let is_simd = |line: &[u8]| {
            header.starts_with("simd/")
                && line.ends_with(b".h")
                && line.windows(6).any(|it| it == b"/simd/")
        };
        *header == "metal_stdlib"
            || listed.iter().any(|line| line.ends_with(header.as_bytes()) || is_simd(line))
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let mut origins = Origins::new(&text);
    origins.files.iter_mut().skip(1).for_each(|file| *file = name(file));
    let all = Vec::from_iter(includes.files.iter().chain([source]));
    let (text, macros) = columns::align(&text, &origins, &all);
    Ok(Expanded {
        origins,
        macros,
        text,
        headers: HEADERS.split(' ').filter(is_included).collect(),
        warnings,
        tests_version,
        mentions_bfloat,
    })
}

fn write_headers(folder: &Path) -> io::Result<()> {
    cleanup::uninterrupted(|| {
        HEADERS.split(' ').chain(OTHER_HEADERS.split(' ')).try_for_each(|header| {
            let path = folder.join(header);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, "")
        })
    })
}

/// Each `NAME=VALUE`.
fn macros(target: Target) -> Vec<String> {
    let mut macros = Vec::from_iter(DEFINED.split(' ').map(str::to_owned));
    macros.extend(KEPT_MACROS.split(' ').map(|name| format!("{name}={name}")));
    macros.push(format!("__METAL_VERSION__={}", target.msl_version.macro_value()));
    let is_mac = target.platform == Platform::Macos;
    let optional = [
        ("__METAL_MACOS__=1", is_mac),
        ("__METAL_IOS__=1", !is_mac),
        ("__HAVE_BFLOAT__=1", target.msl_version >= MslVersion::V3_1),
        ("__FAST_MATH__=1", target.math == MathMode::Fast),
    ];
    macros.extend(optional.iter().filter(|(_, holds)| *holds).map(|(it, _)| (*it).to_owned()));
    let systems = [
        ("OSX", is_mac),
        ("IPHONE", !is_mac),
        ("IOS", matches!(target.platform, Platform::Ios | Platform::IosSimulator)),
        ("SIMULATOR", target.platform == Platform::IosSimulator),
        ("TV", target.platform == Platform::Tvos),
        ("VISION", target.platform == Platform::Visionos),
    ];
    macros.extend(systems.map(|(name, holds)| format!("TARGET_OS_{name}={}", u8::from(holds))));
    macros
}
