// Vectors and packed vectors.
//
// They are classes around clang's vectors, whose own casts reinterpret bits and whose comparisons
// give integers. Components are properties, so that, as in MSL, they have no address.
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

// MTLC_SWIZZLES, defined with each library, lists those of the 680 swizzles that its text has.
#define MTLC_SWIZZLE(name, count, ...)                                                             \
  using type_##name = typename part<T, count>::type;                                               \
  constexpr type_##name get_##name() const { return gather<self, __VA_ARGS__>(*this); }            \
  type_##name get_##name() const volatile { return const_cast<const self *>(this)->get_##name(); } \
  type_##name put_##name(type_##name value) volatile {                                             \
    return scatter<self, __VA_ARGS__>(*const_cast<self *>(this), value);                           \
  }                                                                                                \
  __declspec(property(get = get_##name, put = put_##name)) type_##name name;

// Copies from and to `volatile` memory. Templates leave the type trivially copyable.
#define MTLC_VOLATILE_ACCESS(name)                                                                 \
  template <class = void> name(const volatile name &other) {                                       \
    __atomic_signal_fence(__ATOMIC_SEQ_CST);                                                       \
    *this = const_cast<const name &>(other);                                                       \
  }                                                                                                \
  template <class = void> void operator=(const volatile name &other) volatile {                    \
    *this = name(other);                                                                           \
  }                                                                                                \
  template <class = void> void operator=(const name &other) volatile {                             \
    *const_cast<name *>(this) = other;                                                             \
    __atomic_signal_fence(__ATOMIC_SEQ_CST);                                                       \
  }

template <class T, class Size> struct vector {
  static constexpr int N = sizeof(Size);
  static_assert(is_scalar<T> && (hand_written || (N >= 2 && N <= 4)),
                "a vector has two to four scalars");
  using self = vector;
  using lane = typename stored<T>::type;
  using native = lane __attribute__((ext_vector_type(N)));
  using mask = vector<bool, Size>;
  static constexpr bool is_native = __is_same(lane, T);

  native lanes;

  vector() = default;
  MTLC_VOLATILE_ACCESS(vector)

  template <class S>
  static constexpr bool widens = __is_integral(S) || __is_enum(S) || !__is_integral(T);
  template <class S, when<(is_scalar<S> || __is_enum(S)) && widens<S>> = 0>
  constexpr vector(S scalar) : lanes(as_type<lane>(convert<T>(scalar))) {}
  template <class S, when<is_scalar<S> && !widens<S>> = 0>
  constexpr explicit vector(S scalar) : lanes(as_type<lane>(convert<T>(scalar))) {}
  template <class U, when<!__is_same(U, T)> = 0>
  constexpr explicit vector(vector<U, Size> other) : lanes(join(other)) {}
  constexpr vector(packed<T, N> other) : lanes(join(other)) {}
  template <class U, when<!__is_same(U, T)> = 0>
  constexpr explicit vector(packed<U, N> other) : lanes(join(other)) {}
  // Braces may leave the last components out, which makes them zero.
  template <class... Parts, int Count = (shape<Parts>::size + ... + 0),
            when<(sizeof...(Parts) > 1) &&
                 (Count == N || (hand_written && Count < N && Count == sizeof...(Parts)))> = 0>
  constexpr vector(Parts... parts) : lanes(join(parts...)) {}

  template <class... Parts> static constexpr native join(Parts... parts) {
    return join_each(__make_integer_seq<sequence, int, N>{}, parts...);
  }
  template <int... I, class... Parts>
  static constexpr native join_each(sequence<int, I...>, Parts... parts) {
    return native{pick<I>(parts...)...};
  }
  template <int I, class First, class... Rest>
  static constexpr lane pick(First first, Rest... rest) {
    if constexpr (I < shape<First>::size)
      return as_type<lane>(convert<T>(component(first, I)));
    else if constexpr (sizeof...(Rest) == 0)
      return 0;
    else
      return pick<I - shape<First>::size>(rest...);
  }
  static constexpr vector wrap(native lanes) {
    vector result = {};
    result.lanes = lanes;
    return result;
  }

  // A check must see the subscript, and that one component is read.
  constexpr T operator[](int index) const {
    if (MTLC_CHECK && !__builtin_is_constant_evaluated())
      return (*reinterpret_cast<const T(*)[N]>(this))[index];
    return as_type<T>(lane(lanes[index]));
  }
  T &operator[](int index) { return (*reinterpret_cast<T(*)[N]>(this))[index]; }
  T operator[](int index) const volatile {
    return (*reinterpret_cast<const volatile T(*)[N]>(this))[index];
  }
  volatile T &operator[](int index) volatile {
    return (*reinterpret_cast<volatile T(*)[N]>(this))[index];
  }
  MTLC_SWIZZLES

#define MTLC_EACH_LANE(Result, expression)                                                         \
  Result result = {};                                                                              \
  for (int i = 0; i < N; ++i)                                                                      \
    result[i] = expression;                                                                        \
  return result;

#define MTLC_ARITHMETIC(op)                                                                        \
  friend constexpr vector operator op(const vector a, const vector b) {                            \
    if constexpr (is_native) {                                                                     \
      return wrap(a.lanes op b.lanes);                                                             \
    } else {                                                                                       \
      MTLC_EACH_LANE(vector, T(a[i] op b[i]))                                                      \
    }                                                                                              \
  }                                                                                                \
  friend void operator op##=(volatile vector &a, vector b) { a = vector(a) op b; }                 \
  friend vector &operator op##=(vector &a, vector b) { return a = a op b; }
  MTLC_ARITHMETIC(+) MTLC_ARITHMETIC(-) MTLC_ARITHMETIC(*) MTLC_ARITHMETIC(/) MTLC_ARITHMETIC(%)
  MTLC_ARITHMETIC(&) MTLC_ARITHMETIC(|) MTLC_ARITHMETIC(^)
#undef MTLC_ARITHMETIC

  // The count may have another type than the value.
#define MTLC_SHIFT(op)                                                                             \
  template <class Count> friend constexpr vector operator op(vector a, Count count) {              \
    static_assert(is_integer<T> && is_integer<element_of<Count>>, "only integers can be shifted"); \
    return wrap(a.lanes op vector(count).lanes);                                                   \
  }                                                                                                \
  template <class Count> friend void operator op##=(volatile vector &a, Count count) {             \
    a = vector(a) op count;                                                                        \
  }                                                                                                \
  template <class Count> friend vector &operator op##=(vector &a, Count count) {                   \
    return a = a op count;                                                                         \
  }
  MTLC_SHIFT(<<) MTLC_SHIFT(>>)
#undef MTLC_SHIFT

#define MTLC_PREDICATE(op)                                                                         \
  friend mask operator op(const vector a, const vector b) { MTLC_EACH_LANE(mask, a[i] op b[i]) }
  MTLC_PREDICATE(==) MTLC_PREDICATE(!=) MTLC_PREDICATE(<) MTLC_PREDICATE(<=)
  MTLC_PREDICATE(>) MTLC_PREDICATE(>=) MTLC_PREDICATE(&&) MTLC_PREDICATE(||)
#undef MTLC_PREDICATE

  friend vector operator+(vector a) { return a; }
  friend vector operator-(const vector a) { MTLC_EACH_LANE(vector, T(-a[i])) }
  friend vector operator~(const vector a) { MTLC_EACH_LANE(vector, T(~a[i])) }
  friend mask operator!(const vector a) { MTLC_EACH_LANE(mask, !a[i]) }
  friend vector &operator++(vector &a) { return a += vector(1); }
  friend vector &operator--(vector &a) { return a -= vector(1); }
  friend vector operator++(vector &a, int) { vector old = a; ++a; return old; }
  friend vector operator--(vector &a, int) { vector old = a; --a; return old; }
};

