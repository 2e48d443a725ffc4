//! The language that clang is told to read.

use mtlc_format::opencl::{GROUP_EXTENSIONS, GROUP_FEATURES};

use crate::{Options, raise::CLANG_FLAGS};

/// Which types and functions the source may mention.
#[derive(Clone, Copy, PartialEq)]
pub enum Features {
    /// Those that mtlc supports, but for the functions whose names the source declares itself.
    OnDemand,
    /// All that mtlc supports.
    Supported,
    /// Those that mtlc refuses too, though no macro tells of them.
    Declared,
    /// Likewise, with their macros.
    Announced,
}

impl Features {
    pub fn has_refused(self) -> bool {
        matches!(self, Self::Declared | Self::Announced)
    }
}

/// The type of a literal such as `0.5`.
#[derive(Clone, Copy, PartialEq)]
pub enum Literals {
    Float,
    Double,
}

/// The values of `-cl-std=`, each with that of `__OPENCL_VERSION__`.
const VERSIONS: [(&str, u32); 4] = [("CL1.0", 120), ("CL1.1", 120), ("CL1.2", 120), ("CL3.0", 300)];

/// The options of `clBuildProgram` that clang needs to know.
const PASSED_ON: [&str; 4] = ["-cl-fast-relaxed-math", "-cl-finite-math-only", "-w", "-Werror"];

/// With this, `a * b + c` is one `fma` only where the source turns `FP_CONTRACT` on.
const NO_CONTRACTION: &str = "-cl-opt-disable";

const FLOAT_LITERALS: &str = "-cl-single-precision-constant";

/// Those that ask for what mtlc does anyway, or allow what it does not use.
const IDLE: [&str; 9] = [
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
];

const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp16,+cl_khr_byte_addressable_store,\
    +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
    +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,\
    +__opencl_c_images,+__opencl_c_read_write_images,\
    +cl_khr_3d_image_writes,+__opencl_c_3d_image_writes";

/// What mtlc refuses kernel by kernel, at the line that uses it.
pub const REFUSED_EXTENSIONS: [&str; 4] = [
    "cl_khr_fp64",
    "__opencl_c_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
];

const FIXED: &[&str] = &[
    "-xcl",
    "-nostdlibinc",
    // clang and its header take the target for a device that has every feature.
    "-U__SPIR__",
    // The whole header declares the functions on images only with this, in every version.
    "-D__opencl_c_images=1",
    "-Dcl_khr_image2d_from_buffer=1",
    // A sampler that names no filter is nearest.
    "-Wno-spir-compat",
    "-D__MTLC__=1",
    // One line for each message.
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
    "-fno-diagnostics-fixit-info",
    "-fmessage-length=0",
    "-ferror-limit=10",
    // Errors in today's C that OpenCL's compilers only warn of.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    // clang takes no pragma for most extensions that only add functions.
    "-Wno-error=ignored-pragmas",
];

/// Refuses a flag that is not a build option of OpenCL, or a version that mtlc does not read.
pub fn check(options: &Options<'_>) -> Result<(), String> {
    for flag in options.flags {
        let mut known = PASSED_ON.iter().chain(&IDLE).chain(&[NO_CONTRACTION, FLOAT_LITERALS]);
        if flag.starts_with("-cl-std") && version(flag).is_none() {
            return Err(format!("{flag}: mtlc reads -cl-std=CL1.0, CL1.1, CL1.2, CL2.0 and CL3.0"));
        } else if version(flag).is_none() && !known.any(|known| known == flag) {
            return Err(format!("`{flag}` is not a build option of OpenCL"));
        }
    }
    Ok(())
}

/// Whether kernels in OpenCL C get fast math, whatever the other inputs get.
pub fn relaxes_math(options: &Options<'_>) -> bool {
    options.flags.iter().any(|flag| flag == "-cl-fast-relaxed-math")
}

/// Whether the user has said that `0.5` is a `float`.
pub fn has_float_literals(options: &Options<'_>) -> bool {
    options.demote_f64 || options.flags.iter().any(|flag| flag == FLOAT_LITERALS)
}

pub fn for_clang(options: &Options<'_>, features: Features, literals: Literals) -> Vec<String> {
    let given = || options.flags.iter().map(String::as_str);
    let (language, device) = given().filter_map(version).next_back().unwrap_or(VERSIONS[2]);
    let contracts = given().all(|flag| flag != NO_CONTRACTION);

    let mut flags = [CLANG_FLAGS, FIXED].concat();
    flags.extend(given().filter(|flag| PASSED_ON.contains(flag)));
    let mut extensions = EXTENSIONS.to_owned();
    if features != Features::OnDemand {
        // The functions that clang declares on demand depend on macros, and take no more overloads.
        flags.extend(["-cl-no-stdinc", "-include", "opencl-c.h"]);
    }
    if features.has_refused() {
        extensions.extend(REFUSED_EXTENSIONS.map(|name| format!(",+{name}")));
    }
    // Before 3.0, clang declares these functions by macros that it does not define itself.
    let of_groups = || GROUP_EXTENSIONS.into_iter().chain(GROUP_FEATURES);
    let macros = of_groups().filter(|_| device < 300).map(|name| format!("-D{name}=1"));
    extensions.extend(of_groups().map(|name| format!(",+{name}")));
    if literals == Literals::Float {
        flags.push(FLOAT_LITERALS);
    }
    if options.demote_f64 {
        flags.extend(["-Wno-pragmas", "-Wno-ignored-pragmas"]);
    }
    let chosen = [
        format!("-cl-std={language}"),
        format!("-D__OPENCL_VERSION__={device}"),
        format!("-ffp-contract={}", if contracts { "on" } else { "off" }),
        "-Xclang".to_owned(),
        extensions,
    ];
    flags.into_iter().map(String::from).chain(macros).chain(chosen).collect()
}

fn version(flag: &str) -> Option<(&'static str, u32)> {
    let name = flag.strip_prefix("-cl-std=")?;
    // 3.0 is 2.0 with some features optional, and a kernel that needs one of those gets an error.
    let name = if name.eq_ignore_ascii_case("CL2.0") { "CL3.0" } else { name };
    VERSIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
}
