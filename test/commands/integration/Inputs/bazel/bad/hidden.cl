#include "hidden.h"
kernel void k(global int *out) { *out = HIDDEN; }
