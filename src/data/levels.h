#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/table.h"

namespace samebits::detail {

/// Each level is a dense column of the features, and each class a row of the weights.
inline constexpr Index kMostLevels = 4096;

/// The distinct values of a categorical column or target. If all are numbers they sort and match by
/// value, so 1 and 1.0 are one level. Otherwise they do both by their UTF-8 bytes.
class Levels {
 public:
  Levels() = default;

  /// `names` are in order already.
  explicit Levels(std::vector<std::string> names);

  /// Those of `rows`, missing cells aside. Nothing if there are more than `most`.
  static std::optional<Levels> collect(ColumnRef column, std::span<const Index> rows, Index most);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index size() const { return std::ssize(names_); }

  [[nodiscard]] std::optional<Index> find(std::string_view text) const;
  [[nodiscard]] std::optional<Index> find(ColumnRef column, Index row) const;

 private:
  [[nodiscard]] std::optional<Index> find_value(double value) const;

  std::vector<std::string> names_;
  std::vector<double> values_;  // Empty unless all the names are numbers.
};

}  // namespace samebits::detail
