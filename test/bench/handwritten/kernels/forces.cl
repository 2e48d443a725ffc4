// The pull of all bodies on each. A body is a position and a mass; their number is a multiple of 256.
#define TILE 256
#define SOFTENING 0.01f

inline float3 pull(float3 position, float4 other) {
  const float3 way = other.xyz - position;
  const float inverse = native_rsqrt(way.x * way.x + way.y * way.y + way.z * way.z + SOFTENING);
  return way * (other.w * inverse * inverse * inverse);
}

__attribute__((reqd_work_group_size(TILE, 1, 1)))
kernel void forces(global const float4 *restrict bodies, global float4 *restrict result, int count) {
  local float4 tile[TILE];
  const int thread = get_local_id(0), body = get_global_id(0);
  const float3 position = bodies[body].xyz;
  float3 sum = 0;
  for (int start = 0; start < count; start += TILE) {
    tile[thread] = bodies[start + thread];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
    for (int i = 0; i < TILE; i++) sum += pull(position, tile[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  result[body] = (float4)(sum, 0);
}
