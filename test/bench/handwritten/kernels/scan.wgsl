// The algorithm of scan.cl.
const THREADS = 256u;
@group(0) @binding(0) var<storage> numbers: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> result: array<vec4u>;
var<workgroup> sums: array<array<u32, THREADS>, 2>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(global_invocation_id) at: vec3u) {
  var own = numbers[at.x];
  own.y += own.x;
  own.z += own.y;
  own.w += own.z;
  var sum = own.w;
  var side = 0u;
  for (var gap = 1u; gap < THREADS; gap *= 2) {
    sums[side][thread] = sum;
    workgroupBarrier();
    if (thread >= gap) { sum += sums[side][thread - gap]; }
    side ^= 1;
  }
  result[at.x] = own + (sum - own.w);
}
