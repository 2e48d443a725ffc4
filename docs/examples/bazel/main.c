#include <stdio.h>

#include "kernels.hat"

int main(void) {
  const float samples[4] = {1, 2, 3, 4};
  float louder[4] = {0};
  const int64_t global_size[3] = {4, 1, 1};
  if (amplify(samples, 4, louder, 4, global_size) != 0) return 1;
  printf("%g %g %g %g\n", louder[0], louder[1], louder[2], louder[3]);
  return 0;
}
