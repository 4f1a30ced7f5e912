#include "backends/gpu/coverage.h"

#include "graph/primitives.h"

namespace samebits::detail {
namespace {

bool has_gpu_kernel(const Tensor& tensor) {
  const Op op = tensor->op;
  const Kind kind = tensor->kind();
  if (kind == Kind::control || kind == Kind::sequence || kind == Kind::factor) return false;
  if (op == Op::bitcast || op == Op::solve_triangular) return false;
  if (kind == Kind::scatter && op != Op::scatter) return false;
  if (kind < Kind::map || !is_integer(tensor.dtype())) return true;
  return op == Op::copy || op == Op::canonical || op == Op::convert || op == Op::gather ||
         op == Op::dot;
}

}  // namespace

std::string lacking_on_gpu(const Tensors& outputs) {
  for (const Tensor& tensor : post_order(outputs)) {
    const DType dtype = tensor.dtype();
    if (dtype > DType::complex64) return "the dtype " + std::string(to_string(dtype));
    if (!has_gpu_kernel(tensor))
      return std::string(primitive(tensor->op).name) + (is_integer(dtype) ? " on integers" : "");
  }
  return {};
}

}  // namespace samebits::detail
