#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "passes/layout.h"
#include "passes/passes.h"

namespace samebits::detail {
namespace {

// First fit, in whole cache lines.
class Allocator {
 public:
  Index take(Index bytes) {
    bytes = round_up(bytes, kCacheLine);
    const auto hole = std::ranges::find_if(holes_, [&](auto& h) { return h.second >= bytes; });
    if (hole == holes_.end()) return std::exchange(size_, size_ + bytes);
    const auto [offset, length] = *hole;
    holes_.erase(hole);
    if (length > bytes) holes_[offset + bytes] = length - bytes;
    return offset;
  }

  void give_back(Index offset, Index bytes) {
    if (bytes == 0) return;
    auto hole = holes_.emplace(offset, round_up(bytes, kCacheLine)).first;
    join_next(hole);
    if (hole != holes_.begin()) join_next(--hole);
  }

  [[nodiscard]] Index size() const { return size_; }

 private:
  using Holes = std::map<Index, Index>;  // Length by offset.

  void join_next(Holes::iterator hole) {
    const auto next = std::next(hole);
    if (next == holes_.end() || next->first != hole->first + hole->second) return;
    hole->second += next->second;
    holes_.erase(next);
  }

  Holes holes_;
  Index size_ = 0;
};

class MemoryPlanner {
 public:
  MemoryPlanner(Plan& plan, const TilePolicy& policy)
      : plan_(plan),
        bytes_(plan.values.size()),
        placed_(plan.values.size()),
        has_any_layout_(find_free_layouts(plan)),
        dying_after_(plan.values.size()),
        whole_rows_(plan.stages.size()) {
    for (int stage = 0; stage < std::ssize(plan.stages); ++stage) choose_tile(stage, policy);
  }

  void run() {
    for (int i = 0; i < std::ssize(plan_.values); ++i) lay_out(i);
    for (int stage = 0; stage < std::ssize(plan_.stages); ++stage) place(stage);
    for (const Value& value : std::views::reverse(plan_.values)) {
      if (value.kind() == Kind::concatenate) lay_out_parts(value);
    }
    for (Value& value : plan_.values) {
      if (value.kind() == Kind::view) lay_out_view(plan_.values[value.operands[0]], value);
    }
    plan_.arena_bytes = arena_.size();
  }

 private:
  void choose_tile(int index, const TilePolicy& policy) {
    Stage& stage = plan_.stages[index];
    if (stage.rows == 0) return;
    const bool is_free =
        plan_.cuts_leaves &&
        std::ranges::none_of(plan_.members[index], [&](int i) { return plan_.values[i].total(); });
    whole_rows_[index] =
        (is_free && stage.rows < kManyImages) || keeps_rows_whole(plan_, index, has_any_layout_);
    std::set<int> read;
    Index row_bytes = 1;
    Index total_bytes = 0;
    Index made_bytes = 1;      // For each row, as if no memory were reused.
    Index largest_matrix = 0;  // Of those in products that have no rows.
    bool skips_rows = false;
    for (const int member : plan_.members[index]) {
      const Value& value = plan_.values[member];
      skips_rows = skips_rows || value.kind() == Kind::gram;
      if (value.total() && value.kind() != Kind::sparse) total_bytes += value.tensor.bytes();
      if (value.tensor->op == Op::unpack) row_bytes += value.tensor.bytes() / stage.rows;
      if (value.streamed && plan_.is_written(member))
        made_bytes += value.tensor.bytes() / stage.rows;
      if (value.kind() == Kind::matmul && value.loop_axis <= 2) {
        const Index count = element_count(loop_extents(value.tensor)) / stage.rows;
        largest_matrix = std::max(largest_matrix, count * size_of(value.tensor.dtype()));
      }
      for (int k = 0; k < std::ssize(value.operands); ++k) {
        const int base = plan_.values[value.operands[k]].base;
        const Value& source = plan_.values[base];
        const bool in_memory = !source.computed() || plan_.is_written(base);
        const bool is_entries = value.kind() == Kind::sparse && (k == 1 || k == 2);
        if (!(is_entries || plan_.reads_by_row(value, k)) || !in_memory ||
            !read.insert(base).second)
          continue;
        row_bytes += source.tensor.bytes() / stage.rows;
      }
    }
    // Every tile passes over the totals, so a tile much smaller than they are saves nothing.
    Index fitting = std::max(policy.cache_bytes, total_bytes / 2) / row_bytes;
    // Nor does a short tile, beside a matrix that must come from a farther cache for each.
    if (largest_matrix > policy.cache_bytes)
      fitting = std::max(fitting, is_free ? 2 * kLeaf : kLeaf);
    // With smaller values, a short tile loses more in starting instructions than the cache gives.
    constexpr Index kValueBytes = Index{20} << 10;
    fitting = std::max(fitting, std::min(kLeaf, kValueBytes * std::ssize(read) / row_bytes));
    if (skips_rows) fitting = std::max(fitting, 2 * total_bytes / made_bytes);
    const bool takes_single_rows = is_free && whole_rows_[index] && row_bytes >= kValueBytes;
    if (is_free) stage.leaf = takes_single_rows ? 1 : kLanes / 2;
    const Index least = takes_single_rows ? 1 : (policy.split_leaves ? kLanes : stage.leaf);
    const auto rows = static_cast<std::uint64_t>(
        std::min({fitting, policy.tallest, policy.room_bytes / made_bytes, 2 * stage.rows}));
    stage.tile = std::max(least, static_cast<Index>(std::bit_floor(rows)));
  }

