#pragma once

#include <unordered_map>

#include "autodiff/usage.h"

namespace samebits::detail {

/// Keeps 0 * infinity out of a reverse pass, where the graph shows that the 0 holds nearby too: an
/// element that is discarded, or a factor of 0. Any other stays NaN, since its limit could be any
/// number. A guard changes no finite value, and is only built where a slope calls for one.
class Guards {
 public:
  /// A reverse pass over one that was guarded already has only its tangents and choices to heed.
  enum class Graph : std::uint8_t { any, transposed };

  /// A cotangent, and whether nothing else uses it.
  struct Term {
    Tensor value;
    bool is_new = false;
  };

  Guards(Graph graph, NodeTest varies) : graph_(graph), varies_(std::move(varies)) {}

  /// The outputs ignore the elements for which `weights` is 0. It may be the empty handle.
  void seed(const Tensor& output, const Tensor& weights);

  /// Call it once all users of `node` have passed back, and then one of the three below.
  void enter(const Tensor& node);

  /// `derivative_rule`, with its guards, and the node whose cotangent gains that term.
  std::pair<Term, Tensor> pass_back(const Tensor& node, const Tensor& g, int operand);
  void pass_through_slice(const Tensor& slice);
  void pass_through_join(const Tensor& part, int axis, Index start);

  /// A body has guards of its own. It gets the mask of each result, and gives none back.
  [[nodiscard]] const Tensor& mask() const { return usage_.mask; }
  std::pair<Term, Tensor> pass_from_body(const Tensor& term, const Tensor& operand) {
    return deliver({term}, operand, {});
  }

 private:
  std::pair<Term, Tensor> deliver(Term term, Tensor node, Usage usage);
  [[nodiscard]] Tensor before_product(const Tensor& product, const Tensor& g, int operand) const;
  [[nodiscard]] Tensor unless_absorbed(const Tensor& node, int operand) const;
  void follow_mask(Usage& usage, const Tensor& node, int operand, const Term& term) const;

  Graph graph_;
  NodeTest varies_;
  Usage usage_;  // Of the node that was entered.
  // It is only looked up, so its own order reaches no result.
  std::unordered_map<const Node*, Usages> usages_;
};

}  // namespace samebits::detail
