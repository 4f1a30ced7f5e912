#include "backends/gpu/gpu_backend.h"

#include <algorithm>
#include <tuple>

#include "backends/gpu/recording.h"
#include "backends/gpu/stage_jobs.h"

namespace samebits::detail::gpu {
namespace {

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(Device& device, Geometry geometry, const Program& program)
      : device_(device),
        geometry_(geometry),
        program_(program),
        constants_(moved_to(&device,
                            {region_of(std::span(program.constants, program.constant_bytes)), {}})),
        workspace_(device.allocate(0)),
        bases_(kFirstArgument) {
    bases_[kConstants] = device.locate(constants_);
  }

  void reserve(int /*workers*/) override {}

  void run_once(int stage, const Bindings& bindings, int /*threads*/) override {
    bind(bindings);
    run(recorded(stage, {0, 0}, [&] { return jobs_of(stage).once(); }), bindings.arena);
  }

  void run_rows(int stage, const Bindings& bindings, Subtree leaves, Region partial,
                int /*worker*/) override {
    bind(bindings);
    run(recorded(stage, leaves, [&] { return jobs_of(stage).over(leaves); }), partial);
  }

  void merge(int stage, Region left, Region right) override {
    const StageJobs jobs = jobs_of(stage);
    Recording& recording = recorded(stage, {0, 0}, [&] { return jobs.merging(); });
    copy_bytes(left, workspace_.part(jobs.partial_offset(0), left.bytes));
    copy_bytes(right, workspace_.part(jobs.partial_offset(1), right.bytes));
    run(recording, left);
  }

 private:
  [[nodiscard]] StageJobs jobs_of(int stage) const {
    return {program_, program_.stages[stage], geometry_};
  }

  void bind(const Bindings& bindings) {
    bases_.resize(kFirstArgument);
    bases_[kArena] = device_.locate(bindings.arena);
    for (const Region& argument : bindings.arguments) bases_.push_back(device_.locate(argument));
  }

  template <class Make>
  Recording& recorded(int stage, Subtree leaves, const Make& make) {
    const std::tuple key(stage, leaves.first, leaves.count);
    if (const auto found = recordings_.find(key); found != recordings_.end()) return found->second;
    const JobList list = make();
    if (workspace_.bytes < list.scratch_end) workspace_ = device_.allocate(list.scratch_end);
    return recordings_.try_emplace(key, device_, list, geometry_.group_size, bases_.size())
        .first->second;
  }

  void run(Recording& recording, Region partial) {
    bases_[kPartial] = device_.locate(partial);
    bases_[kWorkspace] = device_.locate(workspace_);
    recording.run(bases_);
  }

  Device& device_;
  Geometry geometry_;
  Program program_;
  Buffer constants_, workspace_;
  std::vector<std::byte*> bases_;
  std::map<std::tuple<int, Index, Index>, Recording> recordings_;  // By stage and leaves.
};

Geometry geometry_for(const Facts& facts) {
  constexpr Index kGroupsPerUnit = 4;
  const auto largest = static_cast<int>(std::bit_floor(static_cast<unsigned>(facts.largest_group)));
  return {std::min(kLargestGroup, largest), kGroupsPerUnit * facts.units};
}

// A launch has a fixed cost, so a tile is as tall as its intermediates have room for.
TilePolicy policy_for(const Facts& facts) {
  return {.cache_bytes = facts.memory_bytes,
          .split_leaves = false,
          .tallest = Index{1} << 24,
          .room_bytes = facts.memory_bytes / 16};
}

}  // namespace

GpuBackend::GpuBackend(Device& device)
    : GpuBackend(device, geometry_for(device.facts()), policy_for(device.facts())) {}

GpuBackend::GpuBackend(Device& device, Geometry geometry, TilePolicy policy)
    : Backend(host_backends().front()->span_dots(), &device),
      device_(device),
      geometry_(geometry),
      policy_(policy) {}

std::unique_ptr<Executable> GpuBackend::load(const Program& program) const {
  return std::make_unique<GpuExecutable>(device_, geometry_, program);
}

}  // namespace samebits::detail::gpu
