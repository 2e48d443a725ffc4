#include "common.h"

enum Index { Last = 5 };
enum class Mode : short { A, B };
struct Shape { bool flip; half2 scale; long offset; Mode mode; packed_float3 origin; int steps[2]; };
struct Table { int values[70]; };
typedef device float* Floats;

long read(constant long& value) { return value; }

kernel void indices(device long* out [[buffer(Last)]], constant uchar& small, constant long& wide,
                    const device int* first [[buffer(0)]], constant int pair[2],
                    constant float3& vector [[buffer(Last + 1)]]) {
  out[0] = first[0];
  out[1] = small;
  out[2] = read(wide);
  out[3] = pair[1];
  out[4] = vector.z;
  out[5] = (ulong)&wide % 8 + (ulong)&vector % 16;
}

kernel void structs(Floats out, constant Shape& shape, constant Table& table, constant int& at,
                    device Shape& written) {
  out[0] = shape.flip + shape.scale.y + shape.offset + (shape.mode == Mode::B);
  out[1] = shape.origin[2] + shape.steps[1];
  out[2] = table.values[at];
  written.offset = -1;
}

struct Pointers { device int* out [[id(3)]]; constant int* in[2] [[id(7)]]; };
int sum(constant Pointers& pointers, uint i) { return pointers.in[0][i] + pointers.in[1][i]; }

kernel void pointers(const device int* more, constant Pointers& p, uint i [[thread_position_in_grid]]) {
  p.out[i] = sum(p, i) + more[i];
}

struct Mixed { uint count; array<device float*, 2> rows; float2 factors; };

kernel void mixed(constant Mixed* m, uint i [[thread_position_in_grid]]) {
  if (i < m->count) m->rows[1][i] = m->rows[0][i] * m->factors.y;
}

kernel void reverse(device int* values, threadgroup int* tile [[threadgroup(0)]],
                    threadgroup Table& table, threadgroup int* unused,
                    ushort i [[thread_position_in_threadgroup]], ushort n [[threads_per_threadgroup]]) {
  threadgroup int last, more[3] = {0};
  tile[i] = values[i];
  table.values[69 - i] = 100;
  if (i == 0) last = more[2] = 1000;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  values[i] = tile[n - 1 - i] + table.values[69] + last;
}

constant bool has_bias [[function_constant(0)]];
constant short shift [[function_constant(10 + 1)]];
constant float2 factors [[function_constant(2)]];
constant int given [[function_constant(3)]];
constant int omitted [[function_constant(4)]];
constant int unneeded [[function_constant(5)]];
constant bool no_bias = !has_bias;

kernel void constants(device float* out [[buffer(0)]],
                      const device float* bias [[buffer(1), function_constant(has_bias)]],
                      constant float& other [[function_constant(no_bias)]] [[buffer(1)]],
                      constant int& unneeded [[buffer(2)]]) {
  out[0] = (has_bias ? bias[0] : other) + shift * factors.y + unneeded;
  out[1] = is_function_constant_defined(given) ? given : -1;
  out[2] = is_function_constant_defined(omitted) ? omitted : -1;
}

kernel void casts(device const char* from, device const int* places, device const char* to,
                  device const void* direct) {
  device int* source = (device int*)from;
  device int* row = (device int*)(to + 4 * places[0]);
  for (int i = 0; i < 2; ++i) row[places[i]] += source[i];
  *(device int*)direct = 9;
}

struct Sum {
  static uint start() { return 0; }
  static uint across(uint x) { return simd_sum(x); }
};
static_assert(sizeof(Sum) == 1, "");

kernel void through_member(device uint* out) { *out = Sum::across(1); }

kernel void ragged(device uint4* out, uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]],
                   ushort2 group [[threads_per_threadgroup]], uint index [[thread_index_in_threadgroup]],
                   uint2 whole [[dispatch_threads_per_threadgroup]], uint2 groups [[threadgroups_per_grid]]) {
  out[at.y * size.x + at.x] = uint4(group.x + Sum::start(), group.y, index, whole.x * 10 + groups.x);
}

kernel void lanes(device uint* out, uint i [[thread_position_in_grid]],
                  uint lane [[thread_index_in_simdgroup]], uint simd [[simdgroup_index_in_threadgroup]],
                  uint simds [[simdgroups_per_threadgroup]], uint width [[threads_per_simdgroup]],
                  uint corner [[thread_index_in_quadgroup]], uint quad [[quadgroup_index_in_threadgroup]],
                  uint quads [[quadgroups_per_threadgroup]], uint group [[threadgroup_position_in_grid]]) {
  uint all[] = {lane, simd, simds, width, corner, quad, quads, group};
  for (int k = 0; k < 8; ++k) out[8 * i + k] = all[k];
}
