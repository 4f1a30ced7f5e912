// The public loops and branches. Their nodes hold a complex tensor as its parts.
#include <algorithm>

#include "core/error.h"
#include "ops/batching.h"
#include "ops/control.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

Tensors parts_of_each(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = parts_of(tensor);
  return tensors;
}

// Any beyond those of `likes` stay as they are.
Tensors from_parts_like(Tensors parts, const Tensors& likes) {
  for (std::size_t i = 0; i < std::min(parts.size(), likes.size()); ++i)
    parts[i] = from_parts(parts[i], likes[i].dtype());
  return parts;
}

// A function over parts, which keeps what it last gave.
class OverParts {
 public:
  OverParts(const TensorFunction& function, const Tensors& likes)
      : function_(function), likes_(likes) {}

  Tensors operator()(const Tensors& parts) {
    given_ = function_(from_parts_like(parts, likes_));
    return parts_of_each(given_);
  }

  [[nodiscard]] Tensors whole(const Tensors& parts) const { return from_parts_like(parts, given_); }

 private:
  const TensorFunction& function_;
  const Tensors& likes_;
  Tensors given_;
};

void need_tensors(std::string_view name, const Tensors& given) {
  operation(name, given, [] {});
}

// The last state, and the stacked results if they are wanted.
Tensors scan_of_one(std::string_view name, const TensorFunction& function, const Tensor& start,
                    const Tensor& rows, bool stacks) {
  const Tracing tracing;
  placeholder_for_row(name, rows);
  const auto step = [&](const Tensor& state, const Tensor& row) {
    const Tensors next = function({state, row});
    if (next.empty() || next.size() > 2)
      reject(name, {state, row}, "the function must give the next state, and at most one result");
    if (next[0].shape() != state.shape() || next[0].dtype() != state.dtype())
      reject(name, {state, row}, "the function changes the state to " + type_text(next[0]));
    return stacks ? Tensors{next.front(), next.back()} : Tensors{next.front()};
  };
  const Index length = rows.shape()[0];
  if (length == 0 && !stacks) return {start};
  try {
    return scan(step, {start}, {rows}, length);
  } catch (const Error&) {
    if (length == 0) throw;
  }
  // The function reads values, and so needs every step written out. Or it has a mistake, which its
  // first step shows again.
  Tensor state = start;
  Tensors results = unstack(rows);
  for (Tensor& each : results) {
    const Tensors next = step(state, each);
    state = next.front();
    each = next.back();
  }
  if (!stacks) return {state};
  return {state, operation(name, {start, rows}, [&] { return stack(results); })};
}

}  // namespace

Tensor fold(const TensorFunction& function, const Tensor& start, const Tensor& rows) {
  return scan_of_one("fold", function, start, rows, false)[0];
}

std::pair<Tensor, Tensor> scan(const TensorFunction& function, const Tensor& start,
                               const Tensor& rows) {
  const Tensors both = scan_of_one("scan", function, start, rows, true);
  return {both[0], both[1]};
}

Tensors scan(const TensorFunction& function, const Tensors& starts, const Tensors& rows,
             Index length, bool reverse) {
  const Tensors arguments = joined(starts, rows);
  need_tensors("scan", arguments);
  OverParts step(function, arguments);
  return step.whole(
      make_scan(std::ref(step), parts_of_each(starts), parts_of_each(rows), length, reverse));
}

Tensors while_loop(const TensorFunction& condition, const TensorFunction& body,
                   const Tensors& starts) {
  need_tensors("while_loop", starts);
  return from_parts_like(
      make_while(OverParts(condition, starts), OverParts(body, starts), parts_of_each(starts)),
      starts);
}

Tensors cond(const Tensor& condition, const TensorFunction& yes, const TensorFunction& no,
             const Tensors& operands) {
  need_tensors("cond", joined({condition}, operands));
  const Tensor index =
      operation("cond", {condition}, [&] { return astype(condition, DType::boolean); });
  OverParts first(no, operands);
  const std::vector<ListFunction> branches = {std::ref(first), OverParts(yes, operands)};
  return first.whole(make_switch(index, branches, parts_of_each(operands)));
}

}  // namespace samebits
