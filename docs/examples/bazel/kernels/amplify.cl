#include "gain.h"

kernel void amplify(global const float *samples, global float *louder) {
  size_t i = get_global_id(0);
  louder[i] = GAIN * samples[i];
}
