#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ID int i = get_global_id(0)

typedef struct { char tag; float3 position; short counts[3]; long total; } Particle;
typedef struct __attribute__((packed)) { uchar tag; uint word; float real; } Packed;
typedef struct { int values[100]; char last; } Large;

Particle moved(Particle p, float3 by) {
  p.position += by;
  p.total += p.counts[p.tag];
  return p;
}

kernel void structs(global Particle *all, Particle first, float3 by) {
  ID;
  all[i] = moved(i ? all[i] : first, by);
}

kernel void packed(global Packed *all, Packed add) {
  ID;
  all[i].word += add.word + all[i].tag;
  all[i].real *= add.real;
}

kernel void large(global Large *all) {
  ID;
  Large own = all[i];
  own.values[own.last]++;
  all[i + 2] = own;
}

kernel void scalars(global long *out, char a, uchar b, short c, ulong d, ushort e, float f, half g) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d >> 1, out[4] = e, out[5] = f, out[6] = g * g;
}

kernel void vectors(global int *out, char2 a, uchar3 b, long2 c, short8 d, int16 e) {
  vstore16(e.sfedcba9876543210 + (int16)(convert_int8(d), a.y, b.z, c.y >> 32, 0, e.lo.even), 0, out);
}

// Each work-item owns one lane.
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void lanes(global uchar4 *bytes, global int3 *threes) {
  ID;
  if (i == 0) bytes->x = 1, threes[1].x = 5;
  if (i == 1) bytes->y = 2, threes[1].yz = (int2)(6, 7);
  if (i == 2) bytes->wz = (uchar2)(4, 3), threes[0] = (int3)(1, 2, 3);
  bytes[1][i] = 10 + i;
}

kernel void vector_operators(global float4 *a, global int8 *b, global ulong *c) {
  ID;
  float4 v = a[i];
  a[i] = v < 0 ? -v : v.wzyx * 2;
  int8 w = b[i];
  w[i + 1] = w[7 - i];
  b[i] = (w << 33) + (w > 3) + (w && 1);
  c[i] = as_ulong((short4)(1, 2, 3, i)) + as_uchar8(c[i]).s6;
}

kernel void unaligned(global const short *in, global short *out, global half *halves, global float *floats) {
  short own[8];
  vstore8(vload8(0, in + 1), 0, own);
  vstore3(vload3(1, own + 1), 1, out);
  vstore2(vload_half2(0, halves + 1), 0, floats);
  vstore3(vloada_half3(1, halves), 1, floats);
  vstore_half_rtz(2049.5f + floats[0], 0, halves);
  vstore_half2_rtp((float2)(2049, -2049), 1, halves);
  vstorea_half3((float3)(2049, 2051, 1e9f), 1, halves);
}

kernel void out_parameters(global float2 *whole, global int *exponent) {
  float2 own;
  whole[1] = fract(whole[0], &own);
  whole[2] = own;
  whole[0].x = frexp(48.0f, exponent);
}

kernel void bytes(global char *data, int count) {
  __builtin_memcpy(data, data + 5, count);
  __builtin_memset(data + 4, count, 2);
  __builtin_memset(data + 7, -1, count);
}

// What is padding in one struct is a member of the other.
typedef struct { char tag; int value; } Gapped;
typedef struct { int first, second; } Dense;
kernel void punned_copy(global Dense *out, global Gapped *in) { *out = *(global Dense *)&in[1]; }
