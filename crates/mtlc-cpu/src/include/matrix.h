// Matrices, stored by columns.
#pragma once

#include "geometry.h"

namespace metal {

template <class T, int Columns, int Rows = Columns> struct matrix {
  static_assert(__mtlc::is_real<T> || (__mtlc::hand_written && __is_same(T, __mtlc::bfloat)),
                "a matrix holds half or float");
  using column = vec<T, Rows>;
  using row = vec<T, Columns>;

  column columns[Columns];

  matrix() = default;
  MTLC_VOLATILE_ACCESS(matrix)
  explicit matrix(T diagonal) : columns{} {
    for (int i = 0; i < Columns && i < Rows; ++i)
      columns[i][i] = diagonal;
  }
  template <class... C,
            __mtlc::when<sizeof...(C) == Columns && ((__mtlc::shape<C>::size == Rows) && ...)> = 0>
  constexpr matrix(C... each) : columns{each...} {}
  template <class... S, __mtlc::when<sizeof...(S) == Columns * Rows> = 0> matrix(S... scalars) {
    int next = 0;
    ((columns[next / Rows][next % Rows] = T(scalars), ++next), ...);
  }
#if MTLC_HAND_WRITTEN
  // For columns in braces.
  template <int N = Columns, __mtlc::when<N == 2> = 0>
  constexpr matrix(column a, column b) : columns{a, b} {}
  template <int N = Columns, __mtlc::when<N == 3> = 0>
  constexpr matrix(column a, column b, column c) : columns{a, b, c} {}
  template <int N = Columns, __mtlc::when<N == 4> = 0>
  constexpr matrix(column a, column b, column c, column d) : columns{a, b, c, d} {}
  friend matrix operator/(matrix a, T b) {
    for (column &each : a.columns)
      each /= b;
    return a;
  }
  friend matrix &operator/=(matrix &a, T b) { return a = a / b; }
#endif
  template <class U> explicit matrix(matrix<U, Columns, Rows> other) {
    for (int i = 0; i < Columns; ++i)
      columns[i] = column(other.columns[i]);
  }

  MTLC_SUBSCRIPTS(column, columns)

#define MTLC_EACH_COLUMN(Result, count, expression)                                                \
  Result result;                                                                                   \
  for (int i = 0; i < count; ++i)                                                                  \
    result[i] = expression;                                                                        \
  return result;
  friend matrix operator+(matrix a, matrix b) { MTLC_EACH_COLUMN(matrix, Columns, a[i] + b[i]) }
  friend matrix operator-(matrix a, matrix b) { MTLC_EACH_COLUMN(matrix, Columns, a[i] - b[i]) }
  friend matrix operator-(matrix a) { MTLC_EACH_COLUMN(matrix, Columns, -a[i]) }
  template <class S, __mtlc::when<__mtlc::is_scalar<S>> = 0>
  friend matrix operator*(matrix a, S b) {
    MTLC_EACH_COLUMN(matrix, Columns, a[i] * T(b))
  }
  template <class S, __mtlc::when<__mtlc::is_scalar<S>> = 0>
  friend matrix operator*(S a, matrix b) {
    return b * a;
  }
  friend row operator*(column a, matrix b) { MTLC_EACH_COLUMN(row, Columns, dot(a, b[i])) }
  friend column operator*(matrix a, row b) {
    column sum = a[0] * b[0];
    for (int i = 1; i < Columns; ++i)
      sum += a[i] * b[i];
    return sum;
  }
  template <int N> friend matrix<T, N, Rows> operator*(matrix a, matrix<T, N, Columns> b) {
    using product = matrix<T, N, Rows>;
    MTLC_EACH_COLUMN(product, N, a * b[i])
  }
#undef MTLC_EACH_COLUMN

  friend matrix &operator+=(matrix &a, matrix b) { return a = a + b; }
  friend matrix &operator-=(matrix &a, matrix b) { return a = a - b; }
  template <class Factor> friend matrix &operator*=(matrix &a, Factor b) { return a = a * b; }
  friend column &operator*=(column &a, matrix b) { return a = a * b; }
};

template <class T, int Columns, int Rows>
matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows> m) {
  matrix<T, Rows, Columns> result;
  for (int column = 0; column < Columns; ++column)
    for (int row = 0; row < Rows; ++row)
      result[row][column] = m[column][row];
  return result;
}

// Expands along the first row.
template <class T, int N> T determinant(matrix<T, N, N> m) {
  if constexpr (N == 2) {
    return m[0][0] * m[1][1] - m[1][0] * m[0][1];
  } else {
    T sum = 0;
    for (int skipped = 0; skipped < N; ++skipped) {
      matrix<T, N - 1, N - 1> minor;
      for (int column = 0; column < N - 1; ++column)
        for (int row = 0; row < N - 1; ++row)
          minor[column][row] = m[column + (column >= skipped)][row + 1];
      sum += T(skipped % 2 ? -1 : 1) * m[skipped][0] * determinant(minor);
    }
    return sum;
  }
}

#define MTLC_MATRIX_NAMES(columns, rows)                                                           \
  using half##columns##x##rows = matrix<half, columns, rows>;                                      \
  using float##columns##x##rows = matrix<float, columns, rows>;
MTLC_MATRIX_NAMES(2, 2) MTLC_MATRIX_NAMES(2, 3) MTLC_MATRIX_NAMES(2, 4)
MTLC_MATRIX_NAMES(3, 2) MTLC_MATRIX_NAMES(3, 3) MTLC_MATRIX_NAMES(3, 4)
MTLC_MATRIX_NAMES(4, 2) MTLC_MATRIX_NAMES(4, 3) MTLC_MATRIX_NAMES(4, 4)
#undef MTLC_MATRIX_NAMES

} // namespace metal

// The members that take the place of those of SPIRV-Cross's spvStorageMatrix<T, Cols, Rows>.
#define MTLC_STORAGE_MATRIX                                                                        \
  using whole = metal::matrix<T, Cols, Rows>;                                                      \
  using column = typename whole::column;                                                           \
  whole value;                                                                                     \
  spvStorageMatrix() = default;                                                                    \
  spvStorageMatrix(whole value) : value(value) {}                                                  \
  template <class... C> spvStorageMatrix(column first, column second, C... rest)                   \
      : value(first, second, rest...) {}                                                           \
  operator whole() const { return value; }                                                         \
  MTLC_SUBSCRIPTS(column, value.columns)
