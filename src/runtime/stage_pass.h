// A tiled stage of a program, as a pass over rows: here, or packed up for another process.
#pragma once

#include "backends/backend.h"
#include "runtime/row_home.h"

namespace samebits::detail {

inline RowPass::Size pass_size(const Stage& stage) {
  return {ceil_div(stage.rows, stage.leaf),
          stage.work,
          stage.partial_bytes,
          stage.leaf,
          stage.tile_bytes,
          stage.tile};
}

/// Partial 0 is where later stages read the totals. `spare` keeps the others from run to run.
class StagePass final : public RowPass {
 public:
  StagePass(const Backend& backend, const ProgramStorage& program, Executable& executable,
            int index, const Bindings& bindings, std::vector<Buffer>& spare)
      : backend_(backend),
        program_(program),
        executable_(executable),
        stage_(program.stages[index]),
        index_(index),
        bindings_(bindings),
        spare_(spare) {}

  [[nodiscard]] Size size() const override { return pass_size(stage_); }
  void reserve(int workers, Index partials) override;
  void compute(Subtree leaves, Index partial, int worker) override {
    executable_.run_rows(index_, bindings_, leaves, memory_of(partial), worker);
  }
  void merge(Index left, Index right) override {
    executable_.merge(index_, memory_of(left), memory_of(right));
  }
  [[nodiscard]] Region memory_of(Index partial) override;

  /// The program, and all that the stage reads but the arrays of `home`.
  [[nodiscard]] std::string packed(const RowHome& home) const;

 private:
  const Backend& backend_;
  const ProgramStorage& program_;
  Executable& executable_;
  const Stage& stage_;
  int index_;
  const Bindings& bindings_;
  std::vector<Buffer>& spare_;
};

/// Runs a packed stage over a subtree of rows, and gives its partial. `arrays` are the home's, by
/// number, with addresses as if they began at row 0.
std::string run_packed_stage(std::string_view packed, std::span<const Region> arrays,
                             Index first_row, Index rows);

/// Joins the partials of two neighbouring subtrees.
std::string merge_packed_stage(std::string_view packed, std::string left, std::string right);

}  // namespace samebits::detail