template <class T, int N, class Unpacked> struct packed {
  using self = packed;

  T components[N];

  packed() = default;
  MTLC_VOLATILE_ACCESS(packed)
  constexpr packed(const Unpacked whole) : components{} {
    for (int i = 0; i < N; ++i)
      components[i] = whole[i];
  }
  template <class Whole, when<shape<Whole>::size == N> = 0>
  constexpr explicit packed(Whole whole) : packed(Unpacked(whole)) {}
  template <class S, when<is_scalar<S>> = 0>
  constexpr explicit(!hand_written) packed(S scalar) : packed(Unpacked(scalar)) {}
  template <class... Parts, when<(sizeof...(Parts) > 1)> = 0>
  constexpr packed(Parts... parts) : packed(Unpacked(parts...)) {}

  constexpr T operator[](int index) const { return components[index]; }
  constexpr T &operator[](int index) { return components[index]; }
  T operator[](int index) const volatile { return components[index]; }
  volatile T &operator[](int index) volatile { return components[index]; }
  MTLC_SWIZZLES

#define MTLC_ASSIGN(op)                                                                            \
  friend void operator op##=(volatile packed &a, Unpacked b) { a = packed(Unpacked(a) op b); }     \
  friend packed &operator op##=(packed &a, Unpacked b) { return a = packed(Unpacked(a) op b); }
  MTLC_ASSIGN(+) MTLC_ASSIGN(-) MTLC_ASSIGN(*) MTLC_ASSIGN(/) MTLC_ASSIGN(%)
  MTLC_ASSIGN(&) MTLC_ASSIGN(|) MTLC_ASSIGN(^) MTLC_ASSIGN(<<) MTLC_ASSIGN(>>)
#undef MTLC_ASSIGN
};

