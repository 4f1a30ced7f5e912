#include "autodiff/usage.h"

#include <algorithm>

#include "autodiff/cotangent.h"
#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// More than a formula for one element takes, and less than a few steps of a simulation.
constexpr int kMaskReach = 40;

bool is_same(const Tensor& a, const Tensor& b) {
  return a.node() == b.node() || (uniform_value(a) && uniform_value(a) == uniform_value(b));
}

// The masks of the two branches of one `where` add up to that of its result.
Tensor either(const Tensor& a, const Tensor& b) {
  if (!a || !b) return {};
  if (a.node() == b.node()) return a;
  if (a->op == Op::where && b->op == Op::where) {
    const Tensors& one = a->operands;
    const Tensors& two = b->operands;
    if (is_same(one[0], two[0]) && is_same(one[1], two[2]) && is_same(one[2], two[1])) {
      const Tensor& whole = one[uniform_value(one[1]) == 0 ? 2 : 1];
      if (uniform_value(one[1]) == 0 || uniform_value(one[2]) == 0)
        return uniform_value(whole) ? Tensor() : whole;
    }
  }
  return a + b;
}

void join_all_but_masks(Usage& total, const Usage& usage) {
  if (usage.mask) {
    total.mask_reach = std::min(total.mask_reach, usage.mask_reach);
    total.guarded = std::min(total.guarded, usage.guarded);
    total.is_spoilt = total.is_spoilt || usage.is_spoilt;
  }
  total.root_reach = std::max(total.root_reach, usage.root_reach);
  total.saturation_reach = std::max(total.saturation_reach, usage.saturation_reach);
  total.is_logits = total.is_logits || usage.is_logits;
}

}  // namespace

void Usage::drop_old_mask() {
  if (mask_reach < kMaskReach / 2) mask = {};
}

void Usage::narrow(Slope slope, const std::function<Tensor(const Tensor&)>& narrower) {
  drop_old_mask();
  if (!mask) {
    mask_reach = kMaskReach;
    guarded = slope;
    is_spoilt = false;
  }
  guarded = std::min(guarded, slope);
  mask = narrower(mask);
}

void Usage::narrow(Slope slope, const Tensor& factor) {
  narrow(slope, [&](const Tensor& old) { return old ? old * factor : factor; });
}

void Usages::add(const Usage& usage) {
  if (!total_) {
    total_ = usage;
    return;
  }
  total_->mask = either(total_->mask, usage.mask);
  join_all_but_masks(*total_, usage);
}

void Usages::add_part(Usage usage, const Tensor& slice) {
  usage.drop_old_mask();
  if (slice.size() > 0) parts_.push_back({usage, slice});
}

bool Usages::parts_cover(const Tensor& node) const {
  const int axis = parts_[0].slice->attributes.axis;
  std::vector<std::pair<Index, Index>> ranges;
  for (const auto& [usage, slice] : parts_) {
    const Attributes& cut = slice->attributes;
    if (!usage.mask && cut.axis == axis) ranges.emplace_back(cut.start, cut.stop);
  }
  std::ranges::sort(ranges);
  Index end = 0;
  for (const auto& [start, stop] : ranges) end = start <= end ? std::max(end, stop) : end;
  return end == node.shape()[axis];
}

Usage Usages::total(const Tensor& node) {
  if (!parts_.empty()) {
    const bool has_mask = (!total_ || total_->mask) && !parts_cover(node);
    Usage whole{.mask = {}, .mask_reach = kMaskReach, .guarded = Slope::smooth};
    Cotangent masks;
    for (const auto& [usage, slice] : parts_) {
      if (has_mask)
        masks.add_part(usage.mask ? usage.mask : ones_like(slice), slice->attributes, node.shape());
      join_all_but_masks(whole, usage);
    }
    whole.mask = masks.total();
    add(whole);
  }
  return total_.value_or(Usage{});
}

}  // namespace samebits::detail
