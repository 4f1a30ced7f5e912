#include "runtime/row_executor.h"

#include <fmt/core.h>

#include "samebits/scope.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

// Adds neighbours level by level, as docs/numerics.md says, and writes down the brackets.
std::string tree_of(Subtree leaves) {
  std::vector<std::string> level;
  level.reserve(leaves.count);
  for (Index i = 0; i < leaves.count; ++i) level.push_back(std::to_string(leaves.first + i));
  while (level.size() > 1) {
    std::vector<std::string> next;
    for (std::size_t i = 0; i < level.size(); i += 2) {
      next.push_back(i + 1 < level.size() ? fmt::format("({} {})", level[i], level[i + 1])
                                          : level[i]);
    }
    level = next;
  }
  return level[0];
}

struct BracketPass final : RowPass {
  explicit BracketPass(Index leaves) : leaves(leaves) {}

  [[nodiscard]] Size size() const override { return {leaves, Index{1} << 40, 8}; }
  [[nodiscard]] Region memory_of(Index partial) override { return region_of(partials[partial]); }
  void reserve(int /*workers*/, Index count) override { partials.resize(count); }

  void compute(Subtree subtree, Index partial, int /*worker*/) noexcept override {
    partials[partial] = tree_of(subtree);
  }

  void merge(Index left, Index right) noexcept override {
    partials[left] = fmt::format("({} {})", partials[left], partials[right]);
  }

  Index leaves;
  std::vector<std::string> partials;
};

TEST(ThreadExecutor, BuildsTheOneTreeOnAnyNumberOfThreads) {
  EXPECT_EQ(tree_of({0, 7}), "(((0 1) (2 3)) ((4 5) 6))");
  ThreadExecutor executor;
  for (const int threads : {1, 2, 3, 7}) {
    const Scope scope({.threads = threads});
    for (Index leaves = 1; leaves < 1200; leaves += 1 + (leaves / 40)) {
      BracketPass pass(leaves);
      executor.run(pass);
      ASSERT_EQ(pass.partials[0], tree_of({0, leaves})) << threads << " threads";
    }
  }
}

}  // namespace
}  // namespace samebits::detail
