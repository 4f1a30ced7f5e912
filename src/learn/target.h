// From the target column to an objective and labels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/survey.h"
#include "learn/objectives.h"
#include "samebits/fit.h"

namespace samebits::detail {

struct Target {
  const ObjectiveRule* objective;
  std::vector<std::string> classes;  ///< By label. Empty where the labels are the numbers as given.
  std::vector<double> labels;
  std::string hint;  ///< Another objective that the user may have meant.
};

/// Reads `rows`, in which no cell is missing. Throws for a label that the objective cannot take.
Target encode_target(ColumnRef column, const Survey& survey, std::span<const Index> rows,
                     const FitOptions& options);

/// For labels that are encoded already, in one column or several. They come out row-major.
Target given_target(const Table& labels, const std::vector<std::string>& classes,
                    std::span<const Index> rows, const FitOptions& options);

}  // namespace samebits::detail
