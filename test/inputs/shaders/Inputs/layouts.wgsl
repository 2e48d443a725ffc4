// Copies each scalar of several layouts, in order, and writes some back.
struct Particle { position: vec3f, mass: f32, velocity: vec3f, turn: mat3x3f, tail: vec2f }
struct Inner { a: f32, @align(8) @size(12) b: f32 }
struct Settings { scale: f32, skew: mat2x2f, @align(16) inner: Inner, rows: array<vec4f, 2>, last: vec3f }
struct Pushed { first: f32, second: vec3f }
struct Particles { total: f32, items: array<Particle> }
@group(0) @binding(0) var<storage, read_write> particles: Particles;
@group(0) @binding(1) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(2) var<uniform> settings: Settings;
@group(0) @binding(3) var<storage, read_write> seen: array<f32>;
var<immediate> pushed: Pushed;
var<workgroup> held: Particle;

@compute @workgroup_size(1)
fn main() {
  held = particles.items[1];
  let p = held;
  let s = settings;
  let all = array(f32(arrayLength(&particles.items)), f32(arrayLength(&points)),
    p.position.z, p.mass, p.velocity.x, p.turn[2].y, p.tail.y, points[2].y,
    s.scale, s.skew[1].y, s.inner.b, s.rows[1].x, s.last.z, pushed.first, pushed.second.z);
  for (var i = 0; i < 15; i++) { seen[i] = all[i]; }
  particles.items[0] = p;
  particles.items[1].position = vec3f(-1);
  points[1] = p.turn * vec3f(0, 1, 0);
}
