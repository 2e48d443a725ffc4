// The algorithm of forces.cl.
#version 460
const uint TILE = 256;
const float SOFTENING = 0.01;
layout(local_size_x = TILE) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Result { vec4 result[]; };
layout(push_constant) uniform Sizes { uint count; };
shared vec4 tile[TILE];

vec3 pull(vec3 position, vec4 other) {
  const vec3 way = other.xyz - position;
  const float inverse = inversesqrt(dot(way, way) + SOFTENING);
  return way * (other.w * inverse * inverse * inverse);
}

void main() {
  const uint thread = gl_LocalInvocationID.x, body = gl_GlobalInvocationID.x;
  const vec3 position = bodies[body].xyz;
  vec3 sum = vec3(0.0);
  for (uint start = 0; start < count; start += TILE) {
    tile[thread] = bodies[start + thread];
    barrier();
    for (uint i = 0; i < TILE; i++) sum += pull(position, tile[i]);
    barrier();
  }
  result[body] = vec4(sum, 0.0);
}
