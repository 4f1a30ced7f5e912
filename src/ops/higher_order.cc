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

namespace {

// A placeholder for one of them.
Tensor row_of(std::string_view name, const Tensor& rows) {
  return operation(name, {rows}, [&] {
    demand(!is_complex(rows.dtype()), kNotComplex);
    demand(rows.rank() > 0, "a scalar has no rows");
    return placeholder(rows.dtype(), {rows.shape().begin() + 1, rows.shape().end()});
  });
}

Tensor no_rows_like(const Tensor& row) { return slice(expand_dims(zeros_like(row), 0), 0, 0, 0); }

Tensors scan_step(std::string_view name, const TensorFunction& function, const Tensor& state,
                  const Tensor& row) {
  Tensors next = function({state, row});
  if (next.empty() || next.size() > 2)
    reject(name, {state, row}, "the function must give the next state, and at most one result");
  if (next[0].shape() != state.shape() || next[0].dtype() != state.dtype()) {
    reject(name, {state, row}, "the function changes the state to " + type_text(next[0]));
  }
  return next;
}

}  // namespace

Tensors TensorFunction::operator()(const Tensors& arguments) const {
  Tensors results = function_(arguments);
  if (std::ranges::any_of(results, std::logical_not())) fail("the function gives an empty handle");
  return results;
}

Tensor map(const TensorFunction& function, const Tensor& rows) {
  const Tracing tracing;
  const Tensor row = row_of("map", rows);
  const Tensor result = function(row);
  return operation("map", {rows}, [&] {
    if (const Tensor all = for_all_rows(result, row, rows)) return all;
    Tensors results = unstack(rows);
    for (Tensor& each : results) each = replace_nodes({result}, {row}, {each})[0];
    return results.empty() ? no_rows_like(result) : stack(results);
  });
}

// These two write out every step, so derivatives and rewrites see plain operations.
Tensor fold(const TensorFunction& function, const Tensor& start, const Tensor& rows) {
  const Tracing tracing;
  row_of("fold", rows);
  Tensor state = start;
  for (const Tensor& row : unstack(rows)) state = scan_step("fold", function, state, row)[0];
  return state;
}

std::pair<Tensor, Tensor> scan(const TensorFunction& function, const Tensor& start,
                               const Tensor& rows) {
  const Tracing tracing;
  const Tensor any_row = row_of("scan", rows);
  if (rows.shape()[0] == 0) {
    const Tensor result = scan_step("scan", function, start, any_row).back();
    return {start, no_rows_like(result)};
  }
  Tensor state = start;
  Tensors results = unstack(rows);
  for (Tensor& each : results) {
    const Tensors next = scan_step("scan", function, state, each);
    state = next.front();
    each = next.back();
  }
  return {state, operation("scan", {start, rows}, [&] { return stack(results); })};
}

}  // namespace samebits
