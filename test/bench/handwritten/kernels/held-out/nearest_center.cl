// For each point, the nearest of 128 centers, as k-means needs it. The points lie feature by feature.
#define FEATURES 16
#define CENTERS 128
#define THREADS 256

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void nearest_center(global const float *restrict points, global const float4 *restrict centers,
                           global int *restrict result, int count) {
  local float4 tile[CENTERS * FEATURES / 4];
  for (int i = get_local_id(0); i < CENTERS * FEATURES / 4; i += THREADS) tile[i] = centers[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int point = get_global_id(0);
  if (point >= count) return;

  float own[FEATURES];
#pragma unroll
  for (int i = 0; i < FEATURES; i++) own[i] = points[i * count + point];
  float least = INFINITY;
  int nearest = 0;
#pragma unroll 2
  for (int center = 0; center < CENTERS; center++) {
    float4 squares = 0;
#pragma unroll
    for (int i = 0; i < FEATURES / 4; i++) {
      const float4 way = vload4(i, own) - tile[center * (FEATURES / 4) + i];
      squares = mad(way, way, squares);
    }
    const float square = squares.x + squares.y + squares.z + squares.w;
    if (square < least) least = square, nearest = center;
  }
  result[point] = nearest;
}
