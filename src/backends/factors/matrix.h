// Views of matrices, and room for them.
#pragma once

#include <algorithm>

#include "core/buffer.h"
#include "math/device.h"

namespace samebits::detail {

/// Steps are in elements, and may be negative.
template <class T>
struct Matrix {
  T* data;
  Index rows, columns;
  Index row_step, column_step = 1;

  SAMEBITS_DEVICE T& operator()(Index i, Index j) const { return *at(i, j); }
  [[nodiscard]] SAMEBITS_DEVICE T* at(Index i, Index j = 0) const {
    return data + ((i * row_step) + (j * column_step));
  }

  [[nodiscard]] SAMEBITS_DEVICE Matrix part(Index i, Index j, Index height, Index width) const {
    return {at(i, j), height, width, row_step, column_step};
  }
  [[nodiscard]] SAMEBITS_DEVICE Matrix from(Index i, Index j) const {
    return part(i, j, rows - i, columns - j);
  }
  [[nodiscard]] SAMEBITS_DEVICE Matrix band(Index i, Index height) const {
    return part(i, 0, height, columns);
  }
  [[nodiscard]] SAMEBITS_DEVICE Matrix strip(Index j, Index width) const {
    return part(0, j, rows, width);
  }
  [[nodiscard]] SAMEBITS_DEVICE Matrix row(Index i) const { return band(i, 1); }
  [[nodiscard]] SAMEBITS_DEVICE Matrix transposed() const {
    return {data, columns, rows, column_step, row_step};
  }
  /// With its rows in reverse.
  [[nodiscard]] SAMEBITS_DEVICE Matrix flipped() const {
    return {at(rows - 1), rows, columns, -row_step, column_step};
  }

  /// Calls `visit(element, i, j)` on each.
  template <class Visit>
  SAMEBITS_DEVICE void each(const Visit& visit) const {
    for (Index i = 0; i < rows; ++i) {
      T* const line = at(i);
      if (column_step == 1) {
        for (Index j = 0; j < columns; ++j) visit(line[j], i, j);
      } else {
        for (Index j = 0; j < columns; ++j) visit(line[j * column_step], i, j);
      }
    }
  }

  SAMEBITS_APART void fill(T value) const {
    each([value](T& x, Index, Index) { x = value; });
  }
  SAMEBITS_APART void multiply(T factor) const {
    each([factor](T& x, Index, Index) { x *= factor; });
  }
  SAMEBITS_APART void divide(T divisor) const {
    each([divisor](T& x, Index, Index) { x /= divisor; });
  }

  SAMEBITS_APART void assign(const Matrix& source) const {
    // A transposition goes by strips, so that it uses each line that it brings into the cache.
    const Index width = source.column_step == column_step ? columns : 32;
    for (Index first = 0; first < columns; first += width) {
      const Matrix own = source.strip(first, std::min(width, columns - first));
      strip(first, own.columns).each([own](T& x, Index i, Index j) { x = own(i, j); });
    }
  }
};

template <class T>
struct Rotation {
  T cosine, sine;
};

/// The kernels over which the factorisations are written. The host and a GPU each define it, in a
/// file `algebra.h`.
template <class T>
struct Algebra;

/// Hands out a workspace. Without an address, it only counts the bytes.
class Scratch {
 public:
  SAMEBITS_DEVICE explicit Scratch(std::byte* address = nullptr) : address_(address) {}

  template <class T>
  SAMEBITS_DEVICE T* take(Index count) {
    T* const first = address_ == nullptr ? nullptr : reinterpret_cast<T*>(address_ + bytes_);
    bytes_ += round_up(count * Index{sizeof(T)}, kCacheLine);
    return first;
  }
  template <class T>
  SAMEBITS_DEVICE Matrix<T> matrix(Index rows, Index columns) {
    return {take<T>(rows * columns), rows, columns, columns};
  }

  [[nodiscard]] SAMEBITS_DEVICE Index bytes() const { return bytes_; }

 private:
  std::byte* address_;
  Index bytes_ = 0;
};

}  // namespace samebits::detail
