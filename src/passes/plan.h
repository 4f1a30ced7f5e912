// The graph as a flat list, which each pass annotates in turn.
#pragma once

#include <vector>

#include "graph/primitives.h"
#include "graph/tensor.h"
#include "passes/program.h"

namespace samebits::detail {

struct Value {
  Tensor tensor;
  std::vector<int> operands;  ///< Positions in `Plan::values`, all before this value's.
  std::vector<int> readers;   ///< The computed values that read it, directly or through views.
  int base = 0;               ///< The value whose memory it shows: itself, unless it is a view.
  int argument = -1;          ///< Its place among the program's arguments, if it has one.

  // Row tiling.
  int row_axis = kNoAxis;   ///< The axis along which it can be produced a tile at a time.
  int loop_axis = kNoAxis;  ///< The axis of its loop nest that is tiled, if it is computed so.
  Index rows = 0;           ///< The extent of that axis.
  int stage = -1;
  bool streamed = false;  ///< Whether it is read only by the tile that made it.

  // Fusion.
  int group = -1;     ///< The value whose instruction computes it.
  int position = 0;   ///< Among the members of its stage.
  int depth = 0;      ///< Of a root: the longest chain of its stage up to it.
  bool kept = false;  ///< Whether it is a further result of that instruction.

  // Memory.
  int takes_over = -1;  ///< The value that it updates in place.
  int inside = -1;      ///< The concatenation in whose memory it is made.
  int owner = 0;        ///< The last value to have its memory.
  Space space = Space::arena;
  Index offset = 0;  ///< In bytes.
  PerAxis stride{};  ///< In elements, by its own axes.

  [[nodiscard]] Kind kind() const { return tensor->kind(); }
  [[nodiscard]] bool computed() const { return kind() >= Kind::concatenate; }
  /// Whether the runtime computes it, between the stages of the back end.
  [[nodiscard]] bool called() const { return kind() >= Kind::host && kind() < Kind::map; }
  [[nodiscard]] bool tiled() const { return loop_axis != kNoAxis; }
  /// Whether it is a reduction over tiled rows.
  [[nodiscard]] bool total() const { return tiled() && row_axis == kNoAxis; }
};

/// The program's arguments are its parameters, its outputs and `stored`, each dense and row-major.
struct Plan {
  Tensors stored;  ///< The sources that bring their own memory.
  std::vector<Value> values;
  std::vector<Stage> stages;
  std::vector<std::vector<int>> members;  ///< For each stage, its computed values, in order.
  std::vector<std::byte> constants;
  Index arena_bytes = 0;
  bool is_body = false;
  bool in_waves = false;     ///< As `runs_in_waves` in `TilePolicy`.
  bool cuts_leaves = false;  ///< As in `TilePolicy`, if all the rows are in memory.

  /// Whether `index` has an instruction.
  [[nodiscard]] bool is_root(int index) const { return values[index].group == index; }

  /// Whether it is any result of one, and so in memory.
  [[nodiscard]] bool is_written(int index) const { return is_root(index) || values[index].kept; }

  [[nodiscard]] const Value& base_of(const Value& reader, int operand) const {
    return values[values[reader.operands[operand]].base];
  }

  /// Where a value lies, once memory is planned.
  [[nodiscard]] Operand window(int index) const;

  /// Whether `reader` needs only its own tile's rows of that operand.
  [[nodiscard]] bool reads_by_row(const Value& reader, int operand) const;
};

/// Lists the graph. Each of `outputs` must be a computed node of its own.
Plan make_plan(const Tensors& parameters, const Tensors& outputs, bool is_body);

/// From here on, an axis is worth tiling.
inline constexpr Index kManyRows = (2 * kLeaf) + 1;

/// From here on, rows fill vectors by themselves.
inline constexpr Index kManyImages = 64;

/// The axis that looks like rows of data, or `kNoAxis`. No bit depends on it.
int guess_row_axis(const Shape& shape);

// Every computed value is a loop nest, with the axes of its result, or those that `Instruction`
// lists for a reduction, a scatter or a product.

inline constexpr int kResult = -1;

Shape loop_extents(const Tensor& tensor);

/// The loop axis that runs along `axis` of an operand of `tensor`, or of `kResult`. It is `kNoAxis`
/// for one that is reduced away or indexed.
int loop_axis_of(const Tensor& tensor, int operand, int axis);

/// The axis of the loop nest that is reduced, or `kNoAxis`.
int reduced_axis(const Tensor& tensor);

}  // namespace samebits::detail
