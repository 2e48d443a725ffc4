// The end of launch.h in a checked library: what check/instrument.rs and the barriers call.
#pragma once

// The place in the MSL that led to the call. The instrumentation puts it in.
extern "C" ulong __mtlc_site();

namespace __mtlc {
inline void announce(sync what, uint flags) { host::synchronize(what, flags, __mtlc_site()); }
} // namespace __mtlc

// Whether `pointer` names a binding or a threadgroup variable in its top bits. The first test folds
// away, and lets local variables go into registers.
#define MTLC_IS_SHARED(pointer)                                                                    \
  (__builtin_object_size(pointer, 0) == ~0ul && (ulong)(pointer) >> 52 != 0)

// Where the access is to go.
MTLC_HOOK void *__mtlc_check_access(void *pointer, ulong bytes, uint how, ulong site) {
  return MTLC_IS_SHARED(pointer) ? __mtlc::host::access(pointer, bytes, how, site) : pointer;
}

// The subscript to use. An array of one element stands for the rest of its buffer.
MTLC_HOOK ulong __mtlc_check_index(void *array, ulong index, ulong count, ulong stride,
                                   ulong site) {
  if (index < count || (count == 1 && MTLC_IS_SHARED(array)))
    return index;
  return __mtlc::host::subscript(array, index, count, stride, site);
}

// The same for an address that may be the end of its array.
MTLC_HOOK ulong __mtlc_check_index_or_end(void *array, ulong index, ulong count, ulong stride,
                                          ulong site) {
  return index == count ? index : __mtlc_check_index(array, index, count, stride, site);
}

// Comes before an instruction that Apple's compiler may get wrong.
MTLC_HOOK uint __mtlc_check_hazard(uint which, ulong site) {
  __mtlc::host::hazard(which, site);
  return 0;
}

#undef MTLC_IS_SHARED
