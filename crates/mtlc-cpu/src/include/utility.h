// Arrays.
#pragma once

#include "limits.h"

// Subscripts whose result can be passed by reference in its object's address space. `enable_if`
// breaks the tie for a temporary, which has none.
#if MTLC_HAND_WRITTEN
#define MTLC_SUBSCRIPTS(T, member) MTLC_SUBSCRIPT(T, member, , )
#else
#define MTLC_SUBSCRIPTS(T, member)                                                                 \
  MTLC_SUBSCRIPT(T, member, , )                                                                    \
  MTLC_SUBSCRIPT(T, member, __private, __attribute__((enable_if(true, ""))))                       \
  MTLC_SUBSCRIPT(T, member, __local, )
#endif
#define MTLC_SUBSCRIPT(T, member, space, preference)                                               \
  constexpr space T &operator[](size_t index) space preference { return member[index]; }           \
  constexpr const space T &operator[](size_t index) const space preference { return member[index]; }

namespace metal {

template <class T, size_t N> struct array {
  T __elements[N];

  constexpr size_t size() const { return N; }
  MTLC_SUBSCRIPTS(T, __elements)

#if MTLC_HAND_WRITTEN
  using value_type = T;
  using size_type = size_t;
  constexpr size_t max_size() const { return N; }
  constexpr bool empty() const { return N == 0; }
#define MTLC_MEMBER(Result, name, value)                                                           \
  constexpr Result name() { return value; }                                                        \
  constexpr const Result name() const { return value; }
  MTLC_MEMBER(T *, data, __elements)
  MTLC_MEMBER(T *, begin, __elements)
  MTLC_MEMBER(T *, end, __elements + N)
  MTLC_MEMBER(T &, front, __elements[0])
  MTLC_MEMBER(T &, back, __elements[N - 1])
#undef MTLC_MEMBER
#endif
};

} // namespace metal
