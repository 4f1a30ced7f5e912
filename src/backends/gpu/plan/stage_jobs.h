// The jobs of a program's stages.
#pragma once

#include "backends/gpu/plan/job_list.h"

namespace samebits::detail::gpu {

/// The bases of a run. The workspace holds a tile's intermediates, and then the partial of each
/// tile.
inline constexpr int kConstants = 0, kArena = 1, kPartial = 2, kWorkspace = 3, kScratch = 4;
inline constexpr int kFirstArgument = 5;

class StageJobs {
 public:
  /// Bases with one address have the same entry in `aliases`.
  StageJobs(const Program& program, int units, std::vector<int> aliases)
      : program_(program), list_(units, std::move(aliases), kScratch) {}

  /// All of it, with any totals where later stages read them.
  void add_whole(const Stage& stage);

  /// With the totals in the base `kPartial`.
  void add_leaves(const Stage& stage, Subtree leaves);

  /// Joins the partials that stand in the places of tiles 0 and 1, into that base too.
  void add_merging(const Stage& stage) { add_merges(stage, 2, {kPartial, 0}); }

  /// Where in the workspace a tile leaves its partial, when there are several.
  static Index partial_offset(const Stage& stage, Index tile) {
    return stage.tile_bytes + (tile * stage.partial_bytes);
  }

  [[nodiscard]] const JobList& list() const { return list_; }
  [[nodiscard]] Index workspace_bytes() const { return workspace_bytes_; }

 private:
  struct Place {
    int base;
    Index offset;
  };

  static Window window_of(const Operand& operand, Place partial);
  [[nodiscard]] std::span<const Instruction> instructions_of(const Stage& stage) const;
  void add_rows(const Stage& stage, Index begin, Index end, Place totals);
  void add_tile(const Stage& stage, Index first_row, Index rows, Place partial);
  void add_merges(const Stage& stage, Index tiles, Place totals);
  void cut(const Instruction& instruction, Nest nest);

  const Program& program_;
  JobList list_;
  Index workspace_bytes_ = 0;
};

}  // namespace samebits::detail::gpu
