// The sparse cells of a table, as features.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/interruption.h"
#include "data/features.h"

namespace samebits::detail {

EncodedFeatures encode_sparse_cells(const Table& table, const SparseCells& cells, Index first,
                                    Index width, std::span<const Index> rows, DType dtype) {
  Index most = 0;
  for (const Index row : rows) most += cells.starts[row + 1] - cells.starts[row];
  SparseWriter writer(std::ssize(rows), most, dtype);
  const double largest = largest_of(dtype);
  Index unknown = 0;
  for (const Index row : rows) {
    for (Index i = cells.starts[row], end = cells.starts[row + 1]; i < end; ++i) {
      const Index column = cells.columns.as<std::int32_t>()[i];
      const double value = cells.values.as<double>()[i];
      if (std::isnan(value) || std::abs(value) > largest) {
        fail("{}, column \"x{}\": {}", table.place_of_row(row), column,
             std::isnan(value)
                 ? "the value is missing\nIn sparse data, nothing is filled in."
                 : fmt::format("{} is not a finite number in {}", value, to_string(dtype)));
      }
      if (column >= first && column - first < width) {
        writer.add(column - first, value);
      } else if (value != 0) {
        ++unknown;
      }
    }
    writer.end_row();
    stop_if_interrupted();
  }
  EncodedFeatures result{.missing = {0}, .unknown = {unknown}};
  writer.finish(result);
  return result;
}

}  // namespace samebits::detail
