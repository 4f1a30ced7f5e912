#pragma once

#include <span>
#include <vector>

#include "optim/snapshot.h"

namespace samebits::detail {

/// The small matrices of L-BFGS in the compact form of Byrd, Nocedal and Schnabel (1994, theorem
/// 2.2). With steps S, gradient changes Y, a preconditioner M and U = MY, they are Y'U and the
/// inverse of R, the triangle of S'Y in which no step is later than its change. Pairs are known by
/// their slots in a ring, and an empty slot has only zeros.
///
/// Products and weights come two to a slot: that of its step, then that of its column of U.
class CompactForm {
 public:
  explicit CompactForm(int capacity);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool holds(int slot) const { return curvature_[slot] != 0; }

  void clear();

  /// Empties the slot of the next pair, which the oldest may hold, and returns it.
  int make_room();

  /// Fills that slot. `products` are those with the new y.
  void add(std::span<const double> products);

  /// Y'U, for a new preconditioner.
  void set_gram(std::span<const double> gram);

  /// From the products with g, the weights in the direction -Hg. That of Mg is `-scale`.
  void solve(std::span<const double> products, double scale, std::span<double> weights);

  void transfer(Snapshot& snapshot);

 private:
  Index capacity_, width_;
  int next_ = 0, count_ = 0;
  std::vector<double> rows_, columns_;  // Of the inverse.
  std::vector<double> gram_;
  std::vector<double> curvature_;  // The diagonal of R.
  std::vector<double> q_, work_, p_;
};

}  // namespace samebits::detail
