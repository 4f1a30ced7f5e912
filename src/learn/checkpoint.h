// An optimiser's saved state. docs/model-file.md describes the format.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "optim/optimiser.h"

namespace samebits::detail {

/// What a run must share with a checkpoint to go on from it, as texts by name.
using RunIdentity = std::map<std::string, std::string>;

/// Anything that can `transfer` its state.
struct Resumable {
  template <class State>
  Resumable(State& state)  // NOLINT(google-explicit-constructor)
      : transfer([&state](Snapshot& snapshot) { state.transfer(snapshot); }) {}

  std::function<void(Snapshot&)> transfer;
};

std::string save_checkpoint(const Resumable& state, const RunIdentity& identity);

/// Throws, with `place` and the reason, if the bytes are damaged or are from another run.
void restore_checkpoint(std::string bytes, const std::string& place, const RunIdentity& identity,
                        const Resumable& state);

/// Keeps a run's state in a file. The clock decides only when that is written.
class CheckpointFile {
 public:
  /// Resumes the run from the file, if there is one.
  CheckpointFile(std::filesystem::path path, RunIdentity identity, Optimiser& optimiser);

  /// Called after each evaluation. It writes after the first iteration, every few seconds, and when
  /// the run is `ending`.
  void update(bool ending);

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path path_;
  RunIdentity identity_;
  Optimiser& optimiser_;
  Clock::time_point due_;
  bool failed_ = false;
};

}  // namespace samebits::detail
