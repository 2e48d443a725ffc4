// SIMD-group and quad-group functions.
#pragma once

#include "integer.h"
#include "launch.h"

namespace __mtlc {

// No function of a group takes bool, bfloat or a 64-bit integer.
template <class T, class E = element_of<T>>
constexpr bool is_shared = is_real<E> || (is_integer<E> && sizeof(E) <= 4);

// The values that the active lanes of a group of `Width` brought to one operation.
template <uint Width, class T> struct group {
  const Exchange *exchange;
  uint base, lane, active;

  explicit group(T value) {
    static_assert(sizeof(T) <= sizeof(exchange->values[0]));
    exchange = meet(&value, sizeof(T));
    lane = exchange->lane % Width;
    base = exchange->lane - lane;
    active = exchange->active >> base & ~0u >> (32 - Width);
  }

  bool has(uint other) const { return other < Width && active >> other & 1; }
  uint first() const { return __builtin_ctz(active); }

  T of(uint other) const {
    T value;
    __builtin_memcpy(&value, exchange->values[base + other], sizeof(T));
    return value;
  }

  // The value of a lane that may be inactive or not exist.
  T from(uint other) const { return has(other) ? of(other) : undefined(of(lane)); }

  // Combines the values of the active lanes below `end`, lowest first.
  template <class Operation> T fold(uint end, T if_none = T(0)) const {
    if (first() >= end)
      return if_none;
    T result = of(first());
    for (uint other = first() + 1; other < end; ++other)
      if (has(other))
        result = Operation::apply(result, of(other));
    return result;
  }

  bool agrees() const {
    for (uint other = 0; other < Width; ++other)
      if (has(other) && of(other) != of(lane))
        return false;
    return true;
  }

  // One bit for each active lane whose value is true. The bits beyond the group are undefined.
  ulong ballot() const {
    ulong bits = undefined(0ul) << Width;
    for (uint other = 0; other < Width; ++other)
      bits |= uint(has(other) && of(other)) << other;
    return bits;
  }
};

// Shifts `data` by `offset` lanes within each `modulo` lanes. What is shifted in is from `filling`.
template <uint Width, class T> T shuffle_and_fill(T data, T filling, int offset, uint modulo) {
  group<Width, T> lanes(data);
  uint position = lanes.lane % modulo + offset;
  uint other = lanes.lane - lanes.lane % modulo + (position + modulo) % modulo;
  T shifted = lanes.from(other);
  T filled = group<Width, T>(filling).from(other);
  return position < modulo ? T(shifted) : T(filled);
}

// `result`, the minimum or maximum of `a` and `b`. AMD's GPUs mishandle an infinite `half` there.
template <class T> T extreme(T a, T b, T result) {
  if constexpr (__is_same(T, half)) {
    if (!__builtin_isfinite(a) || !__builtin_isfinite(b))
      return undefined(result);
  } else if constexpr (__is_same(element_of<T>, half)) {
    for (int i = 0; i < shape<T>::size; ++i)
      result[i] = extreme<half>(a[i], b[i], result[i]);
  }
  return result;
}

// Sums and products of integers wrap, in harsh mode too.
#define MTLC_OPERATION(name, expression)                                                           \
  struct name {                                                                                    \
    template <class T> [[clang::no_sanitize("signed-integer-overflow")]]                           \
    static T apply(T a, T b) { return T(expression); }                                             \
  };
MTLC_OPERATION(sum, a + b)
MTLC_OPERATION(product, a * b)
MTLC_OPERATION(minimum, extreme<T>(a, b, metal::min(a, b)))
MTLC_OPERATION(maximum, extreme<T>(a, b, metal::max(a, b)))
MTLC_OPERATION(bit_and, a & b)
MTLC_OPERATION(bit_or, a | b)
MTLC_OPERATION(bit_xor, a ^ b)
#undef MTLC_OPERATION

template <uint Width, class Bits> struct vote {
  using vote_t = Bits;
  vote_t __bits;

  constexpr explicit vote(vote_t bits = 0) : __bits(bits) {}
  constexpr explicit operator vote_t() const { return __bits; }
  bool all() const { return uint(~__bits) << (32 - Width) == 0; }
  bool any() const { return uint(__bits) << (32 - Width) != 0; }
};

} // namespace __mtlc

