// The names of <simd/simd.h>, with which a host program shares its structs.
#pragma once

#include "matrix.h"

#define MTLC_NAMES(name)                                                                           \
  using simd_##name = name;                                                                        \
  using vector_##name = name;                                                                      \
  using simd_packed_##name = packed_##name;                                                        \
  namespace simd { using ::name; }
#define MTLC_VECTORS(T) MTLC_NAMES(T##2) MTLC_NAMES(T##3) MTLC_NAMES(T##4)
MTLC_VECTORS(char) MTLC_VECTORS(uchar) MTLC_VECTORS(short) MTLC_VECTORS(ushort) MTLC_VECTORS(int)
MTLC_VECTORS(uint) MTLC_VECTORS(long) MTLC_VECTORS(ulong) MTLC_VECTORS(half) MTLC_VECTORS(float)
#undef MTLC_NAMES
#undef MTLC_VECTORS

#define MTLC_NAMES(name)                                                                           \
  using simd_##name = metal::name;                                                                 \
  using matrix_##name = metal::name;
#define MTLC_MATRICES(prefix) MTLC_NAMES(prefix##2) MTLC_NAMES(prefix##3) MTLC_NAMES(prefix##4)
MTLC_MATRICES(half2x) MTLC_MATRICES(half3x) MTLC_MATRICES(half4x)
MTLC_MATRICES(float2x) MTLC_MATRICES(float3x) MTLC_MATRICES(float4x)
#undef MTLC_MATRICES
#undef MTLC_NAMES

namespace simd { using namespace metal; }
