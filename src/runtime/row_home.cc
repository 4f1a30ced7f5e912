#include "runtime/row_home.h"

#include <algorithm>

#include "core/interruption.h"

namespace samebits::detail {
namespace {

// Some leaves of a pass, as a pass of their own, whose partials start at `first`.
class PartOfPass final : public RowPass {
 public:
  PartOfPass(RowPass& whole, Subtree leaves, Index first)
      : whole_(whole), leaves_(leaves), first_(first) {}

  [[nodiscard]] Size size() const override {
    Size size = whole_.size();
    size.work = size.work / size.leaves * leaves_.count;
    size.leaves = leaves_.count;
    return size;
  }
  void reserve(int workers, Index partials) override { whole_.reserve(workers, first_ + partials); }
  void compute(Subtree leaves, Index partial, int worker) override {
    whole_.compute({leaves_.first + leaves.first, leaves.count}, first_ + partial, worker);
  }
  void merge(Index left, Index right) override { whole_.merge(first_ + left, first_ + right); }
  [[nodiscard]] Region memory_of(Index partial) override {
    return whole_.memory_of(first_ + partial);
  }

 private:
  RowPass& whole_;
  Subtree leaves_;
  Index first_;
};

}  // namespace

void run_subtree(RowPass& pass, Subtree leaves, Index first, Index window, ThreadExecutor& threads,
                 const std::function<void()>& done) {
  walk_tree(
      ceil_div(leaves.count, window),
      [&](Index number, int slot) {
        const Index skipped = number * window;
        PartOfPass part(pass, {leaves.first + skipped, std::min(window, leaves.count - skipped)},
                        first + slot);
        threads.run(part);
        done();
        stop_if_interrupted();
      },
      [&](int slot) { pass.merge(first + slot, first + slot + 1); });
}

}  // namespace samebits::detail
