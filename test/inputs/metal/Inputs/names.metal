#include "common.h"
#include "common.h"

#if !defined(__METAL__) || __METAL_VERSION__ != 300 || !__has_include(<metal_simdgroup>) \
    || __has_include("absent.h") || !defined(FLT_MAX) || INT_MAX < 65536
#error Apple's compiler would not come here
#endif

kernel void zebra(device int* out) { out[0] = FROM_FLAG; }

[[kernel]] void abs(device int* out) { out[0] = metal::abs(-2); }

namespace outer { namespace inner {
constant int three = 3;
kernel void nested(device int* out) { out[0] = three; }

template <typename T, int N = 4> [[kernel]] void fill(device T* out) { out[0] = twice(T(N)); }
INSTANTIATE("fill." "default", fill, int)
}}

template [[host_name("fill_qualified")]] kernel void ::outer::inner::fill<short, 5>(device short*);

typedef decltype(outer::inner::fill<float, 6>) fill_t;
template [[host_name("fill_typedef")]] kernel fill_t outer::inner::fill<float, 6>;

template <typename T, int N, typename U>
kernel void deduced(device vec<T, N>* out [[buffer(0)]], U i [[thread_position_in_grid]]) {
  out[i][0] = N + sizeof(T) + sizeof(U);
}
template [[host_name("deduced")]] kernel void deduced(device vec<int, 2>* out, ushort i);

template <typename T> kernel void special(device T* out) { out[0] = 1; }
template <> [[host_name("special")]] kernel void special<int>(device int* out) { out[0] = 7; }

template <typename T> kernel void overloaded(device T* out) { out[0] = 1; }
template <int N> kernel void overloaded(device int* out, uint i [[thread_position_in_grid]]) {
  out[i] = N;
}
template [[host_name("overloaded")]] kernel void overloaded<9>(device int*, uint);

int add_one(int x) { return x + 1; }
template <int (*F)(int)> kernel void apply(device int* out) { out[0] = F(10); }
INSTANTIATE("größer", apply, add_one)

#define DEFINE(name, value) \
  kernel void name##_##value(device int* out) { \
    _Pragma("clang loop unroll(full)") for (int i = 0; i < value; ++i) out[0] += 1; \
  }
DEFINE(macro, 12)

[[host_name("renamed")]] kernel void caller(device int* out) { zebra(out); out[0] += 12; }
