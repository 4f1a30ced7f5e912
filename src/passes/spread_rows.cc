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
  if (loop_axis == kNoAxis || kind == Kind::host || kind > Kind::matmul) return false;
  return (kind != Kind::concatenate && kind != Kind::scatter) ||
         loop_axis != tensor->attributes.axis;
}

// Along the rows of its operands. Where they disagree, as data and a tall matrix of weights do, the
// longest wins, and the other operands are read whole.
int choose_loop_axis(const Plan& plan, const Value& value, bool find_rows) {
  const Tensor& tensor = value.tensor;
  const Shape extents = loop_extents(tensor);
  int best = kNoAxis;
  const auto consider = [&](int axis) {
    // A reduced axis counts for less, since every tile of it passes over the whole result.
    const auto merit = [&](int own) {
      return extents[own] * (own == reduced_axis(tensor) ? 1 : 4);
    };
    if (may_tile(tensor, axis) && (best == kNoAxis || merit(axis) > merit(best))) best = axis;
  };
  for (int i = 0; i < std::ssize(value.operands); ++i) {
    const int axis = plan.values[value.operands[i]].row_axis;
    if (axis != kNoAxis) consider(loop_axis_of(tensor, i, axis));
  }
  // Rows also arise from nothing, as where a broadcast constant meets the weights.
  for (int axis = 0; find_rows && axis < std::ssize(extents); ++axis) {
    const bool far_longer = best == kNoAxis || extents[axis] > 4 * extents[best];
    const bool reads_tiles = std::ranges::any_of(value.operands, [&](int index) {
      return plan.values[plan.values[index].base].rows >= extents[axis] / 4;
    });
    if (extents[axis] >= kManyRows && far_longer && (best == kNoAxis || !reads_tiles))
      consider(axis);
  }
  return best;
}

}  // namespace

int guess_row_axis(const Shape& shape) {
  constexpr Index kManyImages = 64;
  if (shape.empty()) return kNoAxis;
  if (shape[0] >= kManyRows || (shape.size() > 2 && shape[0] >= kManyImages)) return 0;
  const auto longest = std::ranges::max_element(shape);
  return *longest >= kManyRows ? static_cast<int>(longest - shape.begin()) : kNoAxis;
}

void spread_rows(Plan& plan, bool find_rows) {
  for (Value& value : plan.values) {
    const Tensor& tensor = value.tensor;
    if (tensor.size() == 0) continue;
    if (value.kind() == Kind::source) {
      int axis = tensor->attributes.axis;
      if (axis == kNoAxis && find_rows) axis = guess_row_axis(tensor.shape());
      // A single row is left whole: an axis of extent 1 may be broadcast or reshaped away.
      if (axis != kNoAxis && tensor.shape()[axis] > 1) value.row_axis = axis;
    } else if (value.kind() == Kind::view) {
      value.row_axis = row_axis_of_view(tensor, plan.values[value.operands[0]].row_axis);
    } else {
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
