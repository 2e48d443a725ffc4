//! The text that clang reads between its own header and the source.

use super::flags::{Features, REFUSED_EXTENSIONS};
use crate::Options;

/// The functions of which an integer argument fits the forms for `half`, `float` and `double` alike,
/// after the mangled parameters of the form for `float`.
const AMBIGUOUS: [(&str, &str); 4] = [
    (
        "f",
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees \
         erf erfc exp exp10 exp2 expm1 fabs floor length lgamma log log10 log1p log2 logb \
         normalize radians rint round rsqrt sign sin sinh sinpi sqrt tan tanh tanpi tgamma trunc",
    ),
    (
        "ff",
        "atan2 atan2pi copysign distance dot fdim fmax fmin fmod hypot maxmag minmag nextafter \
         pow powr remainder step",
    ),
    ("fff", "fma mad mix smoothstep"),
    ("fi", "ldexp pown rootn"),
];

/// Likewise, those that give an `int`.
const AMBIGUOUS_TESTS: [(&str, &str); 2] = [
    ("f", "ilogb isfinite isinf isnan isnormal signbit"),
    (
        "ff",
        "isequal isgreater isgreaterequal isless islessequal islessgreater isnotequal isordered \
         isunordered",
    ),
];

/// Macros come here, and not as flags, so that they neither change the header nor yield to it.
pub fn text(options: &Options<'_>, features: Features) -> String {
    let mut lines = vec!["#line 1 \"<command line>\"".to_owned()];
    if features != Features::OnDemand {
        lines.extend(preferred_forms("float", &AMBIGUOUS));
        lines.extend(preferred_forms("int", &AMBIGUOUS_TESTS));
    }
    if matches!(features, Features::Supported | Features::Declared) {
        let macros = REFUSED_EXTENSIONS.iter().chain(&["cl_khr_depth_images"]);
        lines.extend(macros.map(|name| format!("#undef {name}")));
    }
    lines.extend(options.absent.iter().map(|name| format!("#undef {name}")));
    let demoting = if options.demote_f64 { demoting_macros() } else { Vec::new() };
    lines.extend(demoting.iter().chain(options.defines).map(|define| definition(define)));
    lines.join("\n") + "\n"
}

/// `sqrt(n)` of an integer has a meaning only on a device whose one floating-point type is `float`.
/// Among overloads that fit equally well, clang takes one with `enable_if`.
fn preferred_forms(result: &str, functions: &[(&str, &str)]) -> Vec<String> {
    let mut lines = Vec::new();
    for &(mangled, names) in functions {
        let types = mangled.chars().map(|code| if code == 'f' { "float" } else { "int" });
        let types = types.collect::<Vec<_>>().join(", ");
        lines.extend(names.split(' ').map(|name| {
            format!(
                "{result} __attribute__((overloadable, const, enable_if(1, \"\"))) {name}({types}) \
                 __asm__(\"_Z{}{name}{mangled}\");",
                name.len()
            )
        }));
    }
    lines
}

/// The directives for `NAME` or `NAME=V`. The empty line ends a value that ends in a backslash.
fn definition(define: &str) -> String {
    let define = define.lines().next().unwrap_or_default();
    let (head, value) = define.split_once('=').unwrap_or((define, "1"));
    let name = head.split(['(', ' ']).next().unwrap_or(head);
    format!("#undef {name}\n#define {head} {value}\n")
}

/// The macros by which each name of a `double` type, conversion or limit stands for that of `float`.
fn demoting_macros() -> Vec<String> {
    let mut macros = vec!["HUGE_VAL=HUGE_VALF".to_owned()];
    for lanes in ["", "2", "3", "4", "8", "16"] {
        macros.push(format!("double{lanes}=float{lanes}"));
        for mode in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
            macros.push(format!("convert_double{lanes}{mode}=convert_float{lanes}{mode}"));
        }
    }
    let limits = "DIG EPSILON MANT_DIG MAX MAX_10_EXP MAX_EXP MIN MIN_10_EXP MIN_EXP";
    macros.extend(limits.split(' ').map(|name| format!("DBL_{name}=FLT_{name}")));
    macros
}
