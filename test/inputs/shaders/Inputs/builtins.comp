#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Operands { vec4 f, g; ivec4 i; uvec4 u; } given;
layout(binding = 1) buffer Floats { float floats[]; };
layout(binding = 2) buffer Integers { uint integers[]; };
uvec2 next = uvec2(0);

void f(float x) { floats[next.x++] = x; }
void f2(vec2 x) { f(x.x); f(x.y); }
void f3(vec3 x) { f2(x.xy); f(x.z); }
void f4(vec4 x) { f3(x.xyz); f(x.w); }
void u(uint x) { integers[next.y++] = x; }
void u4(uvec4 x) { for (int k = 0; k < 4; k++) u(x[k]); }
void i4(ivec4 x) { u4(uvec4(x)); }

void main() {
  vec4 a = given.f, b = given.g;
  ivec4 i = given.i;
  uvec4 n = given.u;
  mat3 m = mat3(a.xyz, b.xyz, a.wzy);
  // CASES
}
