// The shapes of vectors, and how their components are named and assigned.
#pragma once

#include "language.h"

namespace __mtlc {

// The size is the bound of an array type, from which a parameter of any integer type is deduced.
template <class T, class Size> struct vector;
template <class T, int N> using vec = vector<T, char[N]>;
// The last parameter lets argument-dependent lookup find the operators of `vec`.
template <class T, int N, class Unpacked = vec<T, N>> struct packed;

template <class T> struct shape {
  using element = T;
  static constexpr int size = is_scalar<T> || __is_enum(T) ? 1 : 0;
};
template <class T, class Size> struct shape<vector<T, Size>> {
  using element = T;
  static constexpr int size = sizeof(Size);
};
template <class T, int N> struct shape<packed<T, N>> : shape<vec<T, N>> {};
template <class T> using element_of = typename shape<T>::element;

template <class T> constexpr element_of<T> component(const T value, int index) {
  if constexpr (!__is_same(element_of<T>, T))
    return value[index];
  else
    return value;
}

template <class T, T... I> struct sequence {};

// How a component is stored in one of clang's vectors.
template <class T> struct stored { using type = T; };
template <> struct stored<bool> { using type = uchar; };
template <> struct stored<bfloat> { using type = ushort; };

template <class V, int... I> constexpr auto gather(const V &from) {
  static_assert(((I < shape<V>::size) && ...), "the vector has no such component");
  if constexpr (sizeof...(I) == 1)
    return from[(I + ...)];
  else
    return vec<element_of<V>, sizeof...(I)>(from[I]...);
}

// Writes the named components and no others, which other threads may be writing.
template <class V, int... I, class Part> Part scatter(V &to, Part part) {
  static_assert(((I < shape<V>::size) && ...), "the vector has no such component");
  static_assert(((1 << I) + ...) == ((1 << I) | ...), "a component is assigned twice");
  int next = 0;
  ((to[I] = component(part, next++)), ...);
  return part;
}

// A swizzle is a copy, so assigning to a part of it must not compile.
template <class T, int N> struct part { using type = const vec<T, N>; };
template <class T> struct part<T, 1> { using type = T; };

#if MTLC_HAND_WRITTEN
// Declares `x`, `y`, `z` and `w`. Those that a vector of `N` lacks take no room.
#define MTLC_COMPONENTS(alignment)                                                                 \
  alignas(alignment) T x;                                                                          \
  [[no_unique_address]] component_at<T, N, 1> y;                                                   \
  [[no_unique_address]] component_at<T, N, 2> z;                                                   \
  [[no_unique_address]] component_at<T, N, 3> w;
template <int I> struct no_component {};
template <class T, int I, bool Exists> struct if_exists { using type = T; };
template <class T, int I> struct if_exists<T, I, false> { using type = no_component<I>; };
template <class T, int N, int I> using component_at = typename if_exists<T, I, (I < N)>::type;
template <class T, int Count, bool = (Count > 0)> struct more {};
template <class T, int Count> struct more<T, Count, true> { T values[Count]; };
template <int I, class... A> constexpr auto nth(A... a) { return a...[I]; }

// The components of `to` that a swizzle assigns.
template <class V, int... I> struct swizzled {
  using Part = vec<element_of<V>, sizeof...(I)>;
  V &to;

  Part operator=(Part value) { return scatter<V, I...>(to, value); }
  Part operator++(int) { return (*this += 1) - 1; }
  Part operator--(int) { return (*this -= 1) + 1; }
#define MTLC_ASSIGN(op)                                                                            \
  template <class R> Part operator op##=(R right) { return *this = gather<V, I...>(to) op right; }
  MTLC_ASSIGN(+) MTLC_ASSIGN(-) MTLC_ASSIGN(*) MTLC_ASSIGN(/) MTLC_ASSIGN(%)
  MTLC_ASSIGN(&) MTLC_ASSIGN(|) MTLC_ASSIGN(^) MTLC_ASSIGN(<<) MTLC_ASSIGN(>>)
#undef MTLC_ASSIGN
};
#define MTLC_SETTER(name, ...)                                                                     \
  swizzled<self, __VA_ARGS__> set_##name() volatile { return {*const_cast<self *>(this)}; }
#else
#define MTLC_SETTER(name, ...)
#endif

// MTLC_SWIZZLES, defined with each library, lists those of the 680 swizzles that its text has.
#define MTLC_SWIZZLE(name, count, ...)                                                             \
  using type_##name = typename part<T, count>::type;                                               \
  constexpr type_##name get_##name() const { return gather<self, __VA_ARGS__>(*this); }            \
  type_##name get_##name() const volatile { return const_cast<const self *>(this)->get_##name(); } \
  type_##name put_##name(type_##name value) volatile {                                             \
    return scatter<self, __VA_ARGS__>(*const_cast<self *>(this), value);                           \
  }                                                                                                \
  MTLC_SETTER(name, __VA_ARGS__)                                                                   \
  __declspec(property(get = get_##name, put = put_##name)) type_##name name;

} // namespace __mtlc
