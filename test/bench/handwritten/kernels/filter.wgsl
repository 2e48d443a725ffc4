// The algorithm of filter.cl.
const WIDTH = 32;
const HEIGHT = 32;
const PIXELS = 4;
const TAPS = 7;
const PITCH = WIDTH + TAPS - 1;
const CELLS = PITCH * (HEIGHT + TAPS - 1);
struct Sizes { width: i32, height: i32 }
@group(0) @binding(0) var<storage> image: array<f32>;
@group(0) @binding(1) var<storage> weights: array<f32, TAPS * TAPS>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
var<immediate> sizes: Sizes;
var<workgroup> tile: array<f32, CELLS>;

@compute @workgroup_size(WIDTH, HEIGHT / PIXELS)
fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
  let x = i32(thread.x);
  let y = i32(thread.y);
  let left = i32(group.x) * WIDTH;
  let top = i32(group.y) * HEIGHT;
  for (var cell = y * WIDTH + x; cell < CELLS; cell += WIDTH * HEIGHT / PIXELS) {
    let row = clamp(top + cell / PITCH - TAPS / 2, 0, sizes.height - 1);
    let column = clamp(left + cell % PITCH - TAPS / 2, 0, sizes.width - 1);
    tile[cell] = image[row * sizes.width + column];
  }
  workgroupBarrier();
  if (left + x >= sizes.width) { return; }

  var sums: array<f32, PIXELS>;
  for (var i = 0; i < TAPS; i++) {
    for (var j = 0; j < TAPS; j++) {
      let weight = weights[i * TAPS + j];
      for (var p = 0; p < PIXELS; p++) { sums[p] += weight * tile[(y * PIXELS + p + i) * PITCH + x + j]; }
    }
  }
  for (var p = 0; p < PIXELS; p++) {
    let row = top + y * PIXELS + p;
    if (row < sizes.height) { result[row * sizes.width + left + x] = sums[p]; }
  }
}
