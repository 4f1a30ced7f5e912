#include "autodiff/cotangent.h"

#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {

void Cotangent::add(const Tensor& term, bool is_new) {
  const bool is_first = !total_;
  if (is_first) {
    total_ = term;
  } else if (is_new && term->op == Op::multiply) {
    total_ = fma(term->operands[0], term->operands[1], total_);
  } else if (is_new_ && total_->op == Op::multiply) {
    total_ = fma(total_->operands[0], total_->operands[1], term);
  } else {
    total_ = total_ + term;
  }
  is_new_ = is_first && is_new;
}

void Cotangent::add_part(const Tensor& term, const Attributes& cut, const Shape& whole) {
  if (term.size() == 0) return;
  const auto after = parts_.lower_bound(cut.stop);
  if (cut.axis != axis_) {
    join_parts();
  } else if (after != parts_.begin()) {
    auto& [start, part] = *std::prev(after);
    if (start == cut.start && part.shape() == term.shape()) {
      part = part + term;
      return;
    }
    if (start + part.shape()[axis_] > cut.start) join_parts();
  }
  axis_ = cut.axis;
  whole_ = whole;
  parts_[cut.start] = term;
}

void Cotangent::join_parts() {
  if (parts_.empty()) return;
  const DType dtype = parts_.begin()->second.dtype();
  Tensors row;
  Index end = 0;
  const auto fill_up_to = [&](Index start) {
    Shape gap = whole_;
    gap[axis_] = start - end;
    if (start > end) row.push_back(zeros(gap, dtype));
  };
  for (const auto& [start, part] : parts_) {
    fill_up_to(start);
    row.push_back(part);
    end = start + part.shape()[axis_];
  }
  fill_up_to(whole_[axis_]);
  parts_.clear();
  add(concatenate(row, axis_), false);
}

Tensor Cotangent::total() {
  join_parts();
  return total_;
}

}  // namespace samebits::detail
