#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "ops/batching.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

thread_local int tracing_depth = 0;

}  // namespace

Tracing::Tracing() { ++tracing_depth; }
Tracing::~Tracing() { --tracing_depth; }
bool Tracing::is_active() { return tracing_depth > 0; }

void expect_arguments(const Tensors& arguments, std::size_t count) {
  if (arguments.size() == count) return;
  fail("a function of {} was called with {}", counted(static_cast<Index>(count), "tensor"),
       arguments.size());
}

Tensors expect_results(Tensors results, std::size_t count) {
  if (results.size() == count) return results;
  fail(
      "the function gives {}, but this use of it takes {}\nA call with a list, as f({{x}}), takes "
      "any number.",
      counted(std::ssize(results), "tensor"), count);
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensors TensorFunction::operator()(const Tensors& arguments) const {
  Tensors results = function_(arguments);
  if (std::ranges::any_of(results, std::logical_not())) fail("the function gives an empty handle");
  return results;
}

Tensor map(const TensorFunction& function, const Tensor& rows) {
  const Tracing tracing;
  const Tensor row = placeholder_for_row("map", rows);
  const Tensor result = function(row);
  return operation("map", {rows}, [&] {
    return with_rows(for_all_rows({result}, {row}, {rows})[0], result, rows.shape()[0]);
  });
}

}  // namespace samebits
