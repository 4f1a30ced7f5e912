// Moving numbers between the host and tensors on the scope's back end.
#pragma once

#include <span>
#include <vector>

#include "graph/tensor.h"
#include "passes/options.h"

namespace samebits::detail {

/// A stored tensor of zeros.
Tensor allocate(DType dtype, const Shape& shape, int row_axis = kNoAxis);

/// A stored tensor of `values`, rounded to `dtype`.
Tensor from_values(std::span<const double> values, DType dtype, const Shape& shape,
                   int row_axis = kNoAxis);

/// The memory of a stored tensor.
Region memory_of(const Tensor& stored);

/// Compiles and runs a graph without placeholders. The results are stored tensors.
Tensors evaluate(const Tensors& outputs, const PassOptions& options = {});

/// A user's tensors as constants in memory. Only those that are not there yet are computed.
Tensors in_memory(Tensors tensors);

/// The same, but those in another device's memory are copied to the scope's.
Tensors in_own_memory(Tensors tensors);

/// How a user's function is compiled.
PassOptions user_passes(Rewrites rewrites);

/// Copies numbers to and from the back end's memory, which must hold exactly that many.
void write_values(std::span<const double> values, DType dtype, Region to);
void read_values(Region from, DType dtype, std::span<double> values);

/// The elements of a tensor, row-major. It is evaluated first unless it is in memory.
std::vector<double> values_of(const Tensor& tensor);

}  // namespace samebits::detail
