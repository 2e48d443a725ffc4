// The end of launch.h: how the lanes of a SIMD group meet, and what lockstep.rs calls.
#pragma once

#if MTLC_HAND_WRITTEN
// lockstep.rs turns a call of this into one of the next.
extern "C" void __mtlc_locate();

MTLC_HOOK void __mtlc_step_locate(const void *loop, ulong position) {
  __mtlc::host::locate(loop, position);
}

MTLC_HOOK size_t __mtlc_step_memory() { return __mtlc::host::threadgroup_memory(); }

// Lanes make each access to threadgroup `memory` together. The first test folds away, and lets local
// variables go into registers.
MTLC_HOOK void __mtlc_step_access(void *pointer, size_t memory, const void *loop, ulong position) {
  if (__builtin_object_size(pointer, 0) == ~0ul && (size_t)pointer - memory < 32 << 10) {
    __mtlc::host::locate(loop, position);
    __mtlc::host::exchange(pointer, 0);
  }
}
#endif

namespace __mtlc {

// Tells the scheduler where the thread is. In generated MSL, each `scope` has done so.
inline void locate() {
#if MTLC_HAND_WRITTEN
  __mtlc_locate();
#endif
}

// Waits for the lanes that execute an operation together with this one. Hand-written kernels rely on
// that to order their accesses, as it does on Apple's GPUs.
inline const Exchange *meet(const void *value, size_t bytes) {
  locate();
#if MTLC_HAND_WRITTEN && MTLC_CHECK
  announce(sync::simdgroup_barrier, ~0u);
#endif
  return host::exchange(value, bytes);
}

} // namespace __mtlc
