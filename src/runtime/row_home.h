// Rows that are not all in this process's memory: they are on disk, or with other processes.
#pragma once

#include <functional>

#include "runtime/row_executor.h"

namespace samebits::detail {

/// The sources of such rows name their home, which runs every pass over them. Their buffers have
/// addresses for all the rows, but memory only for those that are at hand.
class RowHome : public RowExecutor {
 public:
  /// For a program that mixes rows: makes every row readable here.
  virtual void gather() = 0;

  /// The number of the array that lies at this address, or -1.
  [[nodiscard]] virtual int array_at(const std::byte* address) const = 0;

  /// Takes note of a pass that has been compiled.
  virtual void expect(const RowPass::Size& /*size*/) {}
  /// Throws if the cap on memory is too small for one of those.
  virtual void check_memory() const {}
};

/// Runs a pass over the rows of one subtree, on the scope's threads, with at most `window` leaves
/// under way at a time. `done` is called after each window. The result is in partial `first`, and
/// later ones are overwritten.
void run_subtree(RowPass& pass, Subtree leaves, Index first, Index window, ThreadExecutor& threads,
                 const std::function<void()>& done);

}  // namespace samebits::detail
