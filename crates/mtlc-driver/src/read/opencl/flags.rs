//! The language that clang is told to read.

use mtlc_frontend::opencl::CLANG_FLAGS;

use crate::{Error, Options};

/// The values of `-cl-std=`, each with that of `__OPENCL_VERSION__`.
const VERSIONS: [(&str, u32); 4] = [("CL1.0", 120), ("CL1.1", 120), ("CL1.2", 120), ("CL3.0", 300)];

/// The options of `clBuildProgram` that clang needs to know.
const PASSED_ON: [&str; 4] = ["-cl-fast-relaxed-math", "-cl-finite-math-only", "-w", "-Werror"];

/// Those that let `a * b + c` be one `fma`.
const CONTRACTING: [&str; 3] =
    ["-cl-mad-enable", "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"];

/// Those that ask for what mtlc does anyway, or allow what it does not use.
const IDLE: [&str; 9] = [
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
];

const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_byte_addressable_store,\
    +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
    +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics";

/// What mtlc refuses kernel by kernel, at the line that uses it.
const REFUSED_EXTENSIONS: &str = ",+cl_khr_fp64,+__opencl_c_fp64,+__opencl_c_images,\
    +cl_khr_3d_image_writes,+__opencl_c_3d_image_writes,+__opencl_c_read_write_images,\
    +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics";

const FIXED: &[&str] = &[
    "-xcl",
    "-nostdlibinc",
    // With no `double`, `0.5` is a `float`. This says so without a warning for each.
    "-cl-single-precision-constant",
    // clang and its header take the target for a device that has every feature.
    "-U__SPIR__",
    "-U__IMAGE_SUPPORT__",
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
];

/// Which types and functions the source may mention.
#[derive(Clone, Copy, PartialEq)]
pub enum Features {
    Supported,
    WithoutHalf,
    AlsoRefused,
}

/// Refuses a flag that is not a build option of OpenCL, or a version that mtlc does not read.
pub fn check(options: &Options) -> Result<(), Error> {
    for flag in &options.opencl_flags {
        let mut known = PASSED_ON.iter().chain(&CONTRACTING).chain(&IDLE);
        if flag.starts_with("-cl-std") && version(flag).is_none() {
            return Err(Error::Usage(format!(
                "{flag}: mtlc reads -cl-std=CL1.0, CL1.1, CL1.2 and CL3.0. Most kernels for 2.0 \
                 that need none of its optional features compile as CL3.0"
            )));
        } else if version(flag).is_none() && !known.any(|known| known == flag) {
            return Err(Error::Usage(format!("`{flag}` is not a build option of OpenCL")));
        }
    }
    Ok(())
}

pub fn for_clang(options: &Options, features: Features) -> Vec<String> {
    let given = || options.opencl_flags.iter().map(String::as_str);
    let (language, device) = given().filter_map(version).next_back().unwrap_or(VERSIONS[2]);
    let contracts = given().any(|flag| CONTRACTING.contains(&flag));
    let half = if features == Features::WithoutHalf { "" } else { ",+cl_khr_fp16" };
    let refused = if features == Features::AlsoRefused { REFUSED_EXTENSIONS } else { "" };

    let fixed = [CLANG_FLAGS, FIXED].concat().into_iter();
    let mut flags: Vec<String> =
        fixed.chain(given().filter(|flag| PASSED_ON.contains(flag))).map(String::from).collect();
    flags.extend([
        format!("-cl-std={language}"),
        format!("-D__OPENCL_VERSION__={device}"),
        format!("-ffp-contract={}", if contracts { "on" } else { "off" }),
        "-Xclang".to_owned(),
        format!("{EXTENSIONS}{half}{refused}"),
    ]);
    if options.demote_f64 {
        flags.extend(demoting_macros());
    }
    flags.extend(options.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]));
    flags
}

fn version(flag: &str) -> Option<(&'static str, u32)> {
    let name = flag.strip_prefix("-cl-std=")?;
    VERSIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
}

/// The flags by which each name of a `double` type or conversion stands for that of `float`.
fn demoting_macros() -> Vec<String> {
    let mut flags = vec!["-Wno-pragmas".to_owned(), "-Wno-ignored-pragmas".to_owned()];
    for lanes in ["", "2", "3", "4", "8", "16"] {
        flags.push(format!("-Ddouble{lanes}=float{lanes}"));
        for mode in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
            flags.push(format!("-Dconvert_double{lanes}{mode}=convert_float{lanes}{mode}"));
        }
    }
    let constants = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";
    flags.extend(constants.split(' ').map(|name| format!("-DM_{name}=M_{name}_F")));
    let limits = ["MAX", "MIN", "EPSILON"];
    flags.extend(limits.map(|name| format!("-DDBL_{name}=FLT_{name}")));
    flags
}
