// Vectors and packed vectors.
//
// They are classes around clang's vectors, whose own casts reinterpret bits and whose comparisons
// give integers. Components are properties, so that, as in MSL, they have no address. For
// hand-written MSL, `x`, `y`, `z` and `w` are members: source/hand_written/swizzles.rs says why.
#pragma once

#include "components.h"

namespace __mtlc {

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

#if MTLC_HAND_WRITTEN
  MTLC_COMPONENTS(alignof(native))
  [[no_unique_address]] more<T, N - 4> others;

  template <int I> constexpr lane get() const {
    if constexpr (I >= 4)
      return as_type<lane>(others.values[I - 4]);
    else
      return as_type<lane>(nth<I>(x, y, z, w));
  }
  template <int... I> constexpr native get_each(sequence<int, I...>) const { return native{get<I>()...}; }
  constexpr native get_lanes() const { return get_each(__make_integer_seq<sequence, int, N>{}); }
  __declspec(property(get = get_lanes)) native lanes;
#define MTLC_LANES(value) vector(from_lanes{}, value)
  struct from_lanes {};
  constexpr vector(from_lanes, native all)
      : x(take<0>(all)), y(take<1>(all)), z(take<2>(all)), w(take<3>(all)), others{} {
    if constexpr (N > 4)
      for (int i = 4; i < N; ++i)
        others.values[i - 4] = as_type<T>(lane(all[i]));
  }
  template <int I> static constexpr component_at<T, N, I> take(native all) {
    if constexpr (I < N)
      return as_type<T>(lane(all[I]));
    else
      return {};
  }
  static constexpr vector wrap(native all) { return vector(from_lanes{}, all); }
#else
  native lanes;
#define MTLC_LANES(value) lanes(value)
  static constexpr vector wrap(native lanes) {
    vector result = {};
    result.lanes = lanes;
    return result;
  }
#endif

  vector() = default;
  MTLC_VOLATILE_ACCESS(vector)

  template <class S>
  static constexpr bool widens = __is_integral(S) || __is_enum(S) || !__is_integral(T);
  template <class S, when<(is_scalar<S> || __is_enum(S)) && widens<S>> = 0>
  constexpr vector(S scalar) : MTLC_LANES(as_type<lane>(convert<T>(scalar))) {}
  template <class S, when<is_scalar<S> && !widens<S>> = 0>
  constexpr explicit vector(S scalar) : MTLC_LANES(as_type<lane>(convert<T>(scalar))) {}
  template <class U, when<!__is_same(U, T)> = 0>
  constexpr explicit vector(vector<U, Size> other) : MTLC_LANES(join(other)) {}
  constexpr vector(packed<T, N> other) : MTLC_LANES(join(other)) {}
  template <class U, when<!__is_same(U, T)> = 0>
  constexpr explicit vector(packed<U, N> other) : MTLC_LANES(join(other)) {}
  // Braces may leave the last components out, which makes them zero.
  template <class... Parts, int Count = (shape<Parts>::size + ... + 0),
            when<(sizeof...(Parts) > 1) &&
                 (Count == N || (hand_written && Count < N && Count == sizeof...(Parts)))> = 0>
  constexpr vector(Parts... parts) : MTLC_LANES(join(parts...)) {}
#undef MTLC_LANES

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

  // A check must see the subscript, and that one component is read.
  constexpr T operator[](int index) const {
    if ((MTLC_CHECK || hand_written) && !__builtin_is_constant_evaluated())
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

// Marks an operand of `?:`, with the type of the other: see source/hand_written/conditionals.rs.
template <class Other> struct beside {};

template <class T, int N, class Unpacked> struct packed {
  using self = packed;

#if MTLC_HAND_WRITTEN
  MTLC_COMPONENTS(alignof(T))
#define MTLC_ARRAY(qualifiers) (*reinterpret_cast<qualifiers T(*)[N]>(this))
  constexpr packed(const Unpacked whole) : x(whole.x), y(whole.y), z(whole.z), w(whole.w) {}
  constexpr T operator[](int index) const {
    if (__builtin_is_constant_evaluated())
      return index == 0 ? x : index == 1 ? y : index == 2 ? nth<2 % N>(x, y, z) : nth<3 % N>(x, y, z, w);
    return MTLC_ARRAY(const)[index];
  }
  template <class Other, when<!__is_same(__remove_cvref(Other), packed)> = 0>
  friend constexpr const Unpacked operator,(beside<Other>, packed operand) {
    return operand;
  }
#else
  T components[N];
#define MTLC_ARRAY(qualifiers) components
  constexpr packed(const Unpacked whole) : components{} {
    for (int i = 0; i < N; ++i)
      components[i] = whole[i];
  }
  constexpr T operator[](int index) const { return components[index]; }
#endif

  packed() = default;
  MTLC_VOLATILE_ACCESS(packed)
  template <class Whole, when<shape<Whole>::size == N> = 0>
  constexpr explicit packed(Whole whole) : packed(Unpacked(whole)) {}
  template <class S, when<is_scalar<S>> = 0>
  constexpr explicit(!hand_written) packed(S scalar) : packed(Unpacked(scalar)) {}
  template <class... Parts, when<(sizeof...(Parts) > 1)> = 0>
  constexpr packed(Parts... parts) : packed(Unpacked(parts...)) {}

  T &operator[](int index) { return MTLC_ARRAY()[index]; }
  T operator[](int index) const volatile { return MTLC_ARRAY(const volatile)[index]; }
  volatile T &operator[](int index) volatile { return MTLC_ARRAY(volatile)[index]; }
#undef MTLC_ARRAY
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
