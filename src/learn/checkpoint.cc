#include "learn/checkpoint.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "data/safetensors.h"
#include "learn/model_state.h"
#include "runtime/team.h"

namespace samebits::detail {
namespace {

constexpr std::string_view kFormat = "samebits checkpoint";
constexpr std::string_view kVersion = "1";
constexpr std::chrono::seconds kInterval{2};

// A large state is written less often, so that writing takes at most this share of the time.
constexpr int kRunsPerWrite = 20;

void check_identity(const Archive& archive, const RunIdentity& identity) {
  const auto field = [&](const std::string& name) {
    const auto found = archive.metadata.find(name);
    return found != archive.metadata.end() ? found->second : "unset";
  };
  if (field("format") != kFormat) fail("it is not a checkpoint");
  if (field("format_version") != kVersion || field("numerics") != std::to_string(kNumerics)) {
    fail("it is from the later release {}", printable(field("release")));
  }
  std::string changes;
  for (const auto& [name, value] : identity) {
    const std::string saved = field("run." + name);
    if (saved == value || name == "data") continue;
    changes +=
        fmt::format("{}{} was {}, and is now {}", changes.empty() ? "" : "; ", name, saved, value);
  }
  if (!changes.empty()) fail("it was made with other settings: {}", printable(changes));
  if (identity.contains("data") && field("run.data") != identity.at("data")) {
    fail("it was made from other data");
  }
}

std::optional<std::string> read_if_there(const std::filesystem::path& path) {
  std::error_code absent;
  if (path == "-" || std::filesystem::is_other(path, absent))
    fail("--checkpoint needs the name of a file");
  OutputFile::check(path);
  if (!std::filesystem::exists(path, absent)) return std::nullopt;
  InputFile file(path);
  return read_archive_bytes(file);
}

}  // namespace

std::string save_checkpoint(const Resumable& state, const RunIdentity& identity) {
  const DefaultFloatMode mode;
  Archive archive{{{"format", std::string(kFormat)},
                   {"format_version", std::string(kVersion)},
                   {"release", SAMEBITS_VERSION},
                   {"numerics", std::to_string(kNumerics)}},
                  {}};
  for (const auto& [name, value] : identity) archive.metadata["run." + name] = value;
  Snapshot snapshot(archive, Snapshot::Mode::save);
  state.transfer(snapshot);
  return serialise(archive);
}

void restore_checkpoint(std::string bytes, const std::string& place, const RunIdentity& identity,
                        const Resumable& state) {
  const DefaultFloatMode mode;
  Archive archive = parse_archive(std::move(bytes), place, "checkpoint");
  try {
    check_identity(archive, identity);
    Snapshot snapshot(archive, Snapshot::Mode::restore);
    state.transfer(snapshot);
  } catch (const Error& error) {
    fail("{}: the run cannot go on from this: {}", place, error.what());
  }
}

CheckpointFile::CheckpointFile(std::filesystem::path path, RunIdentity identity,
                               Optimiser& optimiser)
    : path_(std::move(path)), identity_(std::move(identity)), optimiser_(optimiser) {
  // Only the first rank touches the file.
  const std::optional<std::string> saved =
      from_first_rank(own_rank() == 0 ? read_if_there(path_) : std::nullopt);
  if (!saved) return;
  const std::string name = display_name(path_);
  try {
    restore_checkpoint(*saved, name, identity_, optimiser);
    if (optimiser.is_past_limits()) {
      fail("{}: the run is at {} and {} already, past the limit that is now set", name,
           counted(optimiser.iterations(), "iteration"),
           counted(optimiser.evaluations(), "evaluation"));
    }
  } catch (const Error& error) {
    fail("{}\nTo start afresh, remove the file or name another.", error.what());
  }
  warn(fmt::format("resumed from {} at iteration {}", name, optimiser.iterations()));
  due_ = Clock::now() + kInterval;
}

void CheckpointFile::update(bool ending) {
  const Clock::time_point before = Clock::now();
  if (own_rank() > 0) return;
  if (!ending && (optimiser_.iterations() == 0 || before < due_)) return;
  try {
    OutputFile file(path_);
    file.write(save_checkpoint(optimiser_, identity_));
    file.commit();
  } catch (const Error& error) {
    // A full disk must not end the run that the checkpoint is there to protect.
    if (!std::exchange(failed_, true)) warn(error.what());
  }
  const Clock::time_point after = Clock::now();
  due_ = after + std::max<Clock::duration>(kInterval, kRunsPerWrite * (after - before));
}

}  // namespace samebits::detail
