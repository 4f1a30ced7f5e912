#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "samebits/types.h"

namespace samebits {

namespace detail {
struct ModelState;
}

/// How training went. It is saved with the model, and is the same on every machine.
struct Summary {
  Status status = Status::stopped;
  std::string objective{};
  double initial_loss = 0;
  double loss = 0;
  std::int64_t iterations = 0;
  std::int64_t evaluations = 0;  ///< Of the loss and gradient, over all rows.
  std::int64_t rows = 0;         ///< Those that were used.
  std::int64_t features = 0;     ///< After encoding.
  std::map<std::string, double> metrics{};
};

/// A trained model: immutable, cheap to copy, and safe to share between threads. The numbers of an
/// f32 model are given as the doubles that equal them.
class Model {
 public:
  explicit Model(std::shared_ptr<const detail::ModelState> state);

  /// Throws if the file is damaged, or needs a later release.
  static Model load(const std::filesystem::path& path);

  /// Replaces the file in one step, or leaves it as it was.
  void save(const std::filesystem::path& path) const;

  /// The objective's own output for each row of row-major `x`, which has a column for each of
  /// `features()`. NaN is a missing value. A class is given by its position in `classes()`.
  [[nodiscard]] std::vector<double> predict(std::span<const double> x) const;

  [[nodiscard]] std::span<const double> coef() const;  ///< Outputs by features, row-major.
  [[nodiscard]] std::span<const double> intercept() const;
  [[nodiscard]] std::vector<std::string> features() const;  ///< "column" or "column=level".
  [[nodiscard]] const std::vector<std::string>& classes() const;
  [[nodiscard]] const Summary& summary() const;

  /// The SHA-256 of the coefficients and then the intercepts, in hexadecimal.
  [[nodiscard]] std::string fingerprint() const;

 private:
  std::shared_ptr<const detail::ModelState> state_;
};

}  // namespace samebits
