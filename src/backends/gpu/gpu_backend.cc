#include "backends/gpu/gpu_backend.h"

#include <algorithm>
#include <numeric>

#include "backends/gpu/plan/stage_jobs.h"
#include "backends/gpu/recording.h"

namespace samebits::detail::gpu {
namespace {

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(Device& device, int units, const Program& program)
      : device_(device),
        units_(units),
        program_(program),
        constants_(moved_to(&device,
                            {region_of(std::span(program.constants, program.constant_bytes)), {}})),
        workspace_(device.allocate(0)),
        scratch_(workspace_),
        bases_(kFirstArgument) {
    bases_[kConstants] = device.locate(constants_);
  }

  void reserve(int /*workers*/) override {}

  void run_together(int first, int end, const Bindings& bindings) override {
    bind(bindings);
    const auto add = [&](StageJobs& jobs) {
      for (int stage = first; stage < end; ++stage) jobs.add_whole(program_.stages[stage]);
    };
    run(recorded({first, end, 0, 0}, add), bindings.arena);
  }

  void run_once(int stage, const Bindings& bindings, int /*threads*/) override {
    run_together(stage, stage + 1, bindings);
  }

  void run_rows(int stage, const Bindings& bindings, Subtree leaves, Region partial,
                int /*worker*/) override {
    bind(bindings);
    const auto add = [&](StageJobs& jobs) { jobs.add_leaves(program_.stages[stage], leaves); };
    run(recorded({stage, stage, leaves.first, leaves.count}, add), partial);
  }

  void merge(int index, Region left, Region right) override {
    const Stage& stage = program_.stages[index];
    Recording& recording =
        recorded({index, index, 0, 0}, [&](StageJobs& jobs) { jobs.add_merging(stage); });
    copy_bytes(left, workspace_.part(StageJobs::partial_offset(stage, 0), left.bytes));
    copy_bytes(right, workspace_.part(StageJobs::partial_offset(stage, 1), right.bytes));
    run(recording, left);
  }

 private:
  using Work = std::array<Index, 4>;  // From a stage to another, and some leaves.

  // A result may come with the memory of an argument, and the order of the jobs must respect that.
  void bind(const Bindings& bindings) {
    bases_.resize(kFirstArgument);
    bases_[kArena] = device_.locate(bindings.arena);
    by_address_.clear();
    for (const Region& argument : bindings.arguments) {
      by_address_.emplace_back(argument.address, static_cast<int>(bases_.size()));
      bases_.push_back(device_.locate(argument));
    }
    std::ranges::sort(by_address_);
    aliases_.resize(bases_.size());
    std::iota(aliases_.begin(), aliases_.end(), 0);
    for (std::size_t i = 1; i < by_address_.size(); ++i) {
      if (by_address_[i].first == by_address_[i - 1].first)
        aliases_[by_address_[i].second] = aliases_[by_address_[i - 1].second];
    }
  }

  template <class Add>
  Recording& recorded(const Work& work, const Add& add) {
    std::map<std::vector<int>, Recording>& known = recordings_[work];
    if (const auto found = known.find(aliases_); found != known.end()) return found->second;
    StageJobs jobs(program_, units_, aliases_);
    add(jobs);
    for (const auto& [room, bytes] : {std::pair(&workspace_, jobs.workspace_bytes()),
                                      std::pair(&scratch_, jobs.list().scratch_end())}) {
      if (room->bytes < bytes) *room = device_.allocate(bytes);
    }
    return known.try_emplace(aliases_, device_, jobs.list(), bases_.size()).first->second;
  }

  void run(Recording& recording, Region partial) {
    bases_[kPartial] = device_.locate(partial);
    bases_[kWorkspace] = device_.locate(workspace_);
    bases_[kScratch] = device_.locate(scratch_);
    recording.run(bases_);
  }

  Device& device_;
  int units_;
  Program program_;
  Buffer constants_, workspace_, scratch_;
  std::vector<std::byte*> bases_;
  std::vector<std::pair<std::byte*, int>> by_address_;
  std::vector<int> aliases_;
  std::map<Work, std::map<std::vector<int>, Recording>> recordings_;
};

}  // namespace

// A launch has a fixed cost, so a tile is as tall as its intermediates have room for.
GpuBackend::GpuBackend(Device& device)
    : GpuBackend(device, device.facts().units,
                 {.cache_bytes = device.facts().memory_bytes,
                  .split_leaves = false,
                  .tallest = Index{1} << 24,
                  .room_bytes = device.facts().memory_bytes / 8,
                  .joins_maps = true,
                  .runs_in_waves = true}) {}

GpuBackend::GpuBackend(Device& device, int units, TilePolicy policy)
    : Backend(host_backends().front()->span_dots(), &device),
      device_(device),
      units_(units),
      policy_(policy) {}

std::unique_ptr<Executable> GpuBackend::load(const Program& program) const {
  return std::make_unique<GpuExecutable>(device_, units_, program);
}

}  // namespace samebits::detail::gpu