namespace metal {

using simd_vote = __mtlc::vote<__mtlc::simd_width, ulong>;
using quad_vote = __mtlc::vote<4, ushort>;

// A function of `data` whose result is an expression in `lanes`, the group.
#define MTLC_FUNCTION(width, name, parameters, result)                                             \
  template <class T, __mtlc::when<__mtlc::is_shared<T>> = 0> T name parameters {                   \
    using namespace __mtlc;                                                                        \
    group<width, T> lanes(data);                                                                   \
    return result;                                                                                 \
  }

// One whose `operand` must be the same in all lanes.
#define MTLC_UNIFORM(width, name, result)                                                          \
  template <class T, __mtlc::when<__mtlc::is_shared<T>> = 0> T name(T data, ushort operand) {      \
    using namespace __mtlc;                                                                        \
    bool varies = harsh && !group<width, ushort>(operand).agrees();                                \
    group<width, T> lanes(data);                                                                   \
    return varies ? undefined(data) : (result);                                                    \
  }

#define MTLC_FILLING(width, name, sign)                                                            \
  template <class T, __mtlc::when<__mtlc::is_shared<T>> = 0>                                       \
  T name(T data, __mtlc::same<T> filling, ushort delta, ushort modulo = width) {                   \
    return __mtlc::shuffle_and_fill<width, T>(data, filling, sign delta, modulo);                  \
  }

#define MTLC_GROUP_FUNCTIONS(prefix, width)                                                        \
  MTLC_FUNCTION(width, prefix##_broadcast_first, (T data), lanes.of(lanes.first()))                \
  MTLC_FUNCTION(width, prefix##_shuffle, (T data, ushort lane), lanes.from(lane))                  \
  MTLC_UNIFORM(width, prefix##_broadcast, lanes.from(operand))                                     \
  MTLC_UNIFORM(width, prefix##_shuffle_xor, lanes.from(lanes.lane ^ operand))                      \
  MTLC_UNIFORM(width, prefix##_shuffle_up,                                                         \
               operand > lanes.lane ? T(data) : lanes.from(lanes.lane - operand))                  \
  MTLC_UNIFORM(width, prefix##_shuffle_down,                                                       \
               lanes.lane + operand >= width ? T(data) : lanes.from(lanes.lane + operand))         \
  MTLC_UNIFORM(width, prefix##_shuffle_rotate_up, lanes.from((lanes.lane - operand) % width))      \
  MTLC_UNIFORM(width, prefix##_shuffle_rotate_down, lanes.from((lanes.lane + operand) % width))    \
  MTLC_FILLING(width, prefix##_shuffle_and_fill_up, -)                                             \
  MTLC_FILLING(width, prefix##_shuffle_and_fill_down, +)                                           \
  MTLC_FUNCTION(width, prefix##_sum, (T data), lanes.template fold<sum>(width))                    \
  MTLC_FUNCTION(width, prefix##_product, (T data), lanes.template fold<product>(width))            \
  MTLC_FUNCTION(width, prefix##_min, (T data), lanes.template fold<minimum>(width))                \
  MTLC_FUNCTION(width, prefix##_max, (T data), lanes.template fold<maximum>(width))                \
  MTLC_FUNCTION(width, prefix##_and, (T data), lanes.template fold<bit_and>(width))                \
  MTLC_FUNCTION(width, prefix##_or, (T data), lanes.template fold<bit_or>(width))                  \
  MTLC_FUNCTION(width, prefix##_xor, (T data), lanes.template fold<bit_xor>(width))                \
  MTLC_FUNCTION(width, prefix##_prefix_inclusive_sum, (T data),                                    \
                lanes.template fold<sum>(lanes.lane + 1))                                          \
  MTLC_FUNCTION(width, prefix##_prefix_exclusive_sum, (T data),                                    \
                lanes.template fold<sum>(lanes.lane))                                              \
  MTLC_FUNCTION(width, prefix##_prefix_inclusive_product, (T data),                                \
                lanes.template fold<product>(lanes.lane + 1))                                      \
  MTLC_FUNCTION(width, prefix##_prefix_exclusive_product, (T data),                                \
                lanes.template fold<product>(lanes.lane, T(1)))                                    \
  inline prefix##_vote prefix##_ballot(bool condition) {                                           \
    return prefix##_vote(__mtlc::group<width, bool>(condition).ballot());                          \
  }                                                                                                \
  inline prefix##_vote prefix##_active_threads_mask() { return prefix##_ballot(true); }            \
  inline bool prefix##_any(bool condition) { return prefix##_ballot(condition).any(); }            \
  inline bool prefix##_all(bool condition) { return !prefix##_any(!condition); }                   \
  inline bool prefix##_is_first() {                                                                \
    __mtlc::group<width, bool> lanes(true);                                                        \
    return lanes.lane == lanes.first();                                                            \
  }
MTLC_GROUP_FUNCTIONS(simd, __mtlc::simd_width)
MTLC_GROUP_FUNCTIONS(quad, 4)
#undef MTLC_GROUP_FUNCTIONS
#undef MTLC_FILLING
#undef MTLC_FUNCTION
#undef MTLC_UNIFORM

} // namespace metal
