// The cosine transform of each 8 x 8 block of an image, without scaling. Eight threads share a block.
#define BLOCKS 16

// The cosines of 0 to 8 sixteenths of pi.
constant float COSINES[9] = {1, 0.98078528f, 0.92387953f, 0.83146961f, 0.70710678f, 0.55557023f, 0.38268343f, 0.19509032f, 0};

inline float cosine(int sixteenths) {
  const int angle = abs((sixteenths + 16) % 32 - 16);
  return angle <= 8 ? COSINES[angle] : -COSINES[16 - angle];
}

inline void transform(const float *from, float *to) {
#pragma unroll
  for (int k = 0; k < 8; k++) {
    to[k] = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) to[k] += (k % 2 ? from[i] - from[7 - i] : from[i] + from[7 - i]) * cosine((2 * i + 1) * k);
  }
}

__attribute__((reqd_work_group_size(8 * BLOCKS, 1, 1)))
kernel void dct(global const float *restrict image, global float *restrict result, int width) {
  local float tile[8][8 * BLOCKS + 1];
  const int thread = get_local_id(0), start = get_global_id(1) * 8 * width + get_global_id(0);
  local float *row = &tile[thread % 8][thread / 8 * 8];
  float from[8], to[8];
  for (int i = 0; i < 8; i++) from[i] = image[start + i * width];
  transform(from, to);
  for (int i = 0; i < 8; i++) tile[i][thread] = to[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 8; i++) from[i] = row[i];
  transform(from, to);
  for (int i = 0; i < 8; i++) row[i] = to[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 8; i++) result[start + i * width] = tile[i][thread];
}
