#include <hundreds.h>
#include <stdint.h>
#include <two words.h>

#include "generated.h"
#include "lib/rooted.h"

kernel void store(global int *out) {
  *out = THOUSANDS + HUNDREDS + TENS * GENERATED + SUM + ROOTED + (__DATE__[10] != '0');
}
