// From tables and options to the rows that are trained on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/features.h"
#include "learn/objectives.h"
#include "samebits/fit.h"

namespace samebits::detail {

/// The target and the weights are columns of `data`, unless they have one-column tables of their
/// own.
struct Sources {
  Table data;
  std::optional<Table> labels{}, weights{};
  /// If set, `labels` are taken as they are, for the objective that is named: as numbers, or as
  /// positions among these classes. Numbers may have a column for each of several outputs.
  std::optional<std::vector<std::string>> classes{};
};

Sources read_sources(const std::filesystem::path& data, const FitOptions& options);

struct Dataset {
  std::string source;
  ObjectiveRule objective;
  InputColumns columns;
  Index array_width;  ///< 0 unless the source is an array.
  std::vector<std::string> classes;
  /// Stored, with their rows declared: the features, and columns of labels and of weights.
  /// `prepare_features` may make the first an expression.
  Tensor x, y, weight;
  Tensor offset;     ///< Another, or an empty handle.
  bool has_missing;  ///< Whether `x` holds NaN.
  bool borrowed;     ///< Whether `x` is the caller's own, and so must not be written.
  std::string digest;

  [[nodiscard]] Index outputs() const {
    return objective.link == Link::softmax ? std::ssize(classes) : y.shape()[1];
  }
};

/// Drops rows, decides what each column is, and encodes them. Logs what the user should know.
Dataset make_dataset(Sources sources, const FitOptions& options);

}  // namespace samebits::detail
