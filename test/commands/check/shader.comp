#version 450
// RUN: %python -m planted %s

layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; } data;
layout(push_constant) uniform Settings { uint waiters; };
shared float tile[64];

// CASE: main --threadgroups 1 --input 64xf32=1 --input i32=64 --expect 64xf32=2
// CASE: main --threadgroups 1 --input 64xf32=1 --input i32=60
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = data.values[i];
    if (i < waiters) {
        barrier();
        // error: divergent barrier: ... as 60 of 64 threads do; thread [60, 0, 0] has returned
    }
    float own = tile[i];
    data.values[i] = own + 1.0;
}
