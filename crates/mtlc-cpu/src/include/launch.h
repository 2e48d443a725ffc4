// The interface between a compiled library and the runtime. fiber.rs has the other side of it.
#pragma once

#include "vector.h"

#define MTLC_EXPORT extern "C" __attribute__((visibility("default")))
#define MTLC_HOOK extern "C" __attribute__((used, always_inline)) inline

namespace __mtlc {

constexpr uint simd_width = 32;

struct Launch {
  void *bindings[16];
  uint constants[64];
  uint threadgroups[3];
};

// What the lanes that execute one SIMD-group operation together brought to it.
struct Exchange {
  uchar values[simd_width][32];
  uint active;
  uint lane;
};

// What `host::synchronize` is told of. check/hooks.rs has the other side.
enum class sync : uint { threadgroup_barrier, simdgroup_barrier, threadgroup_fence, device_fence };

// The runtime's functions, in the order of its table.
namespace host {
static void (*__global barrier)();
static const Exchange *(*__global exchange)(const void *value, size_t bytes);
static void (*__global enter)(uint position);
static void (*__global advance)();
static void (*__global leave)();
static void (*__global diverged)();
static void *(*__global threadgroup_variable)(uint index, size_t bytes, size_t alignment,
                                              const void *initial);
static void *(*__global access)(void *pointer, ulong bytes, uint how, ulong site);
static ulong (*__global subscript)(void *array, ulong index, ulong count, ulong stride, ulong site);
static void (*__global synchronize)(sync what, uint flags, ulong site);
static void (*__global hazard)(uint which, ulong site);
static uint (*__global thread_index)();
static void (*__global locate)(const void *loop, ulong position);
static size_t (*__global threadgroup_memory)();
static uint (*__global space_of)(const volatile void *pointer);
static void (*__global expect_spaces)(const volatile void *pointer, uint spaces);

template <class... Function> void attach(const size_t *table, __global Function &...functions) {
  ((functions = as_type<Function>(*table++)), ...);
}
} // namespace host

// Tells the scheduler which call or loop a thread is in, so that it knows which lanes have
// diverged.
struct scope {
  bool entered = false;

  explicit scope(uint position) { host::enter(position); }
  ~scope() { host::leave(); }
  bool once() { return entered = !entered; }
};

// The first thread of a threadgroup to get here gives it the `initial` value, if there is one.
template <class T> threadgroup T &threadgroup_variable(uint index, const void *initial = nullptr) {
  return *(threadgroup T *)host::threadgroup_variable(index, sizeof(T), alignof(T), initial);
}

// Sets a member of the argument buffer. An array takes consecutive bindings.
// A kernel without bindings still needs an argument buffer, whose one member stays null.
template <uint Id, uint Count, class T> void bind(T &member, const Launch *launch) {
  constexpr uint pointers = sizeof(T) / sizeof(void *);
  static_assert(Id + pointers <= (Count > 0 ? Count : 1),
                "this [[id(n)]] is beyond the pipeline's bindings");
  __builtin_memcpy((void *)&member, launch->bindings + Id, sizeof(T));
}

// Passes memory to a parameter that is a reference or a pointer.
template <class Parameter, size_t Bytes> struct buffer;
template <class T, size_t Bytes> struct buffer<T *, Bytes> {
  static_assert(sizeof(T) <= Bytes, "this type is larger than the pipeline's constants");
  static T *at(const void *memory) { return (T *)memory; }
};
template <class T, size_t Bytes> struct buffer<T &, Bytes> {
  static T &at(const void *memory) { return *buffer<T *, Bytes>::at(memory); }
};

// Passes a position or a size to a parameter with one, two or three components.
template <class T> T coordinates(const uint3 value) {
  static_assert(__is_same(element_of<T>, uint) || __is_same(element_of<T>, ushort),
                "this attribute needs a type made of uint or ushort");
  if constexpr (shape<T>::size == 1)
    return value[0];
  else if constexpr (shape<T>::size == 2)
    return T(value[0], value[1]);
  else
    return T(value);
}

} // namespace __mtlc

#if MTLC_CHECK
#include "check.h"
#endif
#include "lockstep.h"

// A library may be attached again while it runs, if two programs share it.
MTLC_EXPORT void mtlc_attach(const size_t *table) {
  using namespace __mtlc::host;
  if (!barrier)
    attach(table, barrier, exchange, enter, advance, leave, diverged, threadgroup_variable, access,
           subscript, synchronize, hazard, thread_index, locate, threadgroup_memory, space_of,
           expect_spaces);
}

// A worker inherits the rounding of whoever started it. Kernels round to nearest.
MTLC_EXPORT void mtlc_set_float_mode(bool flushes_denormals) {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(flushes_denormals ? 0x9fc0 : 0x1f80);
#else
  __builtin_arm_wsr64("fpcr", flushes_denormals ? 1ul << 24 : 0);
#endif
}
