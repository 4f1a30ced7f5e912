#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace samebits {

namespace detail {
struct ObjectiveRule;
}

/// One of XGBoost's objectives, by its name there. Margins are row-major, with one row for each
/// label, and one column for each class of a `multi:` objective. No weights means weights of 1.
class Objective {
 public:
  struct Derivatives {
    std::vector<double> gradient, hessian;
  };

  explicit Objective(std::string_view name);

  /// The weighted mean of the rows' losses.
  [[nodiscard]] double loss(std::span<const double> margin, std::span<const double> label,
                            std::span<const double> weight = {}) const;

  /// rmse, rmsle, logloss or mlogloss, as the objective has it.
  [[nodiscard]] double metric(std::span<const double> margin, std::span<const double> label,
                              std::span<const double> weight = {}) const;

  /// By margin, times the row's weight, with XGBoost's floors and its factor 2 for softmax.
  [[nodiscard]] Derivatives gradient_hessian(std::span<const double> margin,
                                             std::span<const double> label,
                                             std::span<const double> weight = {}) const;

  /// The objective's output, for margins in rows of `columns`.
  [[nodiscard]] std::vector<double> transform(std::span<const double> margin,
                                              int columns = 1) const;

  /// The margin whose output is `score`.
  [[nodiscard]] double base_margin(double score) const;

 private:
  const detail::ObjectiveRule* rule_;
};

}  // namespace samebits
