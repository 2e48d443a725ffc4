// Atomics, fences and barriers.
#pragma once

#include "launch.h"
#include "utility.h"

namespace __mtlc {

// The types that have loads, stores and exchanges, and those that have arithmetic.
template <class T> constexpr bool is_word = __is_same(T, int) || __is_same(T, uint);
template <class T> constexpr bool is_exchanged = is_word<T> || __is_same(T, bool);

// The integer as which a value is exchanged.
template <class T> using bits = metal::conditional_t<sizeof(T) == 1, uchar, uint>;

} // namespace __mtlc

namespace metal {

enum memory_order {
  memory_order_relaxed,
#if __METAL_VERSION__ >= 320
  memory_order_seq_cst,
#endif
};

enum class mem_flags {
  mem_none = 0,
  mem_device = 1,
  mem_threadgroup = 2,
  mem_texture = 4,
  mem_threadgroup_imageblock = 8,
  mem_object_data = 16,
};
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }

inline void threadgroup_barrier(mem_flags flags) {
#if MTLC_CHECK
  __mtlc::locate();
  __mtlc::announce(__mtlc::sync::threadgroup_barrier, uint(flags));
#endif
  __mtlc::host::barrier();
}
inline void simdgroup_barrier(mem_flags flags) {
#if MTLC_CHECK && !MTLC_HAND_WRITTEN
  __mtlc::announce(__mtlc::sync::simdgroup_barrier, uint(flags));
#else
  __mtlc::meet(&flags, 0);
#endif
}

#if __METAL_VERSION__ >= 320
enum thread_scope {
  thread_scope_thread,
  thread_scope_simdgroup,
  thread_scope_threadgroup,
  thread_scope_device,
};
inline void atomic_thread_fence(mem_flags flags, memory_order order,
                                thread_scope scope = thread_scope_device) {
#if MTLC_CHECK
  using __mtlc::sync;
  if (order != memory_order_relaxed && scope != thread_scope_thread)
    __mtlc::announce(scope == thread_scope_device ? sync::device_fence : sync::threadgroup_fence,
                     uint(flags));
#endif
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
#endif

template <class T> struct atomic {
  static_assert(__mtlc::is_exchanged<T> || (__is_same(T, ulong) && __METAL_VERSION__ >= 240) ||
                    (__is_same(T, float) && __METAL_VERSION__ >= 300),
                "this version of MSL has no atomic of this type");
  T __value;

  atomic() = default;
  atomic(const atomic &) = delete;
  void operator=(const atomic &) = delete;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_bool = atomic<bool>;
#if __METAL_VERSION__ >= 240
using atomic_ulong = atomic<ulong>;
#endif
#if __METAL_VERSION__ >= 300
using atomic_float = atomic<float>;
#endif

#define MTLC_RELAXED(order)                                                                        \
  __attribute__((diagnose_if(order != memory_order_relaxed,                                        \
                             "atomic functions take memory_order_relaxed only", "error")))

#define MTLC_BITS(object) ((__mtlc::bits<T> *)object)

#define MTLC_FETCH(space, name, condition)                                                         \
  template <class T, __mtlc::when<condition> = 0>                                                  \
  T atomic_fetch_##name##_explicit(volatile space atomic<T> *object, __mtlc::same<T> operand,      \
                                   memory_order order) MTLC_RELAXED(order) {                       \
    return __atomic_fetch_##name(&object->__value, operand, __ATOMIC_RELAXED);                     \
  }

// `floats` says whether the address space has atomics on `float`.
#define MTLC_ATOMICS(space, floats)                                                                \
  template <class T, __mtlc::when<__mtlc::is_exchanged<T> || (floats && __is_same(T, float))> = 0> \
  T atomic_load_explicit(const volatile space atomic<T> *object, memory_order order)               \
      MTLC_RELAXED(order) {                                                                        \
    return as_type<T>(__atomic_load_n(MTLC_BITS(object), __ATOMIC_RELAXED));                       \
  }                                                                                                \
  template <class T, __mtlc::when<__mtlc::is_exchanged<T> || (floats && __is_same(T, float))> = 0> \
  void atomic_store_explicit(volatile space atomic<T> *object, __mtlc::same<T> value,              \
                             memory_order order) MTLC_RELAXED(order) {                             \
    __atomic_store_n(MTLC_BITS(object), as_type<__mtlc::bits<T>>(value), __ATOMIC_RELAXED);        \
  }                                                                                                \
  template <class T, __mtlc::when<__mtlc::is_exchanged<T> || (floats && __is_same(T, float))> = 0> \
  T atomic_exchange_explicit(volatile space atomic<T> *object, __mtlc::same<T> value,              \
                             memory_order order) MTLC_RELAXED(order) {                             \
    return as_type<T>(                                                                             \
        __atomic_exchange_n(MTLC_BITS(object), as_type<__mtlc::bits<T>>(value), __ATOMIC_RELAXED));\
  }                                                                                                \
  template <class T, __mtlc::when<__mtlc::is_exchanged<T> || (floats && __is_same(T, float))> = 0> \
  bool atomic_compare_exchange_weak_explicit(volatile space atomic<T> *object, thread T *expected, \
                                             __mtlc::same<T> value, memory_order success,          \
                                             memory_order failure)                                 \
      MTLC_RELAXED(success) MTLC_RELAXED(failure) {                                                \
    return __atomic_compare_exchange_n(MTLC_BITS(object), (__mtlc::bits<T> *)expected,             \
                                       as_type<__mtlc::bits<T>>(value), true, __ATOMIC_RELAXED,    \
                                       __ATOMIC_RELAXED);                                          \
  }                                                                                                \
  MTLC_FETCH(space, add, __mtlc::is_word<T> || (floats && __is_same(T, float)))                    \
  MTLC_FETCH(space, sub, __mtlc::is_word<T> || (floats && __is_same(T, float)))                    \
  MTLC_FETCH(space, and, __mtlc::is_word<T>)                                                       \
  MTLC_FETCH(space, or, __mtlc::is_word<T>)                                                        \
  MTLC_FETCH(space, xor, __mtlc::is_word<T>)                                                       \
  MTLC_FETCH(space, min, __mtlc::is_word<T>)                                                       \
  MTLC_FETCH(space, max, __mtlc::is_word<T>)
MTLC_ATOMICS(device, true)
#if !MTLC_HAND_WRITTEN
MTLC_ATOMICS(threadgroup, false)
#endif

#if __METAL_VERSION__ >= 240
inline void atomic_min_explicit(volatile device atomic_ulong *object, ulong operand,
                                memory_order order) MTLC_RELAXED(order) {
  __atomic_fetch_min(&object->__value, operand, __ATOMIC_RELAXED);
}
inline void atomic_max_explicit(volatile device atomic_ulong *object, ulong operand,
                                memory_order order) MTLC_RELAXED(order) {
  __atomic_fetch_max(&object->__value, operand, __ATOMIC_RELAXED);
}
#endif

#undef MTLC_ATOMICS
#undef MTLC_BITS
#undef MTLC_FETCH
#undef MTLC_RELAXED

} // namespace metal
