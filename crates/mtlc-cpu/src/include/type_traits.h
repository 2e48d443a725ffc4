// Type traits. One that a hand-written library defines itself has another name while this is read.
#pragma once

#include "vector.h"

namespace metal {

template <bool Condition, class T = void> struct enable_if : __mtlc::enable<Condition, T> {};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;
template <bool Condition, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool Condition, class T, class F>
using conditional_t = typename conditional<Condition, T, F>::type;

template <class T, T Value> struct integral_constant {
  static constexpr T value = Value;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const { return Value; }
  constexpr T operator()() const { return Value; }
};
template <bool Value> using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

#define MTLC_RELATION(name)                                                                        \
  template <class A, class B> struct name : bool_constant<__##name(A, B)> {};                      \
  template <class A, class B> constexpr bool name##_v = name<A, B>::value;
#define MTLC_TRAIT(name, name_v, ...)                                                              \
  template <class T> struct name : bool_constant<__VA_ARGS__> {};                                  \
  template <class T> constexpr bool name_v = name<T>::value;
// These hold for a vector if they hold for its components.
#define MTLC_NUMERIC(name) MTLC_TRAIT(name, name##_v, __##name(__mtlc::element_of<__remove_cv(T)>))

MTLC_RELATION(is_same)
MTLC_NUMERIC(is_arithmetic) MTLC_NUMERIC(is_floating_point) MTLC_NUMERIC(is_integral)
MTLC_NUMERIC(is_signed) MTLC_NUMERIC(is_unsigned)

#if MTLC_HAND_WRITTEN
MTLC_RELATION(is_assignable) MTLC_RELATION(is_base_of)

// Only a cast makes a `bfloat` of a `float`.
template <class From, class To>
struct is_convertible
    : bool_constant<__is_convertible(From, To) &&
                    !(__is_same(To, __bf16) && __is_same(__remove_cvref(From), float))> {};
template <class From, class To> constexpr bool is_convertible_v = is_convertible<From, To>::value;
template <class T, class... A>
struct is_constructible : bool_constant<__is_constructible(T, A...)> {};
template <class T, class... A> constexpr bool is_constructible_v = __is_constructible(T, A...);

#define MTLC_PROPERTY(name) MTLC_TRAIT(name, name##_v, __##name(T))
MTLC_PROPERTY(is_array) MTLC_PROPERTY(is_class) MTLC_PROPERTY(is_compound) MTLC_PROPERTY(is_const)
MTLC_PROPERTY(is_empty) MTLC_PROPERTY(is_enum) MTLC_PROPERTY(is_function)
MTLC_PROPERTY(is_fundamental) MTLC_PROPERTY(is_lvalue_reference) MTLC_PROPERTY(is_object)
MTLC_PROPERTY(is_pod) MTLC_PROPERTY(is_pointer) MTLC_PROPERTY(is_reference)
MTLC_PROPERTY(is_rvalue_reference) MTLC_PROPERTY(is_scalar) MTLC_PROPERTY(is_standard_layout)
MTLC_PROPERTY(is_trivial) MTLC_PROPERTY(is_trivially_copyable) MTLC_PROPERTY(is_union)
MTLC_PROPERTY(is_void) MTLC_PROPERTY(is_volatile)
#undef MTLC_PROPERTY
MTLC_TRAIT(is_vector, is_vector_v, (__mtlc::shape<__remove_cv(T)>::size > 1))

#define MTLC_CHANGE(name, name_t, ...)                                                             \
  template <class T> struct name { using type = __VA_ARGS__; };                                    \
  template <class T> using name_t = typename name<T>::type;
#define MTLC_BUILT_IN(name) MTLC_CHANGE(name, name##_t, __##name(T))
MTLC_BUILT_IN(add_lvalue_reference) MTLC_BUILT_IN(add_pointer) MTLC_BUILT_IN(add_rvalue_reference)
MTLC_BUILT_IN(decay) MTLC_BUILT_IN(remove_all_extents) MTLC_BUILT_IN(remove_const)
MTLC_BUILT_IN(remove_cv) MTLC_BUILT_IN(remove_cvref) MTLC_BUILT_IN(remove_extent)
MTLC_BUILT_IN(remove_pointer) MTLC_BUILT_IN(remove_volatile) MTLC_BUILT_IN(underlying_type)
MTLC_CHANGE(remove_reference, remove_reference_t, __remove_reference_t(T))
MTLC_CHANGE(remove_addrspace, remove_addrspace_t, T)
MTLC_CHANGE(add_const, add_const_t, const T)
MTLC_CHANGE(add_volatile, add_volatile_t, volatile T)
MTLC_CHANGE(add_cv, add_cv_t, const volatile T)
MTLC_CHANGE(make_scalar, make_scalar_t, __mtlc::element_of<__remove_cv(T)>)
MTLC_BUILT_IN(make_signed) MTLC_BUILT_IN(make_unsigned)
template <class T, int N> struct make_signed<vec<T, N>> { using type = vec<make_signed_t<T>, N>; };
template <class T, int N> struct make_unsigned<vec<T, N>> {
  using type = vec<make_unsigned_t<T>, N>;
};
#undef MTLC_BUILT_IN
#undef MTLC_CHANGE

#define MTLC_NUMBER(name, ...)                                                                     \
  template <class T> struct name : integral_constant<size_t, __VA_ARGS__> {};                      \
  template <class T> constexpr size_t name##_v = name<T>::value;
MTLC_NUMBER(alignment_of, alignof(T))
MTLC_NUMBER(extent, __array_extent(T, 0))
MTLC_NUMBER(vec_elements, __mtlc::shape<__remove_cv(T)>::size)
#undef MTLC_NUMBER

template <class... B> struct conjunction : bool_constant<(B::value && ...)> {};
template <class... B> struct disjunction : bool_constant<(B::value || ...)> {};
template <class... B> constexpr bool conjunction_v = (B::value && ...);
template <class... B> constexpr bool disjunction_v = (B::value || ...);
template <class... B> using _conjunction = conjunction<B...>;
template <class... B> using _disjunction = disjunction<B...>;
MTLC_TRAIT(negation, negation_v, !T::value)

template <class...> using void_t = void;
template <class T> T &&declval();
#endif

#undef MTLC_NUMERIC
#undef MTLC_RELATION
#undef MTLC_TRAIT

} // namespace metal
