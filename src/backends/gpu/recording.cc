#include "backends/gpu/recording.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "core/error.h"

namespace samebits::detail::gpu {
namespace {

using Item = JobList::Item;

Kernel kernel_for(const Item* item) {
  return kernel_of(item->nest.job.routine, item->nest.job.dtype);
}

// By wave and kernel. The groups that take longest start first.
std::vector<const Item*> in_launch_order(const JobList& list) {
  std::vector<const Item*> order;
  for (const Item& item : list.items()) order.push_back(&item);
  std::ranges::sort(order, {}, [](const Item* item) {
    const Job& job = item->nest.job;
    return std::tuple(item->wave, kernel_for(item),
                      -std::min(job.terms, job.leaf) - Index{job.step_count}, item);
  });
  return order;
}

Listing append_record(std::vector<std::byte>& image, Nest nest) {
  const auto pack = [&](Region part) {
    image.insert(image.end(), part.address, part.address + part.bytes);
    image.resize(round_up(std::ssize(image), alignof(Job)));
  };
  Job& job = nest.job;
  job.first_step_byte =
      static_cast<int>(round_up(sizeof job + region_of(nest.windows).bytes, alignof(Job)));
  job.record_bytes = job.first_step_byte + static_cast<int>(region_of(nest.steps).bytes);
  const Listing listing{0, static_cast<int>(image.size()), job.record_bytes,
                        static_cast<int>(nest.windows.size())};
  pack(region_of(std::span(&job, 1)));
  pack(region_of(nest.windows));
  pack(region_of(nest.steps));
  return listing;
}

// One group does a few such jobs in turn in less time than another launch would take.
bool is_tiny(const Launch& launch) {
  constexpr int kFewJobs = 4;
  return launch.in_turn || (launch.kernel == Kernel::general && launch.job_count <= kFewJobs &&
                            launch.groups == launch.job_count);
}

std::vector<Launch> with_tiny_ones_joined(const std::vector<Launch>& launches,
                                          std::vector<Listing>& listings) {
  std::vector<Launch> joined;
  for (const Launch& launch : launches) {
    if (joined.empty() || !is_tiny(joined.back()) || !is_tiny(launch)) {
      joined.push_back(launch);
      continue;
    }
    Launch& last = joined.back();
    last.in_turn = true;
    last.groups = 1;
    last.job_count += launch.job_count;
    last.shared_bytes = std::max(last.shared_bytes, launch.shared_bytes);
  }
  for (const Launch& launch : joined) {
    for (int i = 0; launch.in_turn && i < launch.job_count; ++i)
      listings[launch.first_job + i].first_group = 0;
  }
  return joined;
}

}  // namespace

Recording::Recording(Device& device, const JobList& list, std::size_t base_count)
    : device_(device) {
  std::vector<Listing> listings;
  std::vector<std::byte> image(list.items().size() * sizeof(Listing));
  for (int wave = -1; const Item* item : in_launch_order(list)) {
    if (std::exchange(wave, item->wave) != item->wave ||
        launches_.back().kernel != kernel_for(item))
      launches_.push_back({kernel_for(item), false, static_cast<int>(listings.size()), 0, 0, 0});
    Launch& launch = launches_.back();
    Listing& listing = listings.emplace_back(append_record(image, item->nest));
    ensure(launch.groups + item->groups <= std::numeric_limits<int>::max(), "a launch has room");
    listing.first_group = launch.groups;
    launch.groups += static_cast<int>(item->groups);
    launch.shared_bytes =
        std::max(launch.shared_bytes, listing.bytes + static_cast<int>(item->room_bytes));
    ++launch.job_count;
  }
  launches_ = with_tiny_ones_joined(launches_, listings);
  copy_bytes(region_of(listings), {image.data(), region_of(listings).bytes});
  records_ = moved_to(&device, {region_of(image), {}});
  tables_.records = device.locate(records_);
  if (base_count <= kCarriedBases) return;
  sent_.resize(base_count - kCarriedBases);
  further_bases_ = device.allocate(region_of(sent_).bytes);
  tables_.bases = reinterpret_cast<std::byte* const*>(device.locate(further_bases_));
}

void Recording::run(std::span<std::byte* const> bases) {
  const std::span<std::byte* const> further = bases.last(sent_.size());
  std::ranges::copy(bases.first(bases.size() - further.size()), tables_.carried.begin());
  if (!std::ranges::equal(further, sent_)) {
    copy_bytes(region_of(further), further_bases_);
    std::ranges::copy(further, sent_.begin());
  }
  device_.launch(tables_, launches_);
}

}  // namespace samebits::detail::gpu
