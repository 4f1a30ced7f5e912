// The optimiser's long vectors, and the few numbers that cross between them and the host.
#pragma once

#include <vector>

#include "runtime/program_cache.h"

namespace samebits::detail {

/// A stored tensor with its memory at hand.
struct Vector {
  Vector(Tensor stored);                      // NOLINT(google-explicit-constructor)
  operator Region() const { return memory; }  // NOLINT(google-explicit-constructor)

  Tensor tensor;
  Region memory;
};

/// A point and its gradient.
struct Iterate {
  Region x, gradient;
};

/// The same, with their own memory.
struct Point {
  Vector x, gradient;
  [[nodiscard]] Iterate memory() const { return {x, gradient}; }
};

/// The vectors of one length and dtype. Each is padded with zeros to whole cache lines, so that
/// kernels meet only whole, aligned vectors. Callers see none of that.
struct VectorSpace {
  DType dtype;
  Index size;

  [[nodiscard]] Index padded() const { return round_up(size, kCacheLine / size_of(dtype)); }

  [[nodiscard]] Tensor argument() const;  ///< A placeholder.
  [[nodiscard]] Tensor zeros() const;
  [[nodiscard]] Tensor zeros(Index count) const;  ///< That many, as the rows of a matrix.
  [[nodiscard]] Tensor copy_of(const Tensor& unpadded) const;

  [[nodiscard]] Region unpadded(Region vector) const {
    return vector.part(0, size * size_of(dtype));
  }
  [[nodiscard]] Tensor unpadded(const Tensor& stored_vector) const;
};

/// A few numbers in the back end's memory, and their copy on the host.
struct Scalars : Vector {
  Scalars(DType dtype, Index count);

  const std::vector<double>& read();
  void write();
  void write(double value);  ///< Sets the first.

  DType dtype;
  std::vector<double> values;
};

/// Compiles a step of the optimiser. A NaN among its results is tested for, and never shown.
CachedFunction compile_step(const Tensors& parameters, const Tensors& outputs);

/// Takes a gradient, and gives its product with the stored `direction`.
CachedFunction compile_slope(VectorSpace space, const Tensor& direction);
/// Takes a point, and gives the one that is the stored `step` further along.
CachedFunction compile_move(VectorSpace space, const Tensor& direction, const Tensor& step);
/// Takes a vector, and gives its `largest`.
CachedFunction compile_largest(VectorSpace space);

/// The largest magnitude in a vector, as a vector of one.
Tensor largest(const Tensor& vector);

}  // namespace samebits::detail
