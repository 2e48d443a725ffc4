//! The identifiers that C++, MSL and Metal's headers have taken.

use std::{collections::HashSet, sync::LazyLock};

static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("reserved.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace).collect()
});

const SCALARS: [&str; 15] = [
    "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "llong", "ullong",
    "half", "bfloat", "float", "double",
];

/// What `metal_stdlib` and `simd/simd.h` put before the name of a numeric type to make another.
const TYPE_PREFIXES: [&str; 8] =
    ["", "packed_", "atomic_", "simdgroup_", "simd_", "simd_packed_", "vector_", "matrix_"];

/// Whether a declaration of `name` at global scope could clash with the language or its library.
pub(crate) fn is_reserved(name: &str) -> bool {
    has_reserved_prefix(name)
        || WORDS.contains(name)
        || TYPE_PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(is_numeric_type)
}

/// Whether `name` would still be reserved with a suffix.
pub(super) fn has_reserved_prefix(name: &str) -> bool {
    // C++ keeps `_X...` for the implementation. SPIRV-Cross's own prefix of that form is known to
    // be free.
    let is_for_implementation = matches!(name.as_bytes(), [b'_', b'A'..=b'Z', ..])
        && !name.starts_with("_RESERVED_IDENTIFIER_FIXUP");
    is_for_implementation || name.starts_with("METAL_")
}

/// Whether `name` is a scalar, a vector such as `float4`, or a matrix such as `half2x3`.
fn is_numeric_type(name: &str) -> bool {
    let is_size = |size| matches!(size, "2" | "3" | "4" | "8" | "16" | "32" | "64");
    let mut shapes = SCALARS.iter().filter_map(|scalar| name.strip_prefix(scalar));
    shapes.any(|shape| shape.is_empty() || shape.splitn(2, 'x').all(is_size))
}
