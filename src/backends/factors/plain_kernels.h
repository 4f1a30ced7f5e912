// Two kernels of the factorisations, an element at a time: for the reference, and a GPU's thread.
#pragma once

#include "backends/factors/matrix.h"
#include "math/scalar.h"

namespace samebits::detail {

template <class T>
SAMEBITS_APART void subtract_plainly(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) {
  c.each([&](T& rest, Index i, Index j) {
    for (Index k = 0; k < a.columns; ++k) rest = scalar::fma(-a(i, k), b(k, j), rest);
  });
}

template <class T>
SAMEBITS_DEVICE void rotate_plainly(const Matrix<T>& rows, const Rotation<T>* rotations) {
  for (Index i = 0; i + 1 < rows.rows; ++i) {
    const auto [cosine, sine] = rotations[i];
    for (Index j = 0; j < rows.columns; ++j) {
      const T x = rows(i, j), y = rows(i + 1, j);
      rows(i, j) = scalar::fma(cosine, x, sine * y);
      rows(i + 1, j) = scalar::fma(-sine, x, cosine * y);
    }
  }
}

}  // namespace samebits::detail
