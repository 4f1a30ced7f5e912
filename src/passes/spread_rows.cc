// Rows spread forward from the sources that have them, through every operation that treats each row
// alone, and end in reductions.
#include <algorithm>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

Index count_before(const Shape& shape, int axis) {
  return element_count({shape.begin(), shape.begin() + axis});
}

int row_axis_of_view(const Tensor& view, int from) {
  if (from == kNoAxis) return kNoAxis;
  const Attributes& attributes = view->attributes;
  const Shape& before = view->operands[0].shape();
  switch (view->op) {
    case Op::transpose:
      return static_cast<int>(std::ranges::find(attributes.order, from) - attributes.order.begin());
    case Op::slice:
      return attributes.axis == from ? kNoAxis : from;
    case Op::reshape:
      for (int axis = 0; axis < view.rank(); ++axis) {
        if (view.shape()[axis] == before[from] &&
            count_before(view.shape(), axis) == count_before(before, from)) {
          return axis;
        }
      }
      return kNoAxis;
    default:
      return from;
  }
}

bool may_tile(const Tensor& tensor, int loop_axis) {
  const Kind kind = tensor->kind();
  if (loop_axis == kNoAxis || (kind >= Kind::host && kind < Kind::map) || kind > Kind::matmul)
    return false;
  if (kind == Kind::sparse || kind == Kind::gram) return loop_axis == loop_axis_of(tensor, 0, 0);
  return (kind != Kind::concatenate && kind != Kind::scatter && kind != Kind::sequence) ||
         loop_axis != tensor->attributes.axis;
}

// A large product of nearly square matrices has no rows of data. Threads share it better whole.
bool is_square_product(const Tensor& tensor) {
  if (tensor->kind() != Kind::matmul || tensor.rank() != 2) return false;
  const auto [shortest, longest] = std::ranges::minmax(loop_extents(tensor));
  return shortest >= kLeaf && longest <= 4 * shortest;
}

// Along the rows of its operands. Where they disagree, as data and a tall matrix of weights do, the
// largest wins, and the others are read whole.
int choose_loop_axis(const Plan& plan, const Value& value, bool find_rows) {
  const Tensor& tensor = value.tensor;
  int best = kNoAxis;
  Index best_merit = 0;
  const auto consider = [&](int axis, Index elements) {
    // A reduced axis counts for less, since every tile of it passes over the whole result.
    const Index merit = elements * (axis == reduced_axis(tensor) ? 1 : 4);
    if (!may_tile(tensor, axis) || merit <= best_merit) return;
    best = axis;
    best_merit = merit;
  };
  for (int i = 0; i < std::ssize(value.operands); ++i) {
    const int axis = plan.values[value.operands[i]].row_axis;
    if (axis != kNoAxis)
      consider(loop_axis_of(tensor, i, axis), plan.base_of(value, i).tensor.size());
  }
  // Rows also arise from nothing, as where a broadcast constant meets the weights.
  const Shape extents = loop_extents(tensor);
  for (int axis = 0; find_rows && axis < std::ssize(extents); ++axis) {
    if (extents[axis] >= kManyRows) consider(axis, extents[axis]);
  }
  return best;
}

}  // namespace

int guess_row_axis(const Shape& shape) {
  constexpr Index kManyImages = 64;
  if (shape.empty()) return kNoAxis;
  const auto longest = std::ranges::max_element(shape);
  const bool is_long = shape[0] >= kManyRows || (shape.size() > 2 && shape[0] >= kManyImages);
  if (is_long && (shape.size() > 2 || shape[0] > *longest / 8)) return 0;
  return *longest >= kManyRows ? static_cast<int>(longest - shape.begin()) : kNoAxis;
}

void spread_rows(Plan& plan, bool find_rows) {
  const bool may_leave_whole =
      find_rows && std::ranges::none_of(plan.stored, [](const Tensor& source) {
        return source->attributes.home != nullptr;
      });
  for (int index = 0; index < std::ssize(plan.values); ++index) {
    Value& value = plan.values[index];
    const Tensor& tensor = value.tensor;
    if (tensor.size() == 0) continue;
    if (value.kind() == Kind::source) {
      int axis = tensor->attributes.axis;
      if (axis == kNoAxis && find_rows) axis = guess_row_axis(tensor.shape());
      // A single row is left whole: an axis of extent 1 may be broadcast or reshaped away.
      if (axis != kNoAxis && tensor.shape()[axis] > 1) value.row_axis = axis;
    } else if (value.kind() == Kind::result) {
      if (find_rows) value.row_axis = guess_row_axis(tensor.shape());
    } else if (value.kind() == Kind::view) {
      value.row_axis = row_axis_of_view(tensor, plan.values[value.operands[0]].row_axis);
    } else {
      if (may_leave_whole && is_square_product(tensor)) continue;
      if (const int old = updated_value(plan, index);
          plan.is_body && old >= 0 && !plan.values[old].tiled())
        continue;
      value.loop_axis = choose_loop_axis(plan, value, find_rows);
      if (!value.tiled()) continue;
      value.rows = loop_extents(tensor)[value.loop_axis];
      for (int axis = 0; axis < tensor.rank(); ++axis) {
        if (loop_axis_of(tensor, kResult, axis) == value.loop_axis) value.row_axis = axis;
      }
    }
  }
}

}  // namespace samebits::detail