// The shape of the first vector among some arguments. It has no members if there is none.
template <class... Arguments> struct first_vector {};
template <class First, class... Rest>
struct first_vector<First, Rest...> : first_vector<Rest...> {};
template <class T, class Size, class... Rest>
struct first_vector<vector<T, Size>, Rest...> : shape<vector<T, Size>> {};
template <class T, int N, class... Rest>
struct first_vector<packed<T, N>, Rest...> : shape<vec<T, N>> {};

// One lane of an argument. A scalar stands for a vector of that shape.
template <class Shape, class Argument> auto lane_of(const Argument argument, int index) {
  if constexpr (shape<Argument>::size == 1) {
    return typename Shape::element(argument);
  } else {
    static_assert(shape<Argument>::size == Shape::size, "the vectors have different sizes");
    return argument[index];
  }
}

} // namespace __mtlc

// Declares the vector form of the scalar function `name`, for elements `T` that meet `condition`.
#define MTLC_LIFT_IF(name, condition)                                                              \
  template <class... A, class Shape = __mtlc::first_vector<A...>,                                  \
            class T = typename Shape::element, __mtlc::when<condition> = 0>                        \
  auto name(A... a) {                                                                              \
    __mtlc::vec<decltype(name(__mtlc::lane_of<Shape>(a, 0)...)), Shape::size> result = {};         \
    _Pragma("unroll") for (int i = 0; i < Shape::size; ++i)                                        \
      result[i] = name(__mtlc::lane_of<Shape>(a, i)...);                                           \
    return result;                                                                                 \
  }
#define MTLC_LIFT(name) MTLC_LIFT_IF(name, __mtlc::is_scalar<T>)

#define MTLC_VECTOR_NAMES(name, T)                                                                 \
  using name##2 = __mtlc::vec<T, 2>;                                                               \
  using name##3 = __mtlc::vec<T, 3>;                                                               \
  using name##4 = __mtlc::vec<T, 4>;                                                               \
  using packed_##name##2 = __mtlc::packed<T, 2>;                                                   \
  using packed_##name##3 = __mtlc::packed<T, 3>;                                                   \
  using packed_##name##4 = __mtlc::packed<T, 4>;
MTLC_VECTOR_NAMES(bool, bool)
MTLC_VECTOR_NAMES(char, char)
MTLC_VECTOR_NAMES(uchar, uchar)
MTLC_VECTOR_NAMES(short, short)
MTLC_VECTOR_NAMES(ushort, ushort)
MTLC_VECTOR_NAMES(int, int)
MTLC_VECTOR_NAMES(uint, uint)
MTLC_VECTOR_NAMES(long, long)
MTLC_VECTOR_NAMES(ulong, ulong)
MTLC_VECTOR_NAMES(half, half)
MTLC_VECTOR_NAMES(float, float)
#if __METAL_VERSION__ >= 310
MTLC_VECTOR_NAMES(bfloat, bfloat)
#endif
#undef MTLC_VECTOR_NAMES

namespace metal {
using __mtlc::vec;
template <class T, int N> using packed_vec = __mtlc::packed<T, N>;
} // namespace metal
