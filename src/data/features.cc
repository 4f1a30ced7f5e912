#include "data/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "core/error.h"
#include "core/interruption.h"
#include "core/text.h"
#include "data/survey.h"

namespace samebits::detail {
namespace {

class Encoder {
 public:
  Encoder(const Table& table, const InputColumns& columns, DType dtype, EncodedFeatures& result)
      : table_(table),
        columns_(columns),
        positions_(locate_columns(table, columns)),
        dtype_(dtype),
        largest_(dtype == DType::f32 ? std::numeric_limits<float>::max()
                                     : std::numeric_limits<double>::max()),
        result_(result) {}

  void encode(Index row, double* features) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const InputColumn& column = columns_[i];
      const ColumnRef cells{&table_, positions_[i]};
      const double value = cells.number(row);
      if (std::isnan(value)) {
        ++result_.missing[i];
        std::fill_n(features, column.width(), kNaN);
      } else if (column.categorical()) {
        std::fill_n(features, column.width(), 0.0);
        if (const auto level = column.levels.find(cells, row)) {
          features[*level] = 1;
        } else {
          ++result_.unknown[i];
        }
      } else {
        // Adding 0 makes -0 and 0 the same data.
        *features = std::abs(value) <= largest_ ? value + 0.0 : require_number(cells, row, dtype_);
      }
      features += column.width();
    }
  }

 private:
  const Table& table_;
  const InputColumns& columns_;
  std::vector<Index> positions_;
  DType dtype_;
  double largest_;
  EncodedFeatures& result_;
};

// Whether the table's numbers are their own encoding.
bool is_encoded(const Table& table, const InputColumns& columns, Index rows, DType dtype) {
  if (table.dtype != dtype || table.rows != rows || rows == 0 ||
      !std::ranges::equal(columns, table.names, {}, &InputColumn::name) ||
      std::ranges::any_of(columns, &InputColumn::categorical)) {
    return false;
  }
  return with_type(dtype, [&]<class T>(T) {
    const auto is_plain = [](T value) {
      return std::isfinite(value) && (value != 0 || !std::signbit(value));
    };
    return std::ranges::all_of(std::span(table.numbers.as<T>(), rows * table.width()), is_plain);
  });
}

}  // namespace

Index feature_count(const InputColumns& columns) {
  Index count = 0;
  for (const InputColumn& column : columns) count += column.width();
  return count;
}

std::vector<std::string> feature_names(const InputColumns& columns) {
  std::vector<std::string> names;
  for (const InputColumn& column : columns) {
    if (!column.categorical()) names.push_back(column.name);
    for (const std::string& level : column.levels.names())
      names.push_back(column.name + "=" + level);
  }
  return names;
}

std::vector<Index> locate_columns(const Table& table, const InputColumns& columns) {
  std::unordered_map<std::string_view, Index> by_name;
  for (Index i = 0; i < table.width(); ++i) by_name.emplace(table.names[i], i);
  std::vector<Index> positions;
  for (const InputColumn& column : columns) {
    const auto found = by_name.find(column.name);
    positions.push_back(found != by_name.end() ? found->second
                                               : table.require(column.name, "the model"));
  }
  return positions;
}

EncodedFeatures encode_features(Table& table, const InputColumns& columns,
                                std::span<const Index> rows, DType dtype) {
  std::vector<double> features(feature_count(columns));
  const Index row_bytes = std::ssize(features) * size_of(dtype);
  EncodedFeatures result{table.numbers, std::vector<Index>(columns.size()),
                         std::vector<Index>(columns.size()),
                         table.borrowed && is_encoded(table, columns, std::ssize(rows), dtype)};
  if (result.borrowed) return result;
  if (table.borrowed || row_bytes > table.row_bytes())
    result.matrix = allocate_host(std::ssize(rows) * row_bytes);
  Encoder encoder(table, columns, dtype, result);
  for (std::byte* next = result.matrix.address; const Index row : rows) {
    encoder.encode(row, features.data());
    narrow(features, dtype, next);
    next += row_bytes;
    stop_if_interrupted();
  }
  table.numbers = {};
  return result;
}

std::string describe_cells(const InputColumns& columns, std::span<const Index> counts,
                           std::string_view kind) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (counts[i] > 0) names.push_back(columns[i].name);
  }
  if (names.empty()) return {};
  const Index total = std::accumulate(counts.begin(), counts.end(), Index{0});
  return fmt::format("{} in {}", counted(total, kind), quote_list(names));
}

void forbid_missing(const Table& table, std::span<const Index> positions,
                    std::span<const Index> rows, std::string_view way_out) {
  for (const Index row : rows) {
    for (const Index column : positions) {
      if (std::isnan(table.number(row, column))) {
        fail("{}: the value is missing\n{}", table.place(row, column), way_out);
      }
    }
  }
}

std::vector<Index> all_rows(const Table& table) {
  std::vector<Index> rows(table.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace samebits::detail
