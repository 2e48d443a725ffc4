// 8x8 matrices that a SIMD group holds together, two elements in each lane.
//
// Lanes meet at each operation, which costs over ten times the arithmetic. The kernels that mtlc
// generates multiply only matrices that they have loaded, and never in divergent code. So unless
// they are being checked, each lane also loads the row and the columns that its part of a product
// needs, and meets no other. MTLC_PLAIN_MATRICES says so.
#pragma once

#include "simdgroup.h"

namespace __mtlc {

// Where a lane's element is, counted by rows. Metal leaves this unspecified, but hand-written kernels
// rely on what Apple's GPUs do. Harsh mode has another order for generated ones, which must not.
constexpr bool has_apples_layout = hand_written || !harsh;
inline uint matrix_position(uint lane, uint element) {
  uint pair = (lane & 0x11) | (lane & 6) << 1 | (lane & 8) >> 2;
  return (has_apples_layout ? pair : simd_width - 1 - lane) * 2 + element;
}
inline uint matrix_lane(uint position) {
  uint pair = position / 2, lane = (pair & 0x11) | (pair & 12) >> 1 | (pair & 2) << 2;
  return has_apples_layout ? lane : simd_width - 1 - pair;
}

// Waits for the SIMD group, all of whose lanes must take part.
template <class T> group<simd_width, T> whole_group(T value) {
  group<simd_width, T> lanes(value);
  if (lanes.active != ~0u)
    host::diverged();
  return lanes;
}

// The lane of a thread that has reached an operation on matrices.
#if MTLC_PLAIN_MATRICES
#define MTLC_MATRIX_INLINE __attribute__((always_inline))
using float_pair = float __attribute__((ext_vector_type(2)));
__attribute__((const, noinline)) inline uint join_matrix() {
  return host::thread_index() % simd_width;
}
#else
#define MTLC_MATRIX_INLINE
inline uint join_matrix() { return whole_group(true).lane; }
#endif

// The offset in memory of an element.
template <class Origin>
ulong matrix_offset(uint row, uint column, ulong stride, const Origin origin, bool transposed) {
  uint y = transposed ? column : row, x = transposed ? row : column;
  return (origin[1] + y) * stride + origin[0] + x;
}

template <class Matrix, class Pointer, class Origin>
MTLC_MATRIX_INLINE void load_matrix(Matrix &to, Pointer from, ulong stride, const Origin origin,
                                    bool transposed) {
  uint first = matrix_position(join_matrix(), 0), row = first / 8, column = first % 8;
  for (uint i = 0; i < 2; ++i)
    to.__elements[i] = from[matrix_offset(row, column + i, stride, origin, transposed)];
#if MTLC_PLAIN_MATRICES
#pragma unroll
  for (uint k = 0; k < 8; ++k) {
    to.__row[k] = from[matrix_offset(row, k, stride, origin, transposed)];
    to.__columns[k] = {from[matrix_offset(k, column, stride, origin, transposed)],
                       from[matrix_offset(k, column + 1, stride, origin, transposed)]};
  }
#endif
}

template <class Matrix, class Pointer, class Origin>
void store_matrix(const Matrix &from, Pointer to, ulong stride, const Origin origin,
                  bool transposed) {
  uint first = matrix_position(join_matrix(), 0), row = first / 8, column = first % 8;
  for (uint i = 0; i < 2; ++i)
    to[matrix_offset(row, column + i, stride, origin, transposed)] = from.__elements[i];
}

} // namespace __mtlc

