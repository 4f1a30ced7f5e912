#pragma once

#include <map>

#include "graph/tensor.h"

namespace samebits::detail {

/// The sum of what a node's users pass back to it, in the order in which they do.
class Cotangent {
 public:
  /// `is_new` says that nothing else uses the term, so that a product can join the sum by an FMA.
  void add(const Tensor& term, bool is_new);

  /// Adds a term for the part that `cut` slices. Parts that do not overlap are laid side by side,
  /// so that many slices cost no more than one.
  void add_part(const Tensor& term, const Attributes& cut, const Shape& whole);

  /// The empty handle if there are no terms.
  Tensor total();

 private:
  void join_parts();

  Tensor total_;
  bool is_new_ = false;
  std::map<Index, Tensor> parts_;  // By where they start.
  int axis_ = kNoAxis;
  Shape whole_;
};

}  // namespace samebits::detail
