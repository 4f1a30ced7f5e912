#include "passes/layout.h"

#include <algorithm>

namespace samebits::detail {
namespace {

// Rows with this many elements fill vectors by themselves.
constexpr Index kWideRow = 32;

// Whether each row has indices of its own, and each of those takes a wide line whole.
bool gathers_wide_lines(const Plan& plan, const Value& value) {
  const Value& indices = plan.values[value.operands[1]];
  const int last = value.tensor.rank() - 1;
  return indices.stride[0] != 0 && indices.stride[last] == 0 &&
         value.tensor.shape()[last] >= kWideRow;
}

// Work on the elements of wide rows keeps their layout, which saves a transposition.
bool keeps_wide_rows(const Plan& plan, const Value& value) {
  const Kind kind = value.kind();
  if (value.row_axis != 0) return false;
  if (kind == Kind::gather && gathers_wide_lines(plan, value)) return true;
  const bool reorders = kind == Kind::gather && plan.values[value.operands[1]].row_axis == 0;
  if (kind != Kind::map && kind != Kind::convert && kind != Kind::sequence && !reorders)
    return false;
  if (value.tensor.size() < kWideRow * value.rows) return false;
  return std::ranges::all_of(value.operands, [&](int index) {
    const Value& operand = plan.values[index];
    return operand.row_axis == kNoAxis || operand.stride[0] >= kWideRow;
  });
}

bool has_wide_rows(const Value& value) {
  return value.row_axis == 0 && value.tensor.rank() > 1 && value.tensor.shape().back() >= kWideRow;
}

// Whether a pass would transpose more bytes of whole arrays than it has of narrow rows, which fill
// vectors only with the rows innermost.
bool is_mostly_wide(const Plan& plan, int stage, const std::vector<bool>& has_any_layout) {
  Index balance = 0;
  const auto weigh = [&](int index, const Value& base) {
    const Value& value = plan.values[index];
    if (value.row_axis == kNoAxis || base.tensor.size() < 2 * base.rows) return;
    const Index bytes = std::min(value.tensor.bytes(), base.tensor.bytes());
    const bool is_fixed = !base.streamed && !has_any_layout[value.base];
    if (has_wide_rows(value)) {
      balance += is_fixed ? bytes : 0;
    } else if (value.row_axis == 0 || is_fixed) {
      balance -= 2 * bytes;
    }
  };
  for (const int member : plan.members[stage]) {
    const Value& value = plan.values[member];
    if (value.kind() == Kind::matmul) continue;  // It packs what it reads, in either layout.
    if (plan.is_written(member)) weigh(member, value);
    for (int k = 0; k < std::ssize(value.operands); ++k) {
      const Value& base = plan.base_of(value, k);
      if (plan.reads_by_row(value, k) && base.stage != stage && base.tensor.size() > value.rows)
        weigh(value.operands[k], base);
    }
  }
  return balance > 0;
}

// The distance to the element with the given row-major number.
Index offset_of_element(const Value& value, Index number) {
  Index offset = 0;
  for (int axis = value.tensor.rank() - 1; axis >= 0; --axis) {
    const Index extent = value.tensor.shape()[axis];
    offset += (number % extent) * value.stride[axis];
    number /= extent;
  }
  return offset;
}

}  // namespace

PerAxis row_major(const Shape& shape) {
  PerAxis stride{};
  Index step = 1;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    stride[axis] = step;
    step *= shape[axis];
  }
  return stride;
}

// The products of a convolution with few channels are too narrow for vectors, and the rows are not.
bool keeps_rows_whole(const Plan& plan, int stage, const std::vector<bool>& has_any_layout) {
  bool has_products = false;
  bool has_windows = false;
  for (const int member : plan.members[stage]) {
    const Value& value = plan.values[member];
    if (value.kind() != Kind::matmul || value.loop_axis <= 2) continue;
    const Shape extents = loop_extents(value.tensor);
    if (std::min({extents[0], extents[1], extents[2]}) >= kWideRow) return true;
    has_products = true;
    for (int k = 0; k < 2; ++k)
      has_windows = has_windows || plan.base_of(value, k).kind() == Kind::gather;
  }
  if (has_products) return !has_windows;
  return plan.cuts_leaves && is_mostly_wide(plan, stage, has_any_layout);
}

std::vector<bool> find_free_layouts(const Plan& plan) {
  std::vector<bool> free(plan.values.size());
  const auto takes_any_strides = [&](int index) {
    const Value& value = plan.values[index];
    if (value.kind() == Kind::matmul) return value.loop_axis <= 2;
    return value.kind() == Kind::reduce || (value.kind() == Kind::map && value.tiled());
  };
  for (int index = 0; plan.cuts_leaves && index < std::ssize(plan.values); ++index) {
    const Value& value = plan.values[index];
    if (value.kind() == Kind::view && value.row_axis == kNoAxis) free[value.base] = false;
    free[index] = value.tiled() && !value.total() && !value.streamed && value.rows < kManyRows &&
                  value.argument < 0 && value.inside < 0 && takes_any_strides(index) &&
                  std::ranges::all_of(value.readers, takes_any_strides);
  }
  return free;
}

// Rows go innermost, so that vectors run along them: then a sum over ten classes, or a factor per
// row, is plain element-wise work with full vectors.
Index lay_out_tile(const Plan& plan, Value& value, Index tile, bool whole_rows) {
  const Index item = size_of(value.tensor.dtype());
  Shape shape = value.tensor.shape();
  shape[value.row_axis] = 1;
  value.stride = row_major(shape);
  if (whole_rows || keeps_wide_rows(plan, value)) {
    value.stride[value.row_axis] = element_count(shape);
    return element_count(shape) * tile * item;
  }
  // Long lines are padded, or they would all compete for the same few cache sets.
  const Index line = tile >= kLeaf ? tile + (kCacheLine / item) : tile;
  for (Index& stride : value.stride) stride *= line;
  value.stride[value.row_axis] = 1;
  return element_count(shape) * line * item;
}

void lay_out_view(const Value& from, Value& view) {
  const Tensor& tensor = view.tensor;
  const Attributes& attributes = tensor->attributes;
  view.space = from.space;
  view.offset = from.offset;
  if (tensor.size() == 0) return;
  const PerAxis dense = row_major(tensor.shape());
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor->op == Op::transpose) {
      view.stride[axis] = from.stride[attributes.order[axis]];
    } else if (tensor->op == Op::reshape) {
      view.stride[axis] = offset_of_element(from, dense[axis]);
    } else if (tensor->op == Op::strided) {
      view.stride[axis] = attributes.strides[axis];
    } else {
      view.stride[axis] = from.tensor.shape()[axis] == 1 ? 0 : from.stride[axis];
    }
  }
  if (tensor->op == Op::strided) view.offset += attributes.start * size_of(tensor.dtype());
  if (tensor->op == Op::slice) {
    view.offset += attributes.start * from.stride[attributes.axis] * size_of(tensor.dtype());
  }
}

}  // namespace samebits::detail
