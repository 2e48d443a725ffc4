#version 450
#extension GL_EXT_scalar_block_layout : require
// Copies scalars of several layouts, in order, and writes some back.
layout(local_size_x = 1) in;
struct Particle { vec3 position; float mass; vec3 velocity; mat3 turn; vec2 tail; };
struct Inner { float a, b; };
layout(binding = 0) buffer Particles { float total; Particle items[]; };
layout(binding = 0) readonly buffer Words { float words[]; };
layout(binding = 1, scalar) buffer Points { vec3 points[]; };
layout(binding = 2) uniform Settings { float scale; Inner inner; float after; float list[2]; layout(offset = 96) mat2x3 skew; } s;
layout(binding = 3) buffer Seen { float seen[]; };
layout(push_constant) uniform Pushed { float first; float list[2]; layout(offset = 16) vec3 second; } pushed;
shared Particle held;

void main() {
  held = items[1];
  Particle p = held;
  float all[] = {items.length(), points.length(), p.position.z, p.mass, p.velocity.x, p.turn[2].y,
                 p.tail.y, points[2].y, s.scale, s.inner.b, s.after, s.list[1], s.skew[1].z,
                 pushed.list[1], pushed.second.z, words.length()};
  for (int i = 0; i < all.length(); i++) seen[i] = all[i];
  items[0] = p;
  items[1].position = vec3(-1);
  points[1] = p.turn * vec3(0, 1, 0);
}
