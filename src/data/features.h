// From the columns of a table to a dense matrix.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/levels.h"
#include "data/table.h"

namespace samebits::detail {

/// A numeric column is one feature. A categorical one is an indicator for each of its levels.
struct InputColumn {
  std::string name;
  Levels levels{};
  std::optional<Index> base{};  ///< The level whose weight is fixed at 0.

  [[nodiscard]] bool categorical() const { return levels.size() > 0; }
  [[nodiscard]] Index width() const { return categorical() ? levels.size() : 1; }
};

using InputColumns = std::vector<InputColumn>;

Index feature_count(const InputColumns& columns);

/// "column" or "column=level", for each feature.
std::vector<std::string> feature_names(const InputColumns& columns);

/// Where each of `columns` is in the table.
std::vector<Index> locate_columns(const Table& table, const InputColumns& columns);

struct EncodedFeatures {
  /// Row-major. Every feature of a missing cell is NaN, and an unknown level has no indicator set.
  Buffer matrix;
  std::vector<Index> missing, unknown;  ///< Counts of cells, by column.
  bool borrowed = false;                ///< Whether the matrix is the caller's own.
};

/// Encodes `rows`, which are in increasing order. The table's numbers are used up: where they leave
/// room, the matrix is written over them, so that large data is held once. Borrowed numbers that
/// need no change are the matrix themselves.
EncodedFeatures encode_features(Table& table, const InputColumns& columns,
                                std::span<const Index> rows, DType dtype);

/// Says how many cells were counted and in which columns, or is empty if none were.
std::string describe_cells(const InputColumns& columns, std::span<const Index> counts,
                           std::string_view kind);

/// Throws for the first missing cell of `positions`, if there is one.
void forbid_missing(const Table& table, std::span<const Index> positions,
                    std::span<const Index> rows, std::string_view way_out);

/// 0, 1, 2 and so on.
std::vector<Index> all_rows(const Table& table);

}  // namespace samebits::detail
