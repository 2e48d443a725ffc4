// The Fourier transform of each run of 1,024 complex numbers, in five Stockham passes of radix 4.
#define POINTS 1024
#define THREADS (POINTS / 4)

inline float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

inline void butterfly(float2 *v) {
  const float2 a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = (v[1] - v[3]).yx * (float2)(1, -1);
  v[0] = a + c, v[1] = b + d, v[2] = a - c, v[3] = b - d;
}

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void fft(global const float2 *restrict signal, global float2 *restrict result) {
  local float2 tile[POINTS];
  const uint thread = get_local_id(0), start = get_group_id(0) * POINTS + thread;
  float2 v[4];
#pragma unroll
  for (int i = 0; i < 4; i++) v[i] = signal[start + i * THREADS];
  butterfly(v);
#pragma unroll
  for (uint done = 1; done < THREADS; done *= 4) {
    const uint phase = thread & (done - 1);
#pragma unroll
    for (int i = 0; i < 4; i++) tile[(thread - phase) * 4 + phase + i * done] = v[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    const float angle = -2 * M_PI_F / (16 * done) * (thread & (4 * done - 1));
    const float2 turn = (float2)(native_cos(angle), native_sin(angle));
    float2 twiddle = turn;
    v[0] = tile[thread];
#pragma unroll
    for (int i = 1; i < 4; i++) {
      v[i] = times(tile[thread + i * THREADS], twiddle);
      twiddle = times(twiddle, turn);
    }
    butterfly(v);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < 4; i++) result[start + i * THREADS] = v[i];
}
