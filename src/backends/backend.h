// The one interface between the engine and a device: opaque memory and plain-data programs.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/buffer.h"
#include "core/order.h"
#include "passes/program.h"

namespace samebits::detail {

/// The memory of one run of a program.
struct Bindings {
  std::span<const Region> arguments;
  Region arena;
};

/// A program that is ready to run, a stage at a time. Only a first run may allocate.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs a stage that has no rows.
  virtual void run_once(int stage, const Bindings& bindings, int threads) = 0;

  /// On a device: runs the stages from `first` up to `end` whole, with their work overlapping.
  virtual void run_together(int /*first*/, int /*end*/, const Bindings& /*bindings*/) {}

  /// Makes room for workers numbered below `workers`.
  virtual void reserve(int workers) = 0;

  /// What each worker needs on the host, in whole cache lines.
  [[nodiscard]] virtual Index worker_bytes() const { return 0; }

  /// From now on, the workers' memory is the parts of this, in their order.
  virtual void lend(std::byte* /*memory*/) {}

  /// Runs a stage over the rows of some leaves, and puts their sums in `partial`. On the host,
  /// it does not throw, and different workers may call it at the same time. A device has one
  /// worker.
  virtual void run_rows(int stage, const Bindings& bindings, Subtree leaves, Region partial,
                        int worker) = 0;

  /// Joins the partial of a subtree with that of the subtree to its right.
  virtual void merge(int stage, Region left, Region right) = 0;
};

/// `dot` of two arrays in host memory, on the calling thread. It may be called in any float mode,
/// but gives NaN unless that is the default.
template <class T>
using SpanDot = T (*)(const T* a, const T* b, Index count);
using SpanDots = std::tuple<SpanDot<double>, SpanDot<float>>;

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view device() const = 0;
  [[nodiscard]] virtual std::string_view isa() const = 0;
  [[nodiscard]] virtual TilePolicy tile_policy() const = 0;

  /// Null for the host's.
  [[nodiscard]] DeviceMemory* memory() const { return memory_; }
  [[nodiscard]] Buffer allocate(Index bytes) const { return allocate_on(memory_, bytes); }

  [[nodiscard]] const SpanDots& span_dots() const { return span_dots_; }
  template <class T>
  [[nodiscard]] SpanDot<T> span_dot() const {
    return std::get<SpanDot<T>>(span_dots_);
  }

  /// The arrays of `program` must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<Executable> load(const Program& program) const = 0;

 protected:
  explicit Backend(SpanDots span_dots, DeviceMemory* memory = nullptr)
      : span_dots_(std::move(span_dots)), memory_(memory) {}

 private:
  SpanDots span_dots_;
  DeviceMemory* memory_;
};

/// The back ends of this machine's processor: the fastest first, and the reference last.
const std::vector<const Backend*>& host_backends();

}  // namespace samebits::detail
