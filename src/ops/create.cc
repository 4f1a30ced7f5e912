#include <cmath>
#include <cstring>
#include <utility>

#include "graph/primitives.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// Up to this many elements, a constant is part of the program, and equal ones become one node.
constexpr std::size_t kLongestInline = 64;

void check_shape(const Shape& shape) {
  const std::string_view fault = fault_of(shape);
  if (!fault.empty())
    demand(false, "in the shape " + shape_text(shape) + ", " + std::string(fault));
}

void check_count(std::size_t count, const Shape& shape) {
  check_shape(shape);
  if (static_cast<Index>(count) == element_count(shape)) return;
  demand(false, std::to_string(count) + " values do not fill the shape " + shape_text(shape));
}

std::vector<double> progression(double start, double step, Index count) {
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) values[i] = start + (static_cast<double>(i) * step);
  return values;
}

Shape shape_of_parts(Shape shape, DType dtype) {
  if (is_complex(dtype)) shape.push_back(2);
  return shape;
}

Tensor filled(std::string_view name, const Shape& shape, double value, DType dtype) {
  return operation(name, {}, [&] {
    check_shape(shape);
    const Shape unit = shape_of_parts(Shape(shape.size(), 1), dtype);
    std::vector<double> values = {value};
    values.resize(element_count(unit));
    return from_parts(
        broadcast_to(constant(values, unit, part_dtype(dtype)), shape_of_parts(shape, dtype)),
        dtype);
  });
}

}  // namespace

Tensor placeholder(DType dtype, Shape shape, int row_axis) {
  return stored({}, dtype, std::move(shape), row_axis);
}

Tensor stored(Buffer buffer, DType dtype, Shape shape, int row_axis) {
  return {
      Op::input,
      {},
      {.dtype = dtype, .shape = std::move(shape), .axis = row_axis, .buffer = std::move(buffer)}};
}

Tensor frozen(Buffer buffer, DType dtype, const Shape& shape, int row_axis) {
  const Attributes attributes{.dtype = part_dtype(dtype),
                              .shape = shape_of_parts(shape, dtype),
                              .axis = row_axis,
                              .buffer = std::move(buffer)};
  return from_parts({Op::constant, {}, attributes}, dtype);
}

Tensor copy_in(std::span<const std::byte> elements, DType dtype, const Shape& shape, int row_axis) {
  check_count(elements.size() / size_of(dtype), shape);
  Buffer buffer = allocate_host(std::ssize(elements));
  if (!elements.empty()) std::memcpy(buffer.address, elements.data(), elements.size());
  return frozen(std::move(buffer), dtype, shape, row_axis);
}

Tensor parts_of(const Tensor& x) { return is_complex(x.dtype()) ? x->operands[0] : x; }

Tensor from_parts(const Tensor& parts, DType dtype) {
  return is_complex(dtype) ? Tensor(Op::complex, {parts}, {.dtype = dtype}) : parts;
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensor variable(const Shape& shape, DType dtype) {
  return operation("variable", {}, [&] {
    check_shape(shape);
    return from_parts(placeholder(part_dtype(dtype), shape_of_parts(shape, dtype)), dtype);
  });
}

Tensor constant(std::vector<double> values, const Shape& shape, DType dtype) {
  return operation("constant", {}, [&] {
    demand(!is_complex(dtype), "Tensor's constructor takes complex numbers");
    check_count(values.size(), shape);
    if (values.size() <= kLongestInline) {
      return Tensor(Op::constant, {},
                    {.dtype = dtype, .shape = shape, .values = std::move(values)});
    }
    Buffer buffer = allocate_host(std::ssize(values) * size_of(dtype));
    narrow(values, dtype, buffer.address);
    return frozen(std::move(buffer), dtype, shape);
  });
}

Tensor full(const Shape& shape, double value, DType dtype) {
  return filled("full", shape, value, dtype);
}
Tensor zeros(const Shape& shape, DType dtype) { return filled("zeros", shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return filled("ones", shape, 1, dtype); }
Tensor empty(const Shape& shape, DType dtype) { return filled("empty", shape, 0, dtype); }
Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.dtype()); }
Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.dtype()); }

Tensor eye(Index size, DType dtype) {
  return operation("eye", {}, [&] {
    check_shape({size, size});
    const Tensor positions =
        arange(static_cast<double>(size), is_float(dtype) ? dtype : DType::f64);
    return astype(indicators(expand_dims(positions, 1), size), dtype);
  });
}

Tensor arange(double stop, DType dtype) { return arange(0, stop, 1, dtype); }

Tensor arange(double start, double stop, DType dtype) { return arange(start, stop, 1, dtype); }

Tensor arange(double start, double stop, double step, DType dtype) {
  return operation("arange", {}, [&] {
    demand(std::isfinite(start) && std::isfinite(stop) && std::isfinite(step) && step != 0,
           "its limits and its step must be finite, and the step not 0");
    const Shape shape = {convert_number<Index>(std::max(0.0, std::ceil((stop - start) / step)))};
    check_shape(shape);
    // Doubles do not have every integer beyond 2^53.
    if (is_integer(dtype) && std::abs(start) + std::abs(stop) > 0x1p53 && can_hold(dtype, start) &&
        can_hold(dtype, std::abs(step)) &&
        can_hold(dtype, std::trunc(std::nextafter(stop, start)))) {
      const Tensor distances = constant(progression(0, 1, shape[0]), shape, dtype) * std::abs(step);
      return step > 0 ? start + distances : start - distances;
    }
    return constant(progression(start, step, shape[0]), shape, dtype);
  });
}

Tensor fromfunction(const TensorFunction& function, const Shape& shape, DType dtype) {
  const Tensors positions = operation("fromfunction", {}, [&] {
    check_shape(shape);
    Tensors all;
    const auto rank = static_cast<int>(shape.size());
    for (int axis = 0; axis < rank; ++axis) {
      const Tensor line = arange(static_cast<double>(shape[axis]), dtype);
      all.push_back(broadcast_to(along_axis(line, axis, rank), shape));
    }
    return all;
  });
  const Tensor result = expect_results(function(positions), 1)[0];
  return operation("fromfunction", {result}, [&] { return broadcast_to(result, shape); });
}

}  // namespace samebits
