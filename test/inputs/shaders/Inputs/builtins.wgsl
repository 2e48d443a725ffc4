enable f16;
struct Operands { f: vec4f, g: vec4f, i: vec4i, u: vec4u }
@group(0) @binding(0) var<storage, read> given: Operands;
@group(0) @binding(1) var<storage, read_write> floats: array<f32>;
@group(0) @binding(2) var<storage, read_write> integers: array<u32>;
var<private> next = vec2u();

fn f(x: f32) { floats[next.x] = x; next.x++; }
fn f2(x: vec2f) { f(x.x); f(x.y); }
fn f3(x: vec3f) { f2(x.xy); f(x.z); }
fn f4(x: vec4f) { f3(x.xyz); f(x.w); }
fn u(x: u32) { integers[next.y] = x; next.y++; }
fn u4(x: vec4u) { for (var k = 0; k < 4; k++) { u(x[k]); } }
fn i4(x: vec4i) { u4(vec4u(x)); }

@compute @workgroup_size(1)
fn main() {
  let a = given.f; let b = given.g; let i = given.i; let n = given.u;
  let h = vec4h(a); let k = vec4h(b);
  let m = mat3x3f(a.xyz, b.xyz, a.wzy);
  // CASES
}
