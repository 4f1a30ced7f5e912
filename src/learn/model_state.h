#pragma once

#include <string>
#include <vector>

#include "data/features.h"
#include "data/safetensors.h"
#include "learn/objectives.h"
#include "samebits/model.h"

namespace samebits::detail {

inline constexpr std::string_view kInterceptName = "(intercept)";

/// Raised by a release whose training gives other bits than the one before.
inline constexpr int kNumerics = 1;

/// All that a model file holds.
struct ModelState {
  const ObjectiveRule* objective = nullptr;
  InputColumns columns;
  Index array_width = 0;  ///< If it was fitted to an array, that one's number of columns.
  std::vector<std::string> classes;  ///< For a logistic objective, the positive one is second.
  Archive::Array weights, intercepts;
  std::vector<double> fill;  ///< By feature: what stands in for a missing value.
  bool refuses_missing = false;
  Summary summary;

  // Where it came from. None of this enters a prediction.
  std::string settings;  ///< A JSON object of every option that affects the bits.
  std::string data_digest;
  std::string release = SAMEBITS_VERSION;
  int numerics = kNumerics;

  [[nodiscard]] DType dtype() const { return weights.dtype; }
  [[nodiscard]] Index outputs() const { return weights.shape[0]; }
  [[nodiscard]] Index inputs() const { return weights.shape[1]; }
};

}  // namespace samebits::detail
