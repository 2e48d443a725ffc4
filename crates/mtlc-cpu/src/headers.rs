//! The files of `include/`, which are the CPU device's `metal_stdlib`.

pub const HEADERS: [(&str, &str); 22] = [
    ("metal_stdlib", include_str!("include/metal_stdlib")),
    ("atomic.h", include_str!("include/atomic.h")),
    ("built_ins.h", include_str!("include/built_ins.h")),
    ("check.h", include_str!("include/check.h")),
    ("components.h", include_str!("include/components.h")),
    ("constants.h", include_str!("include/constants.h")),
    ("geometry.h", include_str!("include/geometry.h")),
    ("integer.h", include_str!("include/integer.h")),
    ("language.h", include_str!("include/language.h")),
    ("launch.h", include_str!("include/launch.h")),
    ("limits.h", include_str!("include/limits.h")),
    ("lockstep.h", include_str!("include/lockstep.h")),
    ("math.h", include_str!("include/math.h")),
    ("matrix.h", include_str!("include/matrix.h")),
    ("pack.h", include_str!("include/pack.h")),
    ("predefined.h", include_str!("include/predefined.h")),
    ("simd_types.h", include_str!("include/simd_types.h")),
    ("simdgroup.h", include_str!("include/simdgroup.h")),
    ("simdgroup_matrix.h", include_str!("include/simdgroup_matrix.h")),
    ("type_traits.h", include_str!("include/type_traits.h")),
    ("utility.h", include_str!("include/utility.h")),
    ("vector.h", include_str!("include/vector.h")),
];

/// Metal's other headers, each a part of `metal_stdlib`.
pub const PARTS: [&str; 13] = [
    "metal_atomic",
    "metal_common",
    "metal_compute",
    "metal_geometric",
    "metal_integer",
    "metal_math",
    "metal_matrix",
    "metal_pack",
    "metal_quadgroup",
    "metal_relational",
    "metal_simdgroup",
    "metal_simdgroup_matrix",
    "simd/simd.h",
];
