#pragma once

#include <vector>

#include "autodiff/slopes.h"

namespace samebits::detail {

/// What the operations between a node and the outputs do with its elements.
///
/// Each fact is followed for a limited number of operations, which its count says. So a long
/// computation does not pay for guards all the way back.
struct Usage {
  /// It is never negative, and 0 for the elements that the outputs ignore, here and nearby. The
  /// empty handle if none are known.
  Tensor mask;
  int mask_reach = 0;
  Slope guarded = Slope::root;  ///< The least slope that may not be finite for those elements.
  bool is_spoilt = false;       ///< Whether a lesser one may have put NaN in their cotangents.

  int root_reach = 0;        ///< The cotangent may be infinite, though the outputs are finite.
  int saturation_reach = 0;  ///< The node may be infinite, though the outputs are finite.
  bool is_logits = false;    ///< That is even usual.

  /// Ignores further elements too, by a function of the mask or by a factor of it.
  void narrow(Slope slope, const std::function<Tensor(const Tensor&)>& narrower);
  void narrow(Slope slope, const Tensor& factor);
  /// A narrower mask ends when this one would. So one that has little reach left makes way.
  void drop_old_mask();
};

/// Joins the usages of a node by all its users.
class Usages {
 public:
  void add(const Usage& usage);
  /// For a user that is a slice.
  void add_part(Usage usage, const Tensor& slice);

  Usage total(const Tensor& node);

 private:
  struct Part {
    Usage usage;
    Tensor slice;
  };

  [[nodiscard]] bool parts_cover(const Tensor& node) const;

  std::optional<Usage> total_;
  std::vector<Part> parts_;
};

}  // namespace samebits::detail
