#include <utility>

#include "backends/factors/plain_kernels.h"
#include "backends/host/factors/factors.h"
#include "backends/reference/parts.h"
#include "math/scalar.h"

namespace samebits::detail {
namespace {

using namespace scalar;

template <class T>
void cholesky(const Call& call) {
  const Index size = call.extent[1];
  const auto least = static_cast<T>(call.instruction->number);
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    const auto u = [&](Index row, Index column) -> T& {
      return element<T>(call, 0, {batch, row, column});
    };
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < i; ++j) u(i, j) = 0;
      for (Index j = i; j < size; ++j) {
        T rest = element<T>(call, 1, {batch, i, j});
        for (Index k = 0; k < i; ++k) rest = fma(-u(k, i), u(k, j), rest);
        u(i, j) = j == i ? sqrt(maximum(rest, least)) : rest / u(i, i);
      }
    }
  }
}

template <class T>
void substitute(const Call& call) {
  const Index size = call.extent[1];
  const auto nth = [&](Index n) { return call.instruction->upper ? size - 1 - n : n; };
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    for (Index n = 0; n < size; ++n) {
      const Index i = nth(n);
      T rest = element<T>(call, 2, {batch, i});
      for (Index m = 0; m < n; ++m) {
        const Index j = nth(m);
        rest = fma(-element<T>(call, 0, {batch, j}), element<T>(call, 1, {batch, i, j}), rest);
      }
      element<T>(call, 0, {batch, i}) = rest / element<T>(call, 1, {batch, i, i});
    }
  }
}

// Gaussian elimination, whose pivot is the first of the largest in its column.
template <class T>
void solve(const Call& call) {
  const Index size = call.extent[1];
  const Index sides = call.extent[2];
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    // The matrix, with the right sides after it.
    const auto m = [&](Index row, Index column) -> T& {
      return column < size ? reinterpret_cast<T*>(call.workspace)[(row * size) + column]
                           : element<T>(call, 0, {batch, row, column - size});
    };
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) m(i, j) = element<T>(call, 1, {batch, i, j});
      for (Index j = 0; j < sides; ++j) m(i, size + j) = element<T>(call, 2, {batch, i, j});
    }
    for (Index k = 0; k < size; ++k) {
      Index pivot = k;
      for (Index i = k + 1; i < size; ++i) pivot = abs(m(pivot, k)) < abs(m(i, k)) ? i : pivot;
      for (Index j = k; j < size + sides; ++j) std::swap(m(k, j), m(pivot, j));
      for (Index i = k + 1; i < size; ++i) {
        const T factor = m(i, k) / m(k, k);
        for (Index j = k + 1; j < size + sides; ++j) m(i, j) = fma(-factor, m(k, j), m(i, j));
      }
    }
    for (Index i = size - 1; i >= 0; --i) {
      for (Index j = size; j < size + sides; ++j) {
        for (Index k = i + 1; k < size; ++k) m(i, j) = fma(-m(i, k), m(k, j), m(i, j));
        m(i, j) /= m(i, i);
      }
    }
  }
}

}  // namespace

void add_reference_factors(KernelSet& set) {
  set.for_floats([&]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::cholesky] = {cholesky<T>};
    kernels[Kind::substitute] = {substitute<T>};
    add_factorisations<T, subtract_plainly<T>, rotate_plainly<T>>(set, kernels);
    kernels[Kind::solve].run = solve<T>;
  });
}

}  // namespace samebits::detail