namespace metal {

template <class T, int Columns, int Rows = Columns> struct simdgroup_matrix {
  static_assert(Columns == 8 && Rows == 8, "a simdgroup_matrix is 8x8");
  static_assert(__mtlc::is_real<T> || __is_same(T, __mtlc::bfloat),
                "a simdgroup_matrix holds half, bfloat or float");
  using storage_type = vec<T, 2>;
  storage_type __elements;
#if MTLC_PLAIN_MATRICES
  float __row[8];
  __mtlc::float_pair __columns[8];
#endif

  simdgroup_matrix() = default;
  explicit simdgroup_matrix(T diagonal) {
    uint lane = __mtlc::hand_written ? __mtlc::host::thread_index() % __mtlc::simd_width
                                     : __mtlc::whole_group(true).lane;
    for (uint i = 0; i < 2; ++i)
      __elements[i] = __mtlc::matrix_position(lane, i) % 9 == 0 ? diagonal : T(0);
  }
  storage_type &thread_elements() { return __elements; }
  const storage_type &thread_elements() const { return __elements; }
};

using simdgroup_half8x8 = simdgroup_matrix<half, 8>;
using simdgroup_float8x8 = simdgroup_matrix<float, 8>;
#if __METAL_VERSION__ >= 310
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8>;
#endif

template <class T, int Columns, int Rows = Columns>
simdgroup_matrix<T, Columns, Rows> make_filled_simdgroup_matrix(T value) {
  simdgroup_matrix<T, Columns, Rows> result;
  result.__elements = value;
  return result;
}

#define MTLC_TRANSFERS(space)                                                                      \
  template <class T, class Origin = ulong2>                                                        \
  MTLC_MATRIX_INLINE                                                                               \
  void simdgroup_load(thread simdgroup_matrix<T, 8> &to, const space __mtlc::same<T> *from,        \
                      ulong stride = 8, __mtlc::same<Origin> origin = 0,                           \
                      bool transposed = false) {                                                   \
    __mtlc::load_matrix(to, from, stride, origin, transposed);                                     \
  }                                                                                                \
  template <class T, class Origin = ulong2>                                                        \
  void simdgroup_store(simdgroup_matrix<T, 8> from, space __mtlc::same<T> *to, ulong stride = 8,   \
                       __mtlc::same<Origin> origin = 0, bool transposed = false) {                 \
    __mtlc::store_matrix(from, to, stride, origin, transposed);                                    \
  }
MTLC_TRANSFERS(device)
#if !MTLC_HAND_WRITTEN
MTLC_TRANSFERS(threadgroup)
#endif
#undef MTLC_TRANSFERS

template <class D, class A, class B, class C>
MTLC_MATRIX_INLINE
void simdgroup_multiply_accumulate(thread simdgroup_matrix<D, 8> &d, simdgroup_matrix<A, 8> a,
                                   simdgroup_matrix<B, 8> b, simdgroup_matrix<C, 8> c) {
  using namespace __mtlc;
#if MTLC_PLAIN_MATRICES
  float_pair sum = {c.__elements[0], c.__elements[1]};
#pragma unroll
  for (uint k = 0; k < 8; ++k)
    sum = __builtin_elementwise_fma((float_pair)a.__row[k], b.__columns[k], sum);
  d.__elements = vec<D, 2>(sum[0], sum[1]);
#else
  auto lanes = whole_group(float4(a.__elements, b.__elements));
  for (uint i = 0; i < 2; ++i) {
    uint row = matrix_position(lanes.lane, i) / 8, column = matrix_position(lanes.lane, i) % 8;
    D sum = convert<D>(c.__elements[i]);
    for (uint k = 0; k < 8; ++k) {
      uint left = row * 8 + k, right = k * 8 + column;
      sum = D(__builtin_fmaf(lanes.of(matrix_lane(left))[left % 2],
                             lanes.of(matrix_lane(right))[2 + right % 2], sum));
    }
    d.__elements[i] = sum;
  }
#endif
}

template <class D, class A, class B>
void simdgroup_multiply(thread simdgroup_matrix<D, 8> &d, simdgroup_matrix<A, 8> a,
                        simdgroup_matrix<B, 8> b) {
  simdgroup_multiply_accumulate(d, a, b, make_filled_simdgroup_matrix<D, 8>(D(0)));
}

template <class T>
simdgroup_matrix<T, 8> operator*(simdgroup_matrix<T, 8> a, simdgroup_matrix<T, 8> b) {
  simdgroup_multiply(a, a, b);
  return a;
}

} // namespace metal
