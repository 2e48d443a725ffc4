// A 7 x 7 filter over an image whose edge pixels repeat. A thread computes four pixels of a column.
#define WIDTH 32
#define HEIGHT 32
#define PIXELS 4
#define TAPS 7
#define PITCH (WIDTH + TAPS - 1)
#define CELLS (PITCH * (HEIGHT + TAPS - 1))

__attribute__((reqd_work_group_size(WIDTH, HEIGHT / PIXELS, 1)))
kernel void filter(global const float *restrict image, constant float *weights, global float *restrict result, int width,
                   int height) {
  local float tile[CELLS];
  const int x = get_local_id(0), y = get_local_id(1);
  const int left = get_group_id(0) * WIDTH, top = get_group_id(1) * HEIGHT;
  for (int cell = y * WIDTH + x; cell < CELLS; cell += WIDTH * HEIGHT / PIXELS) {
    const int row = clamp(top + cell / PITCH - TAPS / 2, 0, height - 1);
    const int column = clamp(left + cell % PITCH - TAPS / 2, 0, width - 1);
    tile[cell] = image[row * width + column];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (left + x >= width) return;

  float sums[PIXELS] = {0};
#pragma unroll
  for (int i = 0; i < TAPS; i++)
#pragma unroll
    for (int j = 0; j < TAPS; j++) {
      const float weight = weights[i * TAPS + j];
#pragma unroll
      for (int p = 0; p < PIXELS; p++) sums[p] += weight * tile[(y * PIXELS + p + i) * PITCH + x + j];
    }
#pragma unroll
  for (int p = 0; p < PIXELS; p++) {
    const int row = top + y * PIXELS + p;
    if (row < height) result[row * width + left + x] = sums[p];
  }
}
