/* What the tests of the C API share. */

#include <mtlc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed; the last error is: %s\n", line, mtlc_last_error());
  _Exit(1);
}

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == MTLC_OK)
#define FAILS(call, status, words) \
  CHECK((call) == MTLC_ERROR_##status && strstr(mtlc_last_error(), words))
