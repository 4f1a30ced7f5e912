#include <algorithm>
#include <map>

#include "backends/gpu/plan/cuts.h"

namespace samebits::detail::gpu {
namespace {

// Numbers the runs of `width` neighbours along axis 0, and returns how many there are. Where an
// operand is dense along another axis, a group gets a patch that uses all that it reads.
Index number_places(Nest& nest, Index width) {
  constexpr Index kPatchWidth = 32;
  Job& job = nest.job;
  const Index across = job.strip = ceil_div(job.extent[0], width);
  for (const Window& window : nest.windows) {
    const Index item = size_of(window.dtype);
    for (int axis = 1; axis < kMaxRank && window.stride[0] > item && job.strip == across; ++axis) {
      if (window.stride[axis] != item || job.extent[axis] == 1) continue;
      nest.swap_axes(1, axis);
      job.strip = std::min(across, kPatchWidth / width);
      break;
    }
  }
  job.strips = ceil_div(across, job.strip);
  return job.strips * job.strip * job.extent[1] * nest.planes();
}

// A thread takes several turns only where there are enough to keep the device busy.
int turn_bits(const JobList& list, Index places) {
  return std::min(bits_below(kPerThread),
                  bits_below((places >> kGroupBits) / (2 * list.busy_groups())));
}

// The steps of a map, with each value in a slot from when it is made until its last reading. Values
// are numbered by their windows, and then by their steps.
class SlotPlan {
 public:
  SlotPlan(const Nest& nest, int result_count, std::span<const Step> steps)
      : window_count_(static_cast<int>(nest.windows.size())),
        last_readers_(window_count_ + steps.size(), -1),
        slots_(last_readers_.size(), MapStep::kNone) {
    for (const Step& step : steps) list(step, result_count);
    for (const bool common : {true, false}) {
      for (int window = result_count; window < window_count_; ++window) {
        if (is_common(nest, window) != common) continue;
        slots_[window] = slot_count++;
        fetches_.push_back({{}, Op::copy, slots_[window], window});
      }
      if (common) common_slots = slot_count;
    }
    for (int number = 0; number < std::ssize(steps_); ++number) place(number);
  }

  /// For a group with so many vectors in each slot that is not common.
  [[nodiscard]] std::vector<MapStep> steps(int vectors) const {
    std::vector<MapStep> all = fetches_;
    all.insert(all.end(), steps_.begin(), steps_.end());
    const auto widen = [&](int& slot) {
      if (slot != MapStep::kNone && slot >= common_slots)
        slot = common_slots + ((slot - common_slots) * vectors);
    };
    for (MapStep& step : all) {
      std::ranges::for_each(step.sources, widen);
      widen(step.target);
    }
    return all;
  }

  int common_slots = 0, slot_count = 0;

 private:
  static bool is_common(const Nest& nest, int window) {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      if (nest.job.extent[axis] > 1 && nest.windows[window].stride[axis] != 0) return false;
    }
    return true;
  }

  void list(const Step& step, int result_count) {
    constexpr int kNone = MapStep::kNone;
    const int number = static_cast<int>(steps_.size()), own = window_count_ + number;
    const int previous = number == 0 ? own : own - 1;
    MapStep next{{kNone, kNone, kNone}, step.op, kNone, kNone};
    for (int k = 0; k < primitive(step.op).arity; ++k) {
      const int name = step.sources[k];
      next.sources[k] = values_.contains(name) ? values_[name] : name;
    }
    const bool commutes = step.op == Op::add || step.op == Op::multiply || step.op == Op::fma;
    if (commutes && next.sources[1] == previous) std::swap(next.sources[0], next.sources[1]);
    if (next.sources[0] == previous) next.sources[0] = kNone;
    for (const int value : next.sources) {
      if (value != kNone) last_readers_[value] = number;
    }
    if (step.result < result_count) next.window = step.result;
    values_[step.result] = own;
    steps_.push_back(next);
  }

  void place(int number) {
    for (int& source : steps_[number].sources) {
      if (source == MapStep::kNone) continue;
      const bool dies = last_readers_[source] == number;
      source = slots_[source];
      if (dies && source >= common_slots && std::ranges::count(spare_, source) == 0)
        spare_.push_back(source);
    }
    if (last_readers_[window_count_ + number] < 0) return;
    if (spare_.empty()) spare_.push_back(slot_count++);
    slots_[window_count_ + number] = steps_[number].target = spare_.back();
    spare_.pop_back();
  }

  int window_count_;
  std::map<int, int> values_;  // What each of the instruction's own names stands for, so far.
  std::vector<int> last_readers_;
  std::vector<int> slots_, spare_;
  std::vector<MapStep> fetches_, steps_;
};

}  // namespace

void add_map(JobList& list, Nest nest, int result_count, std::span<const Step> steps) {
  Job& job = nest.job;
  const Index item = is_float(job.dtype) ? size_of(job.dtype) : size_of(DType::i64);
  const Index places = number_places(nest, kVectorBytes / item);
  const SlotPlan plan(nest, result_count, steps);
  const Index own_slots = plan.slot_count - plan.common_slots;
  const Index record = sizeof(Job) + (nest.windows.size() * sizeof(Window)) +
                       ((nest.windows.size() + steps.size()) * sizeof(MapStep));
  const Index spare_vectors = ((kMostSharedBytes - record) / kVectorBytes) - plan.common_slots;
  const int most_bits = bits_below(spare_vectors / std::max<Index>(1, own_slots));
  job.width_bits = std::min(most_bits, kGroupBits);
  job.depth_bits = std::min(most_bits - job.width_bits, turn_bits(list, places));
  const int bits = job.width_bits + job.depth_bits;
  job.common_slots = plan.common_slots;
  nest.steps = plan.steps(1 << bits);
  job.step_count = static_cast<int>(nest.steps.size());
  job.fetch_count = job.step_count - static_cast<int>(steps.size());
  const bool is_common =
      is_float(job.dtype) && std::ranges::all_of(steps, CommonOps::holds, &Step::op);
  list.append(is_common ? Routine::common_map : Routine::map, std::move(nest), blocks(places, bits),
              (plan.common_slots + (own_slots << bits)) * kVectorBytes);
}

void add_elements(JobList& list, Routine routine, Nest nest) {
  const Index places = number_places(nest, 1);
  nest.job.depth_bits = turn_bits(list, places);
  const Index groups = blocks(places, kGroupBits + nest.job.depth_bits);
  list.append(routine, std::move(nest), groups);
}

}  // namespace samebits::detail::gpu
