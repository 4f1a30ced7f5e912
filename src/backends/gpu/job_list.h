// Cuts instructions into the groups of GPU launches. No choice here changes a bit.
#pragma once

#include <span>
#include <vector>

#include "backends/gpu/nest.h"

namespace samebits::detail::gpu {

/// What the launches are fitted to.
struct Geometry {
  int group_size;
  Index busy_groups;  ///< As many as keep the whole device busy.
};

class JobList {
 public:
  /// Its jobs keep what they need for a moment in `scratch_base`, from `scratch_offset` on.
  JobList(Geometry geometry, int scratch_base, Index scratch_offset);

  void add(const Instruction& instruction, Nest nest, std::span<const Step> own_steps);

  /// Joins `count` dense arrays of subtrees. The first is `from`, and its term stride leads on.
  void add_merge(Op reduction, Index results, Index count, Window from, Window to);

  std::vector<Job> jobs;
  std::vector<Launch> launches;
  std::vector<Window> windows;
  std::vector<MapStep> steps;
  Index scratch_end;

 private:
  void add_patches(Kernel kernel, Nest nest, int most_depth_bits = 2);
  void add_map(Nest nest, const Instruction& instruction, std::span<const Step> own_steps);
  void add_scatter(Nest nest);
  void add_reduction(Nest nest);
  void add_product(Nest nest);
  void add_cholesky(Nest nest);
  void add_substitution(Nest nest, bool upper);
  void add_elimination(Nest nest);
  Index cut_merge(Job& job) const;
  void add_tree(Kernel kernel, Nest nest, Index groups, Index shared_items);
  void append(Kernel kernel, const Nest& nest, Index groups, Index shared_bytes = 0);
  Window take_scratch(const Nest& nest, Index copies);

  Geometry geometry_;
  int group_bits_;
  int scratch_base_;
  Index scratch_offset_, scratch_next_;
};

}  // namespace samebits::detail::gpu
