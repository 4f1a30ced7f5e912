#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/survey.h"

namespace samebits::detail {

/// A model file's header names every level, and each class is a row of the weights.
inline constexpr Index kMostLevels = Index{1} << 20;
inline constexpr Index kMostClasses = 4096;

/// How many ways of writing each are looked at.
inline constexpr Index kSpellingsPerLevel = 4;

/// The distinct values of a categorical column or target. If all are numbers they sort and match by
/// value, so 1 and 1.0 are one level. Otherwise they do both by their UTF-8 bytes.
class Levels {
 public:
  Levels() = default;

  /// `names` are in order already.
  explicit Levels(std::vector<std::string> names);

  /// Those of a closer look. Nothing if there are more than `most`.
  static std::optional<Levels> collect(const Survey& survey, Index most);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index size() const { return std::ssize(names_); }

  /// The names, with numbers spelled in one way, so that an array's 1 is a file's 1.0.
  [[nodiscard]] std::vector<std::string> plain_names() const;

  [[nodiscard]] std::optional<Index> find(std::string_view text) const;
  [[nodiscard]] std::optional<Index> find(ColumnRef column, Index row) const;

 private:
  [[nodiscard]] std::optional<Index> find_value(double value) const;

  std::vector<std::string> names_;
  std::vector<double> values_;  // Empty unless all the names are numbers.
};

}  // namespace samebits::detail
