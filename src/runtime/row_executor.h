// Every pass over rows is a function from some leaves to their partial, and a merge. An executor
// decides who computes which leaves. The tree of merges is fixed, so it cannot change the result.
#pragma once

#include <atomic>
#include <vector>

#include "core/buffer.h"
#include "core/order.h"

namespace samebits::detail {

class RowPass {
 public:
  struct Size {
    Index leaves;
    Index work;  ///< Of the whole pass, roughly, in multiply-adds.
    Index partial_bytes;
    Index leaf = kLeaf;    ///< In rows.
    Index tile_bytes = 0;  ///< What each worker needs besides.
    Index tile = kLeaf;    ///< In rows.
  };

  virtual ~RowPass() = default;

  [[nodiscard]] virtual Size size() const = 0;

  /// Makes room for this many workers and numbered partials.
  virtual void reserve(int workers, Index partials) = 0;

  /// Sets a partial from `leaves` alone. Different workers may call it at the same time. Only a
  /// pass that is kept to one thread may throw.
  virtual void compute(Subtree leaves, Index partial, int worker) = 0;

  /// Joins partial `right`, of the neighbouring subtree, into `left`.
  virtual void merge(Index left, Index right) = 0;

  [[nodiscard]] virtual Region memory_of(Index partial) = 0;
};

class RowExecutor {
 public:
  virtual ~RowExecutor() = default;

  /// Leaves the result for all the rows in partial 0.
  virtual void run(RowPass& pass) = 0;
};

/// How many of the scope's threads that much work can keep busy.
int threads_for(Index work);

/// Hands subtrees to the scope's threads. Whoever finishes the second of two siblings merges them.
class ThreadExecutor final : public RowExecutor {
 public:
  void run(RowPass& pass) override;

  void keep_to_one_thread() { limit(1, 1); }

  /// Where it can, it uses more tasks than threads, and each has a partial.
  void limit(int threads, Index tasks) {
    most_threads_ = threads;
    most_tasks_ = tasks;
  }

 private:
  int most_threads_ = std::numeric_limits<int>::max();
  Index most_tasks_ = std::numeric_limits<Index>::max();
  std::vector<std::atomic<bool>> half_done_;  // For each merge, by its right partial.
};

}  // namespace samebits::detail
