#include "optim/vectors.h"

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Shorter vectors fit in the cache whole, and are not worth a pass's overhead.
constexpr Index kTiledLength = 2048;

// Below this, a second core loses as much in moving lines between caches as it gains.
constexpr Index kThreadedLength = 32'768;

}  // namespace

Vector::Vector(Tensor stored) : tensor(std::move(stored)), memory(memory_of(tensor)) {}

Tensor VectorSpace::argument() const {
  return placeholder(dtype, {padded()}, size >= kTiledLength ? 0 : kNoAxis);
}

Tensor VectorSpace::zeros() const {
  return allocate(dtype, {padded()}, size >= kTiledLength ? 0 : kNoAxis);
}

Tensor VectorSpace::zeros(Index count) const {
  return allocate(dtype, {count, padded()}, size >= kTiledLength ? 1 : kNoAxis);
}

Tensor VectorSpace::copy_of(const Tensor& unpadded) const {
  Tensor copy = zeros();
  CachedFunction({}, {unpadded})({this->unpadded(memory_of(copy))});
  return copy;
}

Tensor VectorSpace::unpadded(const Tensor& stored_vector) const {
  return stored(stored_vector->attributes.buffer, dtype, {size});
}

Scalars::Scalars(DType dtype, Index count)
    : Vector(allocate(dtype, {count})), dtype(dtype), values(count) {}

const std::vector<double>& Scalars::read() {
  if (dtype == DType::f64) {
    copy_bytes(memory, region_of(values));
  } else {
    read_values(memory, dtype, values);
  }
  return values;
}

void Scalars::write() {
  if (dtype != DType::f64) return write_values(values, dtype, memory);
  copy_bytes(region_of(values), memory);
}

void Scalars::write(double value) {
  values[0] = value;
  write();
}

CachedFunction compile_step(const Tensors& parameters, const Tensors& outputs) {
  CachedFunction step(parameters, outputs, {.canonical_nan = false});
  if (!parameters.empty() && parameters[0].size() < kThreadedLength) step.keep_to_one_thread();
  return step;
}

CachedFunction compile_slope(VectorSpace space, const Tensor& direction) {
  const Tensor gradient = space.argument();
  return compile_step({gradient}, {dot_along(gradient, direction, 0)});
}

CachedFunction compile_move(VectorSpace space, const Tensor& direction, const Tensor& step) {
  const Tensor x = space.argument();
  return compile_step({x}, {fma(step, direction, x)});
}

CachedFunction compile_largest(VectorSpace space) {
  const Tensor vector = space.argument();
  return compile_step({vector}, {largest(vector)});
}

Tensor largest(const Tensor& vector) { return max_along(abs(vector), 0); }

}  // namespace samebits::detail
