// The algorithm of filter.cl.
#version 460
#extension GL_EXT_control_flow_attributes : require
const int WIDTH = 32, HEIGHT = 32, PIXELS = 4, TAPS = 7;
const int PITCH = WIDTH + TAPS - 1, CELLS = PITCH * (HEIGHT + TAPS - 1);
layout(local_size_x = WIDTH, local_size_y = HEIGHT / PIXELS) in;
layout(binding = 0) readonly buffer Image { float pixels[]; };
layout(binding = 1) readonly buffer Weights { float weights[TAPS * TAPS]; };
layout(binding = 2) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Sizes { int width, height; };
shared float tile[CELLS];

void main() {
  const int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
  const int left = int(gl_WorkGroupID.x) * WIDTH, top = int(gl_WorkGroupID.y) * HEIGHT;
  for (int cell = y * WIDTH + x; cell < CELLS; cell += WIDTH * HEIGHT / PIXELS) {
    const int row = clamp(top + cell / PITCH - TAPS / 2, 0, height - 1);
    const int column = clamp(left + cell % PITCH - TAPS / 2, 0, width - 1);
    tile[cell] = pixels[row * width + column];
  }
  barrier();
  if (left + x >= width) return;

  float sums[PIXELS] = {0.0, 0.0, 0.0, 0.0};
  [[unroll]] for (int i = 0; i < TAPS; i++)
    [[unroll]] for (int j = 0; j < TAPS; j++) {
      const float weight = weights[i * TAPS + j];
      [[unroll]] for (int p = 0; p < PIXELS; p++) sums[p] += weight * tile[(y * PIXELS + p + i) * PITCH + x + j];
    }
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    const int row = top + y * PIXELS + p;
    if (row < height) result[row * width + left + x] = sums[p];
  }
}