  // Sets the value's space and strides, and notes when its memory falls free.
  void lay_out(int index) {
    Value& value = plan_.values[index];
    if (value.kind() == Kind::view) return lay_out_view(plan_.values[value.operands[0]], value);
    value.stride = row_major(value.tensor.shape());
    bytes_[index] = value.tensor.bytes();
    if (in_argument(value)) {
      value.space = Space::argument;
    } else if (value.tensor->op == Op::constant) {
      value.space = Space::constant;
      value.offset = round_up(std::ssize(plan_.constants), sizeof(double));
      plan_.constants.resize(value.offset + bytes_[index]);
      narrow(value.tensor->attributes.values, value.tensor.dtype(),
             plan_.constants.data() + value.offset);
    } else if (value.streamed) {
      value.space = Space::tile;
      bytes_[index] =
          lay_out_tile(plan_, value, plan_.stages[value.stage].tile, whole_rows_[value.stage]);
    } else if (has_any_layout_[index] && !whole_rows_[value.stage]) {
      bytes_[index] = lay_out_tile(plan_, value, round_up(value.rows, kLanes / 2), false);
    }
    if (plan_.is_written(index) && value.owner == index && value.argument < 0 && !value.total()) {
      dying_after_[last_use(value)].push_back(index);
    }
  }

  void lay_out_parts(const Value& whole) {
    const int axis = whole.tensor->attributes.axis;
    for (Index offset = whole.offset; const int index : whole.operands) {
      Value& part = plan_.values[index];
      if (part.inside >= 0) {
        part.space = whole.space;
        part.streamed = whole.streamed;
        part.stride = whole.stride;
        part.offset = offset;
      }
      offset += part.tensor.shape()[axis] * whole.stride[axis] * size_of(whole.tensor.dtype());
    }
  }

  [[nodiscard]] bool in_argument(const Value& value) const {
    return plan_.values[value.owner].argument >= 0;
  }

  [[nodiscard]] int last_use(const Value& value) const {
    const auto time = [&](int reader) {
      const Value& root = plan_.values[plan_.values[reader].group];
      return std::pair(root.stage, root.position);
    };
    return plan_.values[std::ranges::max(value.readers, {}, time)].group;
  }

  void place(int index) {
    Stage& stage = plan_.stages[index];
    Allocator tile;
    Allocator partial;
    // Every tile or step repeats a stage's instructions, so whole values outlive them all.
    std::vector<int> dying_with_stage;
    // Instructions that run side by side must not wait for one another's memory.
    std::vector<int> dying_with_wave;
    const auto end_wave = [&] {
      for (const int dead : std::exchange(dying_with_wave, {}))
        release(plan_.values[dead].streamed ? tile : arena_, dead);
    };
    for (int depth = 0; const int member : plan_.members[index]) {
      if (!plan_.is_written(member)) continue;
      const int own_depth = plan_.values[plan_.values[member].group].depth;
      if (std::exchange(depth, own_depth) != own_depth) end_wave();
      int whole = member;
      while (plan_.values[whole].inside >= 0) whole = plan_.values[whole].inside;
      Value& value = plan_.values[whole];
      if (value.takes_over >= 0) {
        value.offset = plan_.values[value.takes_over].offset;
      } else if (!in_argument(value) && !placed_[whole]) {
        Allocator& own = value.total() ? partial : (value.streamed ? tile : arena_);
        value.offset = own.take(bytes_[whole]);
        placed_[whole] = true;
      }
      for (const int dead : dying_after_[member]) {
        const bool is_free = plan_.values[dead].streamed || (stage.rows == 0 && !value.called());
        (is_free ? dying_with_wave : dying_with_stage).push_back(dead);
      }
      if (!plan_.in_waves || (stage.rows == 0 && plan_.is_body)) end_wave();
    }
    end_wave();
    stage.tile_bytes = tile.size();
    stage.partial_bytes = partial.size();
    stage.total_offset = arena_.take(partial.size());
    for (const int member : plan_.members[index]) {
      if (plan_.values[member].total()) plan_.values[member].offset += stage.total_offset;
    }
    for (const int dead : dying_with_stage) release(arena_, dead);
  }

  void release(Allocator& allocator, int index) const {
    allocator.give_back(plan_.values[index].offset, bytes_[index]);
  }

  Plan& plan_;
  Allocator arena_;
  std::vector<Index> bytes_;
  std::vector<bool> placed_, has_any_layout_;
  std::vector<std::vector<int>> dying_after_;  // By the instruction that reads them last.
  std::vector<bool> whole_rows_;               // By stage.
};

}  // namespace

void plan_memory(Plan& plan, const TilePolicy& policy) { MemoryPlanner(plan, policy).run(); }

}  // namespace samebits::detail
